"""Scores, leaves and SHAP values from fitted trees. May import `binning` and `runtime`."""
