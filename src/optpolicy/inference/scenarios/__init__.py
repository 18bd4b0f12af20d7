"""What a scenario is built from, be it a user's own or one of `experiments/scenarios`."""
