"""The names that scripts import from `lightgbm.plotting`."""

from fastmargin.compat.lightgbm._plots.charts import (
    plot_importance,
    plot_metric,
    plot_split_value_histogram,
)
from fastmargin.compat.lightgbm._plots.trees import create_tree_digraph, plot_tree

__all__ = [
    "create_tree_digraph",
    "plot_importance",
    "plot_metric",
    "plot_split_value_histogram",
    "plot_tree",
]
