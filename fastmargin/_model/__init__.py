"""The fitted ensemble: predict, explain, save, export."""
