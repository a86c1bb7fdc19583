"""LightGBM's Dataset, and the sources of its rows."""
