"""Whether the effect of the arms varies among people. See docs/methods/heterogeneity.md."""
