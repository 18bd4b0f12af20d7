"""The kinds of outcome, one to a file. Each completes its own values, and weights its own rows."""
