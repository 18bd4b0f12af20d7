"""Intervals for outcomes under the policy that is optimal for the primary one."""
