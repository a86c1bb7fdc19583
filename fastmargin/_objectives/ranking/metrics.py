"""Means over the queries of how well each is ranked. A query weighs the mean of its rows' weights.

`k` is the number of ranks that count, or None for all. `empty` is the value of a query without a
relevant row. Rows of equal score keep their order, unless `averages_ties` asks for the mean over
all their orders. A row is relevant if its grade is above `relevant_above`; None insists on 0 or 1.
"""

import math

import numpy as np

from fastmargin._data.sums import exact_sum
from fastmargin._objectives.metrics import EvalSet, Measure
from fastmargin._objectives.ranking.queries import (
    Gains,
    by_query,
    discounts,
    grade_levels,
    hits,
    layout_of,
    normalised_gains,
    query_weights,
)
from fastmargin._objectives.targets import WeightedTargets


def ndcg(
    k: int | None = None,
    gains: Gains = "exponential",
    *,
    empty: float = 1.0,
    weighs_empty: bool = True,
    averages_ties: bool = False,
) -> Measure:
    """The peers add `empty` without the query's weight, which `weighs_empty=False` copies."""

    def measure(rows: EvalSet) -> float:
        targets = rows.targets
        shares, is_empty = normalised_gains(targets, gains, k)
        values = _each(rows, "discounted_gain", shares, k, averages_ties)
        if weighs_empty or targets.weight is None:
            return _mean(targets, np.where(is_empty, empty, np.minimum(values, 1)))
        total_weight = _sum(targets, query_weights(targets)) * targets.weight_unit
        return _mean(targets, values) + empty * int(is_empty.sum()) / total_weight

    return measure


def average_precision(
    k: int | None = None,
    *,
    relevant_above: float | None = 0.0,
    empty: float = 1.0,
    averages_ties: bool = False,
) -> Measure:
    """The precisions at the hits within k, over the most hits that k could hold."""

    def measure(rows: EvalSet) -> float:
        is_hit, n_hits = hits(rows.targets, relevant_above)
        sums = _each(rows, "precisions", is_hit, k, averages_ties)
        most = np.clip(n_hits, 1, layout_of(rows.targets).depth(k))
        return _mean(rows.targets, np.where(n_hits > 0, sums / most, empty))

    return measure


def precision(
    k: int | None = None, *, relevant_above: float | None = 0.0, averages_ties: bool = False
) -> Measure:
    """The share of hits among the first k rows, or among all those of a shorter query."""

    def measure(rows: EvalSet) -> float:
        targets, layout = rows.targets, layout_of(rows.targets)
        given = hits(targets, relevant_above)[0], np.ones(layout.depth(k)), averages_ties
        found = by_query("discounted_gain", targets, rows.scores[0], *given)
        return _mean(targets, found / np.minimum(layout.sizes, layout.depth(k)))

    return measure


def concordance(rows: EvalSet) -> float:
    """The share of a query's pairs of different grades that are in order; 1 if it has none."""
    shares = _each(rows, "concordance", grade_levels(rows.targets))
    return _mean(rows.targets, np.nan_to_num(shares, nan=1.0))


def query_auc(curve: str) -> Measure:
    """XGBoost's areas, "roc" and "interpolated_precision": a plain mean where they are defined.

    Its "roc" also counts the pairs of equal grades, as in order if the earlier row leads.
    """

    def measure(rows: EvalSet) -> float:
        targets, sizes = rows.targets, layout_of(rows.targets).sizes
        has_weight = query_weights(targets) > 0
        if curve == "roc":
            areas = _each(rows, "listed_concordance", grade_levels(targets))
            areas = (areas * has_weight)[sizes > 2]
        else:
            is_hit, n_hits = hits(targets, None)
            is_mixed = (n_hits > 0) & (n_hits < sizes) & has_weight
            areas = _each(rows, "precision_area", is_hit, None, True)[is_mixed] / n_hits[is_mixed]
        return _sum(targets, areas) / len(areas) if len(areas) else math.nan

    return measure


def _each(
    rows: EvalSet,
    formula: str,
    gains: np.ndarray,
    k: int | None = None,
    averages_ties: bool = False,
) -> np.ndarray:
    given = gains, discounts(rows.targets, k), averages_ties
    return by_query(formula, rows.targets, rows.scores[0], *given)


def _sum(targets: WeightedTargets, values: np.ndarray, weights: np.ndarray | None = None) -> float:
    return exact_sum(values, weights, targets.team, targets.cluster)


def _mean(targets: WeightedTargets, values: np.ndarray) -> float:
    weights = query_weights(targets)
    return _sum(targets, values, weights) / _sum(targets, weights)
