"""Evidence on rules that were learned from the trial itself. See docs/methods/learning.md."""
