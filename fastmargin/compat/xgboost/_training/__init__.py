"""XGBoost's `train` and `cv`, which are clients of the Booster."""
