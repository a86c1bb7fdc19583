"""Derivatives and metrics of ranked queries. May import `objectives` and `runtime`."""
