"""SHAP values and their kin, from fitted trees. May import `predict` and `runtime`."""
