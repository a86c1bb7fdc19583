"""Fast, reproducible gradient boosting with control of the margin."""

__version__ = "0.1.0"
