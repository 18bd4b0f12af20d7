"""The default rule, beside stumps and beside the same learner on a half split."""
