"""LightGBM's text format, read and written."""
