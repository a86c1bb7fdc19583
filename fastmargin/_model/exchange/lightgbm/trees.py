"""The tree blocks of a LightGBM text model as our trees. Each field is read for all at once."""

import numpy as np

from fastmargin._kernels.text import bit_sets, records
from fastmargin._model.exchange.common import offsets, runs
from fastmargin._model.exchange.lightgbm import conventions as lightgbm
from fastmargin._model.exchange.lightgbm.linear import with_terms
from fastmargin._model.storage.checks import require
from fastmargin._model.trees import LEAF, Trees

_MOST_WORDS_IN_A_SET = 1 << 26  # so that every code fits an int32
_KEYS = (
    *("Tree", "num_leaves", "num_cat", "split_feature", "split_gain", "threshold", "decision_type"),
    *("left_child", "right_child", "leaf_value", "leaf_weight", "leaf_count", "internal_value"),
    *("internal_weight", "internal_count", "cat_boundaries", "cat_threshold", "is_linear"),
    *("shrinkage", "default_value", "leaf_parent"),
    *("leaf_const", "num_features", "leaf_features", "leaf_coeff"),
)


class TreeFields:
    """Where the fields of each tree lie in a text."""

    def __init__(self, text: bytes, start: int) -> None:
        self._text = text
        self._spans, self.end = records.find_fields(text, start, tuple(map(str.encode, _KEYS)))

    def __len__(self) -> int:
        return len(self._spans)

    def has(self, key: str) -> np.ndarray:
        return self._spans[:, _KEYS.index(key), 0] > 0

    def read(
        self, key: str, counts: np.ndarray, kind: type = int, optional: bool = False
    ) -> np.ndarray:
        """So many numbers from each tree. An optional field that is empty gives zeros."""
        spans = self._spans[:, _KEYS.index(key)]
        numbers, tree = records.read_numbers(self._text, spans, counts, kind is float, optional)
        if tree < 0:
            return numbers
        found, expected = len(self._text[slice(*spans[tree])].split()), counts[tree]
        require(
            found == expected,
            f"in tree {tree}, {key} has {found} values where {expected} are expected",
        )
        raise ValueError(f"in tree {tree}, {key} holds something that is not a number of its kind")


def read_trees(fields: TreeFields, n_outputs: int) -> tuple[Trees, tuple[int, ...]]:
    """The trees, still to be validated, and the columns whose zeros must be made missing.

    A tree's inner nodes come first and then its leaves, each in LightGBM's own order.
    """
    one, numbers = np.ones(len(fields), np.int64), np.arange(len(fields))
    _require_each(fields.read("Tree", one) == numbers, one, "the tree's number is out of place")
    n_leaves = fields.read("num_leaves", one)
    leaf_values = fields.read("leaf_value", n_leaves, float)
    _require_each(n_leaves > 0, one, "there are no leaves")
    n_inner, starts = n_leaves - 1, offsets(2 * n_leaves - 1)
    inner, leaves = runs(starts[:-1], n_inner), runs(starts[:-1] + n_inner, n_leaves)
    inner_beside = np.repeat(n_inner, n_inner)

    def of_nodes(dtype: type, of_inner: np.ndarray, of_leaves: np.ndarray | int = 0) -> np.ndarray:
        values = np.empty(starts[-1], dtype)
        values[inner], values[leaves] = of_inner, of_leaves
        return values

    def statistic(name: str, kind: type) -> tuple[np.ndarray, ...]:
        parts = (f"internal_{name}", n_inner), (f"leaf_{name}", n_leaves)
        return tuple(fields.read(key, counts, kind, optional=True) for key, counts in parts)

    def children(key: str) -> np.ndarray:
        child = fields.read(key, n_inner)
        _require_each(
            (~child <= inner_beside) & (child < inner_beside), n_inner, f"{key} is not in the tree"
        )
        return of_nodes(np.int32, np.where(child < 0, inner_beside + ~child, child))

    column, threshold = (
        fields.read("split_feature", n_inner),
        fields.read("threshold", n_inner, float),
    )
    _require_each(column >> 31 == 0, n_inner, "a split_feature is negative or too large")
    _require_each(~np.isnan(threshold), n_inner, "a threshold is not a number")
    decision = _decisions(fields, n_inner, column, threshold)
    has_set = decision & lightgbm.CATEGORICAL > 0
    sizes = np.zeros(starts[-1], np.int64)
    sizes[inner[has_set]], levels = _level_sets(
        fields, np.repeat(numbers, n_inner)[has_set], threshold[has_set]
    )
    has_default = decision & (lightgbm.MISSING_ZERO | lightgbm.MISSING_NAN) > 0
    missing_left = np.where(has_default, decision & lightgbm.DEFAULT_LEFT > 0, threshold >= 0)
    inner_values = fields.read("internal_value", n_inner, float, optional=True)
    trees = Trees(
        starts=starts,
        outputs=(numbers % n_outputs).astype(np.int32),
        column=of_nodes(np.int32, column, LEAF),
        threshold=of_nodes(np.float64, np.where(has_set, np.nan, _clear_of_zero(threshold))),
        missing_left=of_nodes(bool, missing_left & ~has_set),
        left=children("left_child"),
        right=children("right_child"),
        value=of_nodes(np.float64, inner_values, leaf_values)[:, np.newaxis],
        gain=of_nodes(np.float64, fields.read("split_gain", n_inner, float, optional=True)),
        count=of_nodes(np.int64, *statistic("count", int)),
        weight=of_nodes(np.float64, *statistic("weight", float)),
        level_starts=offsets(sizes),
        levels=levels,
    )
    return with_terms(trees, fields), _zero_is_missing(column, decision)


