"""Derivatives, leaf quantiles and metrics."""
