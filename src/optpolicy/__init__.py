"""Find optimal treatment policies, and say honestly what they do."""
