"""Each experiment's settings and the steps that they ask for. Imports stay light."""
