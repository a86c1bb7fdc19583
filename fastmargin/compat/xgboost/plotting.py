"""The names that scripts import from `xgboost.plotting`."""

from fastmargin.compat.xgboost._plots import plot_importance

__all__ = ["plot_importance"]
