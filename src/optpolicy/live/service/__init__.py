"""An experiment over HTTP."""
