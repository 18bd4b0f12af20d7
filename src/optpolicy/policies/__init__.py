"""Policies, and classes of them that answer argmax queries."""
