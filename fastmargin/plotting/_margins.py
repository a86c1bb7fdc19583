"""What the margin does to a fitted model."""

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from fastmargin._data.targets import as_matrix, recode_labels
from fastmargin._model.display import literal
from fastmargin.losses import get_loss
from fastmargin.plotting._axes import axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_validation_curve(search: Any, *, ax: "Axes | None" = None) -> "Axes":
    """Plot the cross-validated score against `margin_width`, a line for each other setting.

    Bars are one standard error of the difference from the winner, over the folds. A candidate
    that was dropped is hollow, at the winner's score less its gap at that moment.

    Parameters
    ----------
    search : fitted estimator with `cv_results_`
        A `FastMarginClassifierCV`, a `HistogramBoostClassifier` with `margin_width="cv"`, or a
        `GridSearchCV` over `margin_width`.
    ax : matplotlib Axes, optional
    """
    check_is_fitted(search)
    results = getattr(search, "cv_results_", {})
    lines = _lines(results.get("params", []))
    if not lines:
        raise ValueError(f"This {type(search).__name__} did not search over margin_width.")
    folds = [key for key in results if key.startswith("split") and key.endswith("_test_score")]
    scores, best = (
        np.column_stack([results[key] for key in folds]),
        results["rank_test_score"].argmin(),
    )
    gaps = np.ma.masked_invalid(scores - scores[best])
    means = (scores[best].mean() + gaps.mean(axis=1)).filled(np.nan)
    errors = (gaps.std(axis=1, ddof=1) / np.ma.sqrt(gaps.count(axis=1))).filled(0)
    ax, handles = axes_or_new(ax), []
    for points in lines.values():
        widths, rows = map(np.array, zip(*sorted(points), strict=True))
        handles.append(ax.errorbar(widths, means[rows], errors[rows], marker="o", markersize=5))
        hollow, color = np.isnan(results["mean_test_score"][rows]), handles[-1].lines[0].get_color()
        ax.plot(widths[hollow], means[rows][hollow], "o", color=color, mfc="white", ms=5, zorder=3)
        ax.plot(widths[rows == best], means[rows[rows == best]], "k*", markersize=13, zorder=4)
    ax.set(xscale="log", xlabel="margin width", ylabel="validation score (higher is better)")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter("")
    ax.grid(alpha=0.3)
    if len(lines) > 1:
        ax.legend(handles, [literal(label) for label in lines])
    return ax


def _lines(params: list[dict[str, Any]]) -> dict[str, list[tuple[float, int]]]:
    """Each line's label, with the width and row of its candidates."""
    lines: dict[str, list[tuple[float, int]]] = {}
    names = sorted({name for each in params for name in each} - {"margin_width", "n_estimators"})
    varied = [name for name in names if len({repr(each.get(name)) for each in params}) > 1]
    for row, each in enumerate(params):
        if each.get("margin_width") is not None:
            settings = [(name, each[name]) for name in varied if name in each]
            label = ", ".join(f"{name}={getattr(value, 'name', value)}" for name, value in settings)
            lines.setdefault(label, []).append((each["margin_width"], row))
    return lines


def plot_margin_distribution(
    model: Any, X: Any, y: Any, *, label: str | None = None, ax: "Axes | None" = None
) -> "Axes":
    """Plot the share of rows at or below each margin. At 0, that is the error rate.

    The margin is yF(x) with two classes. With more, it is the true class's score less the best
    other. Several labels give a margin each. Draw several models on one `ax` to compare them.

    Parameters
    ----------
    model : fitted classifier with `decision_function`
    X, y : data and labels, usually those that the model was trained on
    label : str, optional
        For the legend. None names the model's loss and width.
    ax : matplotlib Axes, optional
    """
    scores = np.array(model.decision_function(X), np.float64)
    if not len(scores):
        raise ValueError("X has no rows, so there are no margins to plot.")
    margins = _margins(scores, y, model.classes_)
    ax = axes_or_new(ax)
    ax.ecdf(margins, label=literal(_describe(model) if label is None else label))
    ax.axvline(0, color="black", linewidth=0.8, gid="boundary")
    ax.set(xlabel="margin", ylabel="share of rows at or below")
    ax.grid(alpha=0.3)
    # Naming the lines keeps a label that starts with an underscore in the legend.
    curves = [line for line in ax.lines if line.get_gid() != "boundary"]
    ax.legend(curves, [str(line.get_label()) for line in curves])
    return ax


def _margins(scores: np.ndarray, y: Any, classes: np.ndarray) -> np.ndarray:
    if np.ndim(classes) > 1:
        labels = as_matrix(y, len(scores)).T
        if labels.shape != scores.shape or not np.isin(labels, (0, 1)).all():
            raise ValueError(f"y must hold 0 or 1 for each of the model's {len(classes)} labels.")
        return np.where(labels == 1, scores, -scores).ravel()
    codes, rows = recode_labels(y, classes, len(scores)), np.arange(len(scores))
    if scores.ndim == 1:
        return np.where(codes == 1, scores, -scores)
    own, scores[rows, codes] = scores[rows, codes], -np.inf
    return own - scores.max(axis=1)


def _describe(model: Any) -> str:
    if not hasattr(model, "loss_"):
        return type(model).__name__
    loss = get_loss(model.loss_)
    width = getattr(loss, "margin_width", None)
    return loss.name + ("" if width is None else f", width {width:.3g}")
