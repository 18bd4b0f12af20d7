"""The populations, with known truth, from which the experiments draw their trials."""
