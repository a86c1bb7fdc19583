"""XGBoost's scikit-learn estimators, which are clients of `train`."""
