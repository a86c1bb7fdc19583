"""A set's rows by query, and what objectives and metrics know of them before any score."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from fastmargin._kernels.objectives.loss_functions import log
from fastmargin._kernels.ranking import measures
from fastmargin._kernels.ranking.queries import Queries
from fastmargin._kernels.runtime import paths
from fastmargin._objectives.targets import WeightedTargets

_Function = TypeVar("_Function", bound=Callable[..., Any])

Gains = str | tuple[float, ...]  # "exponential", "linear", or the gain of each whole grade
EXPONENTIAL_GAINS = tuple(2.0**grade - 1 for grade in range(32))


def remembered(function: _Function) -> _Function:
    """Keep the result for some arguments as long as the targets, which come first, are in use."""

    @functools.wraps(function)
    def look_up(targets: WeightedTargets, *arguments: Any) -> Any:
        if (key := (function, *arguments)) not in targets.memo:
            targets.memo[key] = function(targets, *arguments)
        return targets.memo[key]

    return cast(_Function, look_up)


class QueryLayout:
    """The queries' order: the longest query first, and each one's rows as they were given."""

    def __init__(self, codes: np.ndarray, row_ids: np.ndarray | None = None) -> None:
        by_code = np.argsort(codes, kind="stable")
        starts = np.flatnonzero(np.diff(codes[by_code], prepend=codes[by_code[:1]] - 1))
        sizes = np.diff(starts, append=len(codes))
        # Equal sizes go by their first rows, so that the choice of codes cannot matter.
        order = np.lexsort((by_code[starts], -sizes))
        self.sizes = sizes[order]
        self.starts = np.r_[0, np.cumsum(self.sizes)].astype(np.int64)
        self.rows = by_code[self.places + self.spread(starts[order])].astype(np.int32)
        self.queries = Queries(self.rows, self.starts, row_ids)

    @property
    def places(self) -> np.ndarray:
        """How many rows of its query come before each."""
        return np.arange(self.starts[-1]) - self.spread(self.starts[:-1])

    def spread(self, by_query: np.ndarray) -> np.ndarray:
        return np.repeat(by_query, self.sizes)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """By query, of values in the queries' order. `bincount` adds in one order everywhere."""
        queries = self.spread(np.arange(len(self.sizes)))
        return np.bincount(queries, values).astype(np.float64, copy=False)  # integers, of no rows

    def depth(self, k: int | None) -> int:
        """The ranks that a cut-off leaves of the longest query."""
        longest = int(self.sizes[0]) if len(self.sizes) else 1
        return longest if k is None else min(k, longest)


@remembered
def layout_of(targets: WeightedTargets) -> QueryLayout:
    """Across machines, all the rows of a query must be on one."""
    if targets.groups is None:
        raise ValueError("Ranking tasks require query information: say which rows form each query.")
    if targets.y.ndim > 1:
        raise ValueError(f"Ranking takes one grade for each row, not {len(targets.y)}.")
    return QueryLayout(targets.groups, targets.row_ids)


@remembered
def query_weights(targets: WeightedTargets) -> np.ndarray:
    """The mean scaled weight of each query's rows."""
    layout = layout_of(targets)
    if targets.weight is None:
        return np.ones(len(layout.sizes))
    return layout.sums(targets.weight[layout.rows] * targets.scale) / layout.sizes


@remembered
def discounts(targets: WeightedTargets, k: int | None) -> np.ndarray:
    return log(2.0) / log(np.arange(layout_of(targets).depth(k)) + 2.0)


def gains_by_row(targets: WeightedTargets, gains: Gains) -> np.ndarray:
    grades, (least, greatest) = targets.values[0], targets.bounds
    if least < 0:
        raise ValueError(f"Relevance grades must not be negative, but a label is {least:g}.")
    if gains == "linear":
        if greatest > 1e200:
            raise ValueError(f"A gain must be at most 1e200, but a label is {greatest:g}.")
        return grades
    table = np.array(EXPONENTIAL_GAINS if gains == "exponential" else gains, np.float64)
    if not (np.diff(table, prepend=0, append=1e200) >= 0).all():
        raise ValueError(f"The gains must run from 0 to 1e200 and never fall, unlike {gains}.")
    if len(fractions := grades[grades != np.floor(grades)]):
        raise ValueError(
            f"Relevance grades must be integers, but a label is {fractions[0]:g}. "
            "Only linear gains take fractional grades."
        )
    if greatest >= len(table):
        raise ValueError(
            f"A label is {greatest:g}, but there are gains only for the {len(table)} relevance "
            "grades from 0. Give a longer table of gains, or use linear gains."
        )
    return table[grades.astype(np.intp)]


@remembered
def normalised_gains(
    targets: WeightedTargets, gains: Gains, k: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Gains over their query's ideal DCG, in the queries' order; and which queries have none."""
    layout, by_row = layout_of(targets), gains_by_row(targets, gains)
    listed = by_row[layout.rows]
    ideal = by_query("discounted_gain", targets, by_row, listed, discounts(targets, k))
    return listed / layout.spread(np.where(ideal > 0, ideal, 1)), ideal == 0


@remembered
def hits(targets: WeightedTargets, relevant_above: float | None) -> tuple[np.ndarray, np.ndarray]:
    """1 for each relevant row, in the queries' order; and how many each query has."""
    layout, grades = layout_of(targets), targets.values[0]
    if relevant_above is None and not targets.are_binary:
        raise ValueError(
            "Precision and average precision need binary labels, 0 or 1, but a label is "
            f"{grades[(grades != 0) & (grades != 1)][0]:g}."
        )
    is_hit = (grades[layout.rows] > (relevant_above or 0)).astype(np.float64)
    return is_hit, layout.sums(is_hit)


@remembered
def grade_levels(targets: WeightedTargets) -> np.ndarray:
    """The number of distinct grades below each row's, in the queries' order."""
    grades = targets.values[0][layout_of(targets).rows]
    return np.searchsorted(np.unique(grades), grades).astype(np.float64)


def by_query(
    formula: str,
    targets: WeightedTargets,
    scores: np.ndarray,
    gains: np.ndarray,
    rank_discounts: np.ndarray,
    averages_ties: bool = False,
) -> np.ndarray:
    """A formula of the `measures` kernel."""
    given = layout_of(targets).queries, scores, gains, rank_discounts, averages_ties
    return paths.fastest(measures).by_query(formula, *given, targets.team)
