"""Scores, leaves and SHAP values from fitted trees."""
