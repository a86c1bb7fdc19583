"""The names that scripts import from `lightgbm.plotting`."""

from fastmargin.compat.lightgbm._plots import plot_importance, plot_metric

__all__ = ["plot_importance", "plot_metric"]
