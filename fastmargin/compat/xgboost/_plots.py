"""XGBoost's plots of importances and of trees."""

from dataclasses import replace
from typing import Any

from fastmargin._extras import require
from fastmargin._parameters import Integer, check_value
from fastmargin.compat._shared import plots, tree_plots
from fastmargin.compat.xgboost._booster.graphs import Style, as_graphs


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


def to_graphviz(
    booster: Any,
    fmap: Any = "",
    num_trees: int | None = None,
    rankdir: str | None = None,
    *,
    yes_color: str | None = None,
    no_color: str | None = None,
    condition_node_params: dict | None = None,
    leaf_node_params: dict | None = None,
    with_stats: bool = False,
    tree_idx: int = 0,
    **kwargs: Any,
) -> Any:
    """The tree `tree_idx`, once called `num_trees`. Other keywords are the graph's attributes."""
    booster = booster.get_booster() if hasattr(booster, "get_booster") else booster
    if num_trees is not None and tree_idx not in (0, num_trees):
        raise ValueError("num_trees is the old name of tree_idx: give only one of them.")
    model, number = booster._model, tree_idx if num_trees is None else num_trees
    trees = model.ensemble.trees
    check_value("tree_idx", number, [Integer(-len(trees), len(trees) - 1)])
    style = Style(
        {"rankdir": rankdir or "TB"} | {name: str(value) for name, value in kwargs.items()},
        condition_node_params or {},
        leaf_node_params or {},
        yes_color or Style.yes_color,
        no_color or Style.no_color,
    )
    one_tree = replace(
        model.with_trees(trees.select(number, number + 1 or None)), trees_per_round=1
    )
    (graph,) = as_graphs(one_tree, booster._columns(fmap), with_stats, style)
    return require("graphviz", "plot").Source(graph.source)


def plot_tree(
    booster: Any,
    fmap: Any = "",
    num_trees: int | None = None,
    rankdir: str | None = None,
    ax: Any = None,
    *,
    with_stats: bool = False,
    tree_idx: int = 0,
    **kwargs: Any,
) -> Any:
    """Draw the graph of `to_graphviz` on matplotlib's axes."""
    options = {"with_stats": with_stats, "tree_idx": tree_idx, **kwargs}
    return tree_plots.draw(to_graphviz(booster, fmap, num_trees, rankdir, **options), ax)
