"""The functions that the steps call."""