def _require_each(holds: np.ndarray, counts: np.ndarray, fault: str) -> None:
    """`counts` says how many of the conditions are each tree's."""
    if not holds.all():
        tree = np.searchsorted(np.cumsum(counts), holds.argmin(), "right")
        raise ValueError(f"in tree {tree}, {fault}")


def _decisions(
    fields: TreeFields, n_inner: np.ndarray, column: np.ndarray, threshold: np.ndarray
) -> np.ndarray:
    decision = fields.read("decision_type", n_inner)
    _require_each((decision >= 0) & (decision < 12), n_inner, "a decision_type is unknown")
    if not fields.has("default_value").any():
        return decision
    # Up to 2.0.4, LightGBM put a split's default value in the place of zero and of NaN.
    goes_left = fields.read("default_value", n_inner, float) <= threshold
    has_default = np.isin(column, column[goes_left != (threshold >= 0)])
    return decision | has_default * (lightgbm.MISSING_ZERO + lightgbm.DEFAULT_LEFT * goes_left)


def _zero_is_missing(column: np.ndarray, decision: np.ndarray) -> tuple[int, ...]:
    tells_apart = decision & (lightgbm.CATEGORICAL | lightgbm.MISSING_NAN) > 0
    columns = np.unique(column[(decision & lightgbm.MISSING_ZERO > 0) & ~tells_apart])
    require(
        not (len(columns) and np.isin(column[tells_apart], columns).any()),
        "a column's zeros are missing in some splits but not in others, which is not supported",
    )
    return tuple(columns.tolist())


def _clear_of_zero(threshold: np.ndarray) -> np.ndarray:
    """Move thresholds so that the tiny values which LightGBM reads as zero go the way of zero."""
    outside = np.where(threshold < 0, np.nextafter(-lightgbm.ZERO, -1), lightgbm.ZERO)
    return np.where(np.abs(threshold) <= lightgbm.ZERO, outside, threshold)


def _level_sets(
    fields: TreeFields, tree: np.ndarray, chosen: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For the sets that some splits choose from their trees: each one's size, and all the codes."""
    if not len(chosen):
        return tree, np.zeros(0, np.int32)
    require(
        fields.has("num_cat")[tree].all(),
        "num_cat is missing. The categorical splits of LightGBM before 2.0.5 are not supported",
    )
    n_sets = fields.read("num_cat", np.ones(len(fields), np.int64), optional=True)
    n_bounds = np.where(n_sets == 0, 0, n_sets + 1)
    bounds, first = fields.read("cat_boundaries", n_bounds), offsets(n_bounds)
    # Splits that shared a set would let a small file take a great deal of memory.
    unshared = "a categorical split does not have a set of its own"
    require(
        ((chosen >= 0) & (chosen < n_sets[tree]) & (chosen == np.floor(chosen))).all(), unshared
    )
    place = first[tree] + chosen.astype(np.int64)
    require(np.bincount(place).max() == 1, unshared)
    sizes = np.diff(bounds, append=0)
    last = first[1:][n_bounds > 0] - 1
    sizes[last] = 0
    require(
        not bounds[first[:-1][n_bounds > 0]].any()
        and 0 <= sizes.min() <= sizes.max() <= _MOST_WORDS_IN_A_SET,
        "cat_boundaries does not divide cat_threshold",
    )
    n_words = np.zeros(len(fields), np.int64)
    n_words[n_bounds > 0] = bounds[last]
    words = fields.read("cat_threshold", n_words)
    _require_each(words >> 32 == 0, n_words, "a cat_threshold is not 32 bits")
    sizes_chosen = sizes[place]
    return bit_sets.set_members(words[runs(offsets(sizes)[place], sizes_chosen)], sizes_chosen)
