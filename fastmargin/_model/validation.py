"""The rules that the arrays of `Trees` keep."""

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from fastmargin._model.trees import Trees

LEAF = -1  # as a node's column
CONSTANT = -1  # as a term's column
NODE_DTYPES = {
    "column": np.int32,
    "threshold": np.float64,
    "missing_left": np.bool_,
    "left": np.int32,
    "right": np.int32,
    "value": np.float64,
    "gain": np.float64,
    "count": np.int64,
    "weight": np.float64,
}
_DTYPES = NODE_DTYPES | {
    "starts": np.int64,
    "outputs": np.int32,
    "level_starts": np.int64,
    "levels": np.int32,
}
TERM_DTYPES = {
    "term_starts": np.int64,
    "term_columns": np.int32,
    "term_coefficients": np.float64,
    "term_means": np.float64,
}


def validate(trees: "Trees", n_columns: int, n_outputs: int) -> None:
    """Raise a ValueError unless these are proper trees, which the kernels take on trust."""
    _validate_arrays(trees)
    width = trees.value.shape[1]
    _require(1 <= width <= n_outputs, f"leaves hold {width} values for {n_outputs} scores")
    _require(
        (trees.outputs >= 0) & (trees.outputs.astype(np.int64) <= n_outputs - width),
        "a tree adds to a score that the model does not have",
    )
    _require(
        (trees.column >= LEAF) & (trees.column.astype(np.int64) < n_columns),
        f"a split is not on one of the {n_columns} columns",
    )
    _require(np.isfinite(trees.value[trees.column == LEAF]), "a leaf's value is not finite")
    _require(trees.count >= 0, "a node has a negative count")
    _require(trees.missing_left.view(np.uint8) <= 1, "missing_left is neither true nor false")
    _validate_links(trees)
    _validate_levels(trees)
    if TERM_DTYPES.keys() & vars(trees).keys():
        _validate_terms(trees, n_columns)


def _validate_arrays(trees: "Trees") -> None:
    for name, dtype in _DTYPES.items():
        _require_array(trees, name, dtype)
    n_nodes = len(trees.column)
    _require(n_nodes < 2**31 - 1, "there are too many nodes")
    for name in NODE_DTYPES:
        _require(len(getattr(trees, name)) == n_nodes, f"{name} is not as long as column")
    _require(
        _are_offsets(trees.starts, len(trees), n_nodes) and np.diff(trees.starts).all(),
        "starts does not divide the nodes among the trees",
    )
    _require(
        _are_offsets(trees.level_starts, n_nodes, len(trees.levels)),
        "level_starts does not divide the levels among the nodes",
    )


def _validate_links(trees: "Trees") -> None:
    inner = np.flatnonzero(trees.column != LEAF)
    tree = trees.tree_of_nodes()[inner]
    children = trees.starts[tree] + np.stack([trees.left[inner], trees.right[inner]])
    _require(
        (children > inner) & (children < trees.starts[tree + 1]),
        "a child is not after its parent in the same tree",
    )
    n_parents = np.bincount(children.ravel(), minlength=len(trees.column))
    n_parents[trees.starts[:-1]] += 1
    _require(n_parents == 1, "a node has no parent or more than one")


def _validate_levels(trees: "Trees") -> None:
    categorical = trees.is_set_split()
    sizes = np.diff(trees.level_starts)
    _require(sizes[~categorical] == 0, "a node has levels but is not a categorical split")
    _require(trees.levels >= 0, "a level code is negative")
    rises = np.diff(trees.levels, prepend=np.int32(0)) > 0
    rises[trees.level_starts[:-1][sizes > 0]] = True
    _require(rises, "the level codes of a set do not increase")


def _validate_terms(trees: Any, n_columns: int) -> None:
    for name, dtype in TERM_DTYPES.items():
        if name != "term_means" or trees.term_means is not None:
            _require_array(trees, name, dtype)
    starts, columns, means = trees.term_starts, trees.term_columns, trees.means_of_terms()
    _require(
        _are_offsets(starts, len(trees.column), len(columns))
        and len(trees.term_coefficients) == len(means) == len(columns),
        "term_starts does not divide the terms among the nodes",
    )
    is_linear = np.diff(starts) > 0
    _require(trees.column[is_linear] == LEAF, "a node has terms but is not a leaf")
    _require(trees.value.shape[1] == 1, "leaves that hold several values have terms")
    _require(columns[starts[:-1][is_linear]] == CONSTANT, "a leaf's first term is not its constant")
    rises = np.diff(columns.astype(np.int64), prepend=0) > 0
    rises[starts[:-1][is_linear]] = True
    _require(rises, "the columns of a leaf's terms do not increase")
    _require(columns.astype(np.int64) < n_columns, f"a term is not on one of {n_columns} columns")
    _require(np.isfinite(trees.term_coefficients), "a leaf's coefficient is not finite")
    _require(~np.isinf(means), "a column's mean in a leaf is infinite")


def _require_array(trees: "Trees", name: str, dtype: type) -> None:
    array, ndim = getattr(trees, name), 2 if name == "value" else 1
    _require(
        isinstance(array, np.ndarray) and array.dtype == dtype and array.ndim == ndim,
        f"{name} is not a {ndim}-D array of {np.dtype(dtype)}",
    )


def _are_offsets(offsets: np.ndarray, n_parts: int, total: int) -> bool:
    return bool(
        len(offsets) == n_parts + 1
        and offsets[0] == 0
        and offsets[-1] == total
        and (offsets[1:] >= offsets[:-1]).all()
    )


def _require(holds: bool | np.bool_ | np.ndarray, fault: str) -> None:
    if not np.all(holds):
        raise ValueError(f"The trees are invalid: {fault}.")
