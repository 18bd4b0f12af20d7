"""Simulated trials whose true targets are known."""
