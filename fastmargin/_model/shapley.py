"""What TreeSHAP needs to know about a model before it sees any row."""

import functools
import math

import numpy as np
import scipy.special

from fastmargin._kernels.explain import linear_shap, saabas, tree_shap
from fastmargin._kernels.predict.query import Query
from fastmargin._kernels.runtime import paths
from fastmargin._kernels.runtime.memory import require_memory
from fastmargin._kernels.runtime.team import Team
from fastmargin._model.trees import CONSTANT, LEAF, Trees

# Time and memory grow with a path's length times its number of columns.
MOST_PATH_COLUMNS = 2_000
MOST_LENGTH_TIMES_COLUMNS = 4_000_000


class Explainer:
    """The shares in which a model's training rows, or their weights, went down its trees."""

    def __init__(self, trees: Trees, by_weight: bool = False) -> None:
        inner = np.flatnonzero(trees.column != LEAF)
        roots = trees.starts[trees.tree_of_nodes()[inner]]
        children = np.column_stack([roots + trees.left[inner], roots + trees.right[inner]])
        amounts = trees.count[children].astype(np.float64)
        if by_weight:  # a split whose weights say nothing keeps its counts
            weights = trees.weight[children]
            usable = ((weights >= 0) & (weights < 1e307)).all(axis=1) & weights.any(axis=1)
            amounts[usable] = weights[usable]
        amounts[~amounts.any(axis=1)] = 1
        self._shares = amounts / amounts.sum(axis=1, keepdims=True)
        self._outputs = trees.outputs
        self._term_means = _term_means(trees) if trees.has_linear_leaves else None
        self._most_terms, value = 0, trees.value
        if self._term_means is not None:
            sizes, parts = np.diff(trees.term_starts), trees.term_coefficients * self._term_means
            at_means = np.bincount(trees.node_of_terms(), parts, len(value))
            self._most_terms = sizes.max() - 1
            value = np.where(sizes > 0, at_means, value[:, 0])[:, np.newaxis]
        self._means = _tree_means(trees, value, children, self._shares)

    def expected_scores(self, base_scores: np.ndarray, start: int, stop: int) -> np.ndarray:
        scores = base_scores.copy()
        outputs = self._outputs[start:stop, np.newaxis] + np.arange(self._means.shape[1])
        np.add.at(scores, outputs, self._means[start:stop])
        return scores

    def write_path_changes(self, query: Query, team: Team, result: np.ndarray) -> None:
        if self._term_means is not None:
            raise ValueError("Approximate contributions are not defined for linear leaves.")
        saabas.explain(query, team, result, self._shares)

    def write_contributions(
        self, query: Query, n_trees: int, team: Team, result: np.ndarray
    ) -> None:
        """SHAP values or, if the result has two axes of columns, their interactions."""
        kernel = paths.fastest(tree_shap)
        depths, columns = np.empty((2, n_trees), np.int32)
        kernel.measure_paths(query, depths, columns)
        _refuse_long_paths(depths, np.maximum(columns, self._most_terms))
        sizes = np.maximum(1, (columns + 1) // 2)
        distinct, which = np.unique(sizes, return_inverse=True)
        starts = (np.cumsum(distinct) - distinct)[which].astype(np.int32)
        rules = np.hstack([np.empty((2, 0)), *map(_gauss_legendre, distinct.tolist())])
        kernel.explain(query, team, result, self._shares, depths, starts, sizes, rules)
        if self._term_means is not None:
            most = (columns.max(initial=1) + self._most_terms + 1) // 2
            rules = np.hstack([*map(_gauss_legendre, range(1, most + 1))])
            linear = paths.fastest(linear_shap)
            linear.explain(query, team, result, self._shares, self._term_means, rules, most)


def blank_interactions(n_rows: int, n_outputs: int, n_columns: int, dtype: type) -> np.ndarray:
    shape = n_rows, n_outputs, n_columns + 1, n_columns + 1
    require_memory(
        math.prod(shape) * np.dtype(dtype).itemsize // 8,
        f"An array of {' × '.join(f'{size:,}' for size in shape)} interaction values",
        "Pass fewer rows at a time, or fit on fewer columns.",
    )
    return np.zeros(shape, dtype)


def _term_means(trees: Trees) -> np.ndarray:
    means = np.where(trees.term_columns == CONSTANT, 1.0, trees.means_of_terms())
    if np.isnan(means).any():
        raise ValueError(
            "SHAP values of linear leaves need the mean of each leaf's columns, which this model "
            "lacks: LightGBM's files do not record them. Train the model with fastmargin."
        )
    return means


def _tree_means(
    trees: Trees, value: np.ndarray, children: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    reach = np.ones(len(trees.column))
    reach[children] = shares
    ancestors = trees.parents()
    while not np.array_equal(further := ancestors[ancestors], ancestors):
        reach *= reach[ancestors]  # each pass doubles the length of path that is covered
        ancestors = further
    leaves = np.flatnonzero(trees.column == LEAF)
    owners = trees.tree_of_nodes()[leaves]
    return np.column_stack(
        [np.bincount(owners, reach[leaves] * part[leaves], len(trees)) for part in value.T]
    )


def _refuse_long_paths(depths: np.ndarray, columns: np.ndarray) -> None:
    too_long = depths.astype(np.int64) * columns > MOST_LENGTH_TIMES_COLUMNS
    for tree in np.flatnonzero(too_long | (columns > MOST_PATH_COLUMNS)):
        raise ValueError(
            f"A tree of depth {depths[tree]:,} with {columns[tree]:,} columns on one path is too "
            f"deep to explain: the limits are {MOST_PATH_COLUMNS:,} columns, and "
            f"{MOST_LENGTH_TIMES_COLUMNS:,} for the depth times the columns."
        )


@functools.cache
def _gauss_legendre(n_points: int) -> np.ndarray:
    """A row of points between 0 and 1, and a row of their weights."""
    points, weights = scipy.special.roots_legendre(n_points)
    return np.array([(points + 1) / 2, weights / 2])
