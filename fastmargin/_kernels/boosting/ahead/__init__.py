"""Splitting leaves before their turn, so that many share one exchange between machines."""
