"""XGBoost's Booster, a group of its methods in each file."""
