"""Learn a study's rules from the trial, stage by stage."""
