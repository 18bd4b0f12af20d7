"""The loops over policies and draws, twice: `compiled` for large problems, `plain` for small ones.

`pieces` is [pieces, draws], and the draws of policy p are the sum of its two rows `pairs[p]`.
"""
