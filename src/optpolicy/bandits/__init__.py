"""Contextual bandits: instances, learners, stopping rules and the run loop."""
