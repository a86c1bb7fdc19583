"""XGBoost's JSON and UBJSON formats, read and written."""
