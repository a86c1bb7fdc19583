"""LightGBM's scikit-learn estimators."""
