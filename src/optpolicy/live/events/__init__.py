"""Events, which add up to each unit's outcomes until its batch is closed."""
