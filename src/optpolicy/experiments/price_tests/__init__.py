"""The price test that assumes nothing of demand, beside those that need a curve or a grid."""
