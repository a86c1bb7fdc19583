"""Derivatives, leaf quantiles and metrics. These may import `runtime` alone."""
