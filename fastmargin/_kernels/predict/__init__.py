"""Scores and leaves from fitted trees. May import `binning` and `runtime`."""
