"""What a fitted model relies on, and how it learned."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fastmargin._estimators.tree_estimator import TreeEstimator, model_of
from fastmargin._model.display import column_titles, literal
from fastmargin._parameters import NONE, Choice, Instance, Integer, check_value
from fastmargin.plotting._axes import axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MODEL = Instance(TreeEstimator, "one of fastmargin's tree estimators")
_AMOUNTS = {"gain": "total gain", "split": "number of splits", "cover": "total Hessian"}
_LONGEST_TITLE = 40


def plot_importances(
    model: Any, kind: str = "gain", *, max_columns: int | None = 20, ax: "Axes | None" = None
) -> "Axes":
    """Plot the most important columns as bars, the largest at the top.

    Parameters
    ----------
    model : fitted booster, forest or tree
    kind : {"gain", "split", "cover"}, default="gain"
        As in the model's `importances`.
    max_columns : int or None, default=20
    ax : matplotlib Axes, optional
    """
    check_value("model", model, [_MODEL])
    check_value("max_columns", max_columns, [NONE, Integer(1)])
    amounts, titles = model.importances(kind), column_titles(model_of(model).schema)
    shown = np.argsort(-amounts, kind="stable")[:max_columns]
    ax = axes_or_new(ax)
    bars = ax.barh(np.arange(len(shown)), amounts[shown])
    ax.bar_label(bars, [_rounded(amount) for amount in amounts[shown]], padding=3)
    ax.set_yticks(np.arange(len(shown)), [literal(_shortened(titles[j])) for j in shown])
    ax.set(xlim=(0, 1.15 * amounts.max() or 1), ylim=(len(shown) - 0.4, -0.6))
    ax.set_xlabel(_AMOUNTS[kind])
    if len(shown) < len(amounts):
        ax.set_ylabel(f"the top {len(shown):,} of {len(amounts):,} columns")
    return ax


def plot_learning_curve(
    model: Any, metric: str | None = None, *, ax: "Axes | None" = None
) -> "Axes":
    """Plot a metric after each round on each set of data, and mark where early stopping cut.

    Parameters
    ----------
    model : fitted booster
        It has a history if it was given validation data or a `metric`, or stopped early.
    metric : str, optional
        A name in `history_`; by default the first.
    ax : matplotlib Axes, optional
    """
    check_value("model", model, [_MODEL])
    model_of(model)
    history = getattr(model, "history_", {})
    names = list(dict.fromkeys(name for figures in history.values() for name in figures))
    if not names:
        raise ValueError("This model has no history_. Fit a booster with X_val or with a metric.")
    check_value("metric", metric, [Choice(None, *names)])
    metric = metric or names[0]
    curves = {name: figures[metric] for name, figures in history.items() if metric in figures}
    ax = axes_or_new(ax)
    lines = [
        ax.plot(np.arange(len(y)) + 1, y, label=literal(name), marker="o" if len(y) == 1 else "")[0]
        for name, y in curves.items()
    ]
    if model.n_iter_ < max(map(len, curves.values())):
        label = f"kept: {model.n_iter_} rounds"
        lines.append(ax.axvline(model.n_iter_, color="black", linestyle="--", label=label))
    ax.set(xlabel="round", ylabel=literal(metric))
    ax.locator_params(axis="x", integer=True)
    ax.grid(alpha=0.3)
    ax.legend(lines, [str(line.get_label()) for line in lines])
    return ax


def _rounded(amount: float) -> str:
    return f"{amount:,.0f}" if 100 <= amount < 1e7 else f"{amount:.3g}"


def _shortened(title: str) -> str:
    return title if len(title) <= _LONGEST_TITLE else title[: _LONGEST_TITLE - 1] + "…"
