"""A running experiment and its store."""
