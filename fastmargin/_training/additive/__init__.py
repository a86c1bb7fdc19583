"""A sum of one effect for each column, fitted before the first tree and kept as small trees."""
