"""LightGBM's plots of importances, metrics and thresholds."""

from typing import Any

import numpy as np

from fastmargin._model.display import literal
from fastmargin._parameters import ParameterError
from fastmargin.compat._shared import plots
from fastmargin.compat.lightgbm._booster.booster import Booster
from fastmargin.compat.lightgbm._log import warn


def booster_of(model: Any) -> Booster:
    if not isinstance(booster := getattr(model, "booster_", model), Booster):
        raise TypeError(f"booster must be a Booster or an estimator, not a {type(model).__name__}.")
    return booster


def check_pairs(**pairs: Any) -> None:
    for name, pair in pairs.items():
        if pair is not None and np.shape(pair) != (2,):
            raise TypeError(f"{name} must be a tuple of 2 elements; got {pair!r}.")


def plot_importance(
    booster: Any,
    ax: Any = None,
    height: float = 0.2,
    xlim: Any = None,
    ylim: Any = None,
    title: str | None = "Feature importance",
    xlabel: str | None = "Feature importance",
    ylabel: str | None = "Features",
    importance_type: str = "auto",
    max_num_features: int | None = None,
    ignore_zero: bool = True,
    figsize: Any = None,
    dpi: Any = None,
    grid: bool = True,
    precision: int | None = 3,
    **kwargs: Any,
) -> Any:
    """A bar for each column of a booster or an estimator."""
    check_pairs(xlim=xlim, ylim=ylim, figsize=figsize)
    if importance_type == "auto":
        importance_type = getattr(booster, "importance_type", "split")
    booster = getattr(booster, "booster_", booster)
    pairs = zip(booster.feature_name(), booster.feature_importance(importance_type), strict=True)
    shown = {name: value for name, value in pairs if value or not ignore_zero}
    if not shown:
        raise ValueError("No non-zero feature importances found: the model has no splits.")
    form = "" if importance_type == "split" or precision is None else f".{precision}f"
    ax = plots.axes(ax, figsize, dpi)
    plots.importance_bars(
        ax, shown, max_num_features, f"{{:{form}}}".format, height=height, **kwargs
    )
    xlabel = xlabel and xlabel.replace("@importance_type@", importance_type)
    return plots.finish(ax, grid, xlim=xlim, ylim=ylim, title=title, xlabel=xlabel, ylabel=ylabel)


def plot_metric(
    booster: Any,
    metric: str | None = None,
    dataset_names: list[str] | None = None,
    ax: Any = None,
    xlim: Any = None,
    ylim: Any = None,
    title: str | None = "Metric during training",
    xlabel: str | None = "Iterations",
    ylabel: str | None = "@metric@",
    figsize: Any = None,
    dpi: Any = None,
    grid: bool = True,
) -> Any:
    """One metric's history, from an estimator or from the dictionary of `record_evaluation`."""
    check_pairs(xlim=xlim, ylim=ylim, figsize=figsize)
    history = getattr(booster, "evals_result_", booster)
    if not isinstance(history, dict):
        raise ParameterError("plot_metric needs an estimator, or what record_evaluation filled.")
    if not history:
        raise ValueError("The eval results cannot be empty: train with a validation set.")
    names = list(dataset_names or history)
    if metric is None and len(history[names[0]]) > 1:
        warn("More than one metric available, picking one to plot: the last.")
    metric = metric or list(history[names[0]])[-1]
    ax = plots.axes(ax, figsize, dpi)
    lines = [ax.plot(history[name][metric])[0] for name in names]
    ax.legend(lines, list(map(literal, names)))
    ylabel = ylabel and ylabel.replace("@metric@", literal(metric))
    return plots.finish(ax, grid, xlim=xlim, ylim=ylim, title=title, xlabel=xlabel, ylabel=ylabel)


def plot_split_value_histogram(
    booster: Any,
    feature: int | str,
    bins: Any = None,
    ax: Any = None,
    width_coef: float = 0.8,
    xlim: Any = None,
    ylim: Any = None,
    title: str | None = "Split value histogram for feature with @index/name@ @feature@",
    xlabel: str | None = "Feature split value",
    ylabel: str | None = "Count",
    figsize: Any = None,
    dpi: Any = None,
    grid: bool = True,
    **kwargs: Any,
) -> Any:
    """How often a column is split at each value."""
    check_pairs(xlim=xlim, ylim=ylim, figsize=figsize)
    counts, edges = booster_of(booster).get_split_value_histogram(feature, bins)
    if not counts.any():
        raise ValueError(
            f"Cannot plot split value histogram, because feature {feature} was not used in "
            "splitting."
        )
    ax, widths = plots.axes(ax, figsize, dpi), np.diff(edges)
    ax.bar(edges[:-1] + widths / 2, counts, width_coef * widths, **kwargs)
    ax.margins(0.15, 0.1)
    ax.locator_params(axis="y", integer=True)
    if title is not None:
        title = title.replace("@index/name@", "name" if isinstance(feature, str) else "index")
        title = title.replace("@feature@", literal(str(feature)))
    return plots.finish(ax, grid, xlim=xlim, ylim=ylim, title=title, xlabel=xlabel, ylabel=ylabel)
