"""What a trial's own data say of the assumptions behind its scores."""
