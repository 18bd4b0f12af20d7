"""Plumbing that every layer shares: errors, array types, registries, files."""
