"""What a notebook shows of a fitted model, below scikit-learn's diagram of its parameters."""

import html
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastmargin._model.display import column_titles
from fastmargin._model.model import Model
from fastmargin._model.trees import LEAF

_MOST_LISTED = 8  # classes or columns
_LONGEST_TEXT = 60
_CELL = 'style="text-align:left;padding:2px 12px 2px 0"'


def summary_html(estimator: Any, model: Model) -> str:
    facts = [(name, html.escape(text)) for name, text in _facts(estimator, model)]
    return f'<div class="fastmargin-summary">{_table(facts)}{_table(_importances(model))}</div>'


def _facts(estimator: Any, model: Model) -> Iterator[tuple[str, str]]:
    trees, loss = model.ensemble.trees, model.link.loss
    size = f"{len(trees):,} with {np.count_nonzero(trees.column == LEAF):,} leaves in all"
    yield "Trees", size + (f", in {model.n_rounds:,} rounds" * hasattr(estimator, "n_iter_"))
    n_categorical = len(model.categorical_columns())
    yield "Columns", f"{model.schema.n_columns:,}, of which {n_categorical:,} categorical"
    if model.classes is not None:
        names = ", ".join(map(_shortened, model.classes[:_MOST_LISTED]))
        more = len(model.classes) - _MOST_LISTED
        yield "Classes", names + f" and {more:,} more" * (more > 0)
    if loss is not None:
        width = getattr(loss, "margin_width", 1)
        yield "Loss", f"{getattr(loss, 'name', loss)}" + f" of width {width:g}" * (width != 1)
    for name, metrics in getattr(estimator, "history_", {}).items():
        last = model.n_rounds - 1
        kept = [f"{key} {each[last]:.5g}" for key, each in metrics.items() if 0 <= last < len(each)]
        if kept:
            yield name.capitalize(), ", ".join(kept)
    if hasattr(estimator, "blend_weights_"):
        weights, score = estimator.blend_weights_, estimator.blend_score_
        kept_share = f"{np.count_nonzero(weights)} of {len(weights)} candidates"
        yield "Search", f"keeps {kept_share}, with a cross-validated score of {score:.5g}"


def _importances(model: Model) -> list[tuple[str, str]]:
    """The columns with the largest shares of the gain, each with a bar."""
    gains, titles = model.ensemble.importances("gain"), column_titles(model.schema)
    if not 0 < gains.sum() < np.inf:
        return []
    rows = [("Column", "<b>Share of the gain</b>")]
    for column in np.argsort(-gains, kind="stable")[: min(_MOST_LISTED, np.count_nonzero(gains))]:
        width, share = 10 * gains[column] / gains.max(), gains[column] / gains.sum()
        style = f"display:inline-block;height:0.8em;width:{width:.2f}em;background:#3b7dbf"
        rows.append((_shortened(titles[column]), f'<span style="{style}"></span> {share:.1%}'))
    return rows


def _table(rows: list[tuple[str, str]]) -> str:
    """From plain headings, and cells that are HTML already."""
    cells = (f"<tr><th {_CELL}>{html.escape(a)}</th><td {_CELL}>{b}</td></tr>" for a, b in rows)
    # The classes keep MathJax from reading a pair of dollar signs in a user's text.
    return f'<table class="tex2jax_ignore mathjax_ignore">{"".join(cells)}</table>' if rows else ""


def _shortened(label: object) -> str:
    text = str(label)
    return text if len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT - 1]}…"
