"""Plots, which need matplotlib: pip install 'fastmargin[plot]'. Each returns its Axes."""

from fastmargin.plotting._losses import plot_links, plot_losses
from fastmargin.plotting._margins import plot_margin_distribution, plot_validation_curve
from fastmargin.plotting._models import plot_importances, plot_learning_curve
from fastmargin.plotting._shapes import plot_shape_function

__all__ = [
    "plot_importances",
    "plot_learning_curve",
    "plot_links",
    "plot_losses",
    "plot_margin_distribution",
    "plot_shape_function",
    "plot_validation_curve",
]
