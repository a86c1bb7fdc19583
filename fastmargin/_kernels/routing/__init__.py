"""Binned rows down grown trees. It may import `runtime`, `tree` and `boosting`."""
