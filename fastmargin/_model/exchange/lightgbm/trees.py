"""The tree blocks of a LightGBM text model, as our trees."""

import numpy as np

from fastmargin._model.exchange.lightgbm import conventions as lightgbm
from fastmargin._model.storage.checks import require
from fastmargin._model.trees import LEAF, Trees

Fields = dict[str, str]

_MOST_WORDS_IN_A_SET = 1 << 26  # so that every code fits an int32


def integer(fields: Fields, key: str) -> int:
    return int(_numbers(fields, key, 1, np.int32)[0])


def read_trees(blocks: list[Fields], n_outputs: int) -> tuple[Trees, tuple[int, ...]]:
    """The trees, still to be validated, and the columns whose zeros must be made missing."""
    parts, decisions = [], []
    for index, fields in enumerate(blocks):
        try:
            tree, decision = _read_tree(fields, index % n_outputs)
        except ValueError as error:
            raise ValueError(f"in tree {index}, {error}") from None
        parts.append(tree)
        decisions.append(decision)
    trees, decision = Trees.concatenate(parts), np.concatenate(decisions)
    columns = trees.column[trees.column != LEAF]
    tells_apart = decision & (lightgbm.CATEGORICAL | lightgbm.MISSING_NAN) > 0
    zero_is_missing = np.unique(columns[(decision & lightgbm.MISSING_ZERO > 0) & ~tells_apart])
    require(
        not np.isin(columns[tells_apart], zero_is_missing).any(),
        "a column's zeros are missing in some splits but not in others, which is not supported",
    )
    return trees, tuple(zero_is_missing.tolist())


def _read_tree(fields: Fields, output: int) -> tuple[Trees, np.ndarray]:
    """The inner nodes come first and then the leaves, each in LightGBM's own order."""
    require(fields.get("is_linear", "0") == "0", "linear trees (linear_tree) are not supported")
    n_leaves = integer(fields, "num_leaves")
    leaf_values = _numbers(fields, "leaf_value", n_leaves, np.float64)
    require(n_leaves > 0, "there are no leaves")
    n_inner = n_leaves - 1

    def of_inner(key: str, dtype: type) -> np.ndarray:
        return _numbers(fields, key, n_inner, dtype)

    def padded(values: np.ndarray, fill: int = 0) -> np.ndarray:
        return np.concatenate([values, np.full(n_leaves, fill, values.dtype)])

    def statistic(key: str, count: int, dtype: type = np.float64) -> np.ndarray:
        return _numbers(fields, key, count, dtype) if fields.get(key) else np.zeros(count, dtype)

    def of_nodes(name: str, dtype: type) -> np.ndarray:
        inner, leaves = f"internal_{name}", f"leaf_{name}"
        return np.concatenate(
            [statistic(inner, n_inner, dtype), statistic(leaves, n_leaves, dtype)]
        )

    def children(key: str) -> np.ndarray:
        child = of_inner(key, np.int32)
        require(((-n_leaves <= child) & (child < n_inner)).all(), f"{key} is not in the tree")
        return padded(np.where(child < 0, n_inner + ~child, child).astype(np.int32))

    column, decision = of_inner("split_feature", np.int32), of_inner("decision_type", np.int32)
    threshold = of_inner("threshold", np.float64)
    require((column >= 0).all(), "a split_feature is negative")
    require(((decision >= 0) & (decision < 12)).all(), "a decision_type is unknown")
    require(not np.isnan(threshold).any(), "a threshold is not a number")
    has_set = decision & lightgbm.CATEGORICAL > 0
    sizes = np.zeros(n_inner + n_leaves, np.int64)
    sizes[np.flatnonzero(has_set)], levels = _level_sets(fields, threshold[has_set])
    has_default = decision & (lightgbm.MISSING_ZERO | lightgbm.MISSING_NAN) > 0
    missing_left = np.where(has_default, decision & lightgbm.DEFAULT_LEFT > 0, threshold >= 0)
    tree = Trees(
        starts=np.array([0, n_inner + n_leaves], np.int64),
        outputs=np.array([output], np.int32),
        column=padded(column, LEAF),
        threshold=padded(np.where(has_set, np.nan, _clear_of_zero(threshold))),
        missing_left=padded(missing_left & ~has_set),
        left=children("left_child"),
        right=children("right_child"),
        value=np.concatenate([statistic("internal_value", n_inner), leaf_values])[:, np.newaxis],
        gain=padded(statistic("split_gain", n_inner)),
        count=of_nodes("count", np.int64),
        weight=of_nodes("weight", np.float64),
        level_starts=np.concatenate([[0], np.cumsum(sizes)]),
        levels=levels,
    )
    return tree, decision


def _clear_of_zero(threshold: np.ndarray) -> np.ndarray:
    """Move thresholds so that the tiny values which LightGBM reads as zero go the way of zero."""
    outside = np.where(threshold < 0, np.nextafter(-lightgbm.ZERO, -1), lightgbm.ZERO)
    return np.where(np.abs(threshold) <= lightgbm.ZERO, outside, threshold)


def _level_sets(fields: Fields, chosen: np.ndarray) -> tuple[list[int], np.ndarray]:
    """The size of each chosen set, and all their codes."""
    if not len(chosen):
        return [], np.zeros(0, np.int32)
    n_sets = integer(fields, "num_cat")
    bounds = _numbers(fields, "cat_boundaries", n_sets + 1, np.int64)
    # Splits that shared a set would let a small file take a great deal of memory.
    require(
        np.isin(chosen, np.arange(n_sets)).all() and len(np.unique(chosen)) == len(chosen),
        "a categorical split does not have a set of its own",
    )
    require(
        bounds[0] == 0
        and (bounds[1:] >= bounds[:-1]).all()
        and np.diff(bounds).max() <= _MOST_WORDS_IN_A_SET,
        "cat_boundaries does not divide cat_threshold",
    )
    words = _numbers(fields, "cat_threshold", int(bounds[-1]), np.int64)
    require(((words >= 0) & (words < 2**32)).all(), "a cat_threshold is not 32 bits")
    bits = np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little")
    sets = [np.flatnonzero(bits[32 * bounds[k] : 32 * bounds[k + 1]]) for k in chosen.astype(int)]
    return list(map(len, sets)), np.concatenate(sets).astype(np.int32)


def _numbers(fields: Fields, key: str, count: int, dtype: type) -> np.ndarray:
    line = fields.get(key, "")
    words = line.split()
    require(len(words) == count, f"{key} has {len(words)} values where {count} are expected")
    try:
        require(line.isascii() and "_" not in line, "")  # spellings that only Python reads
        return np.array(list(map(float if dtype is np.float64 else int, words)), dtype)
    except (ValueError, OverflowError):
        raise ValueError(f"{key} holds something that is not a number of its kind") from None
