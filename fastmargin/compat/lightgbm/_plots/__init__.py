"""LightGBM's plots."""
