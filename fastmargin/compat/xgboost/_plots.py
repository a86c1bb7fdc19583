"""XGBoost's plot of importances."""

from typing import Any

from fastmargin.compat._shared import plots


def plot_importance(
    booster: Any,
    *,
    ax: Any = None,
    height: float = 0.2,
    xlim: Any = None,
    ylim: Any = None,
    title: str | None = "Feature importance",
    xlabel: str | None = "Importance score",
    ylabel: str | None = "Features",
    fmap: Any = "",
    importance_type: str = "weight",
    max_num_features: int | None = None,
    grid: bool = True,
    show_values: bool = True,
    values_format: str = "{v}",
    **kwargs: Any,
) -> Any:
    """A bar for each column of a booster, of an estimator or of the result of `get_score`."""
    booster = booster.get_booster() if hasattr(booster, "get_booster") else booster
    scores = booster if isinstance(booster, dict) else booster.get_score(fmap, importance_type)
    write = (lambda value: values_format.format(v=value)) if show_values else None
    ax = plots.axes(ax)
    plots.importance_bars(ax, scores, max_num_features, write, height=height, **kwargs)
    return plots.finish(ax, grid, xlim=xlim, ylim=ylim, title=title, xlabel=xlabel, ylabel=ylabel)
