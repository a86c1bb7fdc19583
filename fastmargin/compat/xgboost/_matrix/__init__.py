"""XGBoost's DMatrix: its columns, and what it holds for each row."""
