"""Between our leaves' terms and the fields of LightGBM's linear trees."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from fastmargin._model.runs import offsets
from fastmargin._model.storage.checks import require
from fastmargin._model.trees import CONSTANT, LEAF, Trees

if TYPE_CHECKING:
    from fastmargin._model.exchange.lightgbm.trees import TreeFields


def with_terms(trees: Trees, fields: "TreeFields") -> Trees:
    """`trees` are those of the same fields, with their leaves in the file's order."""
    is_linear = fields.read("is_linear", np.ones(len(trees), np.int64), optional=True)
    require(np.isin(is_linear, (0, 1)).all(), "is_linear is neither 0 nor 1")
    if not is_linear.any():
        return trees
    tree = trees.tree_of_nodes()
    leaves = np.flatnonzero((trees.column == LEAF) & (is_linear[tree] == 1))
    n_leaves = np.bincount(tree[leaves], minlength=len(trees))
    constants, sizes = (
        fields.read("leaf_const", n_leaves, float),
        fields.read("num_features", n_leaves),
    )
    require(not (sizes >> 31).any(), "num_features is negative or too large")
    n_terms = np.diff(offsets(sizes)[offsets(n_leaves)])
    columns, slopes = (
        fields.read("leaf_features", n_terms),
        fields.read("leaf_coeff", n_terms, float),
    )
    require(not (columns >> 31).any(), "one of leaf_features is negative or too large")
    owners = np.r_[leaves, np.repeat(leaves, sizes)]
    columns = np.r_[np.full(len(leaves), CONSTANT), columns].astype(np.int32)
    order = np.lexsort((columns, owners))
    return replace(
        trees,
        term_starts=offsets(np.bincount(owners, minlength=len(tree))),
        term_columns=columns[order],
        term_coefficients=np.r_[constants, slopes][order],
    )


def linear_fields(trees: Trees) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each field's values, and how many each tree has. A plain leaf is its own constant."""
    is_leaf, constants = trees.column == LEAF, trees.value[:, 0].copy()
    owners, columns, slopes = np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0)
    if trees.has_linear_leaves:
        owners, is_slope = trees.node_of_terms(), trees.term_columns != CONSTANT
        constants[owners[~is_slope]] = trees.term_coefficients[~is_slope]
        terms = owners, trees.term_columns, trees.term_coefficients
        owners, columns, slopes = (each[is_slope] for each in terms)
    sizes = np.bincount(owners, minlength=len(is_leaf))
    n_leaves, n_terms = (np.diff(offsets(each)[trees.starts]) for each in (is_leaf, sizes))
    return {
        "leaf_const": (constants[is_leaf], n_leaves),
        "num_features": (sizes[is_leaf], n_leaves),
        "leaf_features": (columns, n_terms),
        "leaf_coeff": (slopes, n_terms),
    }
