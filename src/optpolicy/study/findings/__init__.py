"""From all that was learned of a study to its typed summary."""
