"""From a user's trial table to a result and a report."""
