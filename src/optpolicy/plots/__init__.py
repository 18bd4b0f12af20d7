"""A summary table in, a figure out."""
