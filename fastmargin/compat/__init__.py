"""Stand-ins for LightGBM, XGBoost and HistGradientBoosting: change the import and nothing else."""
