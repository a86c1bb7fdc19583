"""XGBoost's numbers for the nodes of a tree, which `pred_leaf` and its dumps show.

Its right child always follows the left one. Pruning leaves gaps in the numbers: an imported leaf
keeps in `left`, for which it has no other use, how many numbers were skipped before it.
"""

import numpy as np

from fastmargin._model.trees import LEAF, Trees

DELETED = 2**31 - 1  # as the column of a pruned node

_MOST_SKIPPED_PER_NODE = 1024  # so that a damaged model cannot ask for a huge file


def is_mirrored(trees: Trees) -> np.ndarray:
    """The splits whose left side is XGBoost's right, where it sends a set of categories."""
    has_members = trees.level_starts[1:] > trees.level_starts[:-1]
    return has_members | (trees.threshold == np.inf)


def children_of(trees: Trees) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The splits, and their left and right children in XGBoost, all counted over every tree."""
    inner = np.flatnonzero(trees.column != LEAF)
    roots, mirrored = trees.starts[trees.tree_of_nodes()[inner]], is_mirrored(trees)[inner]
    left, right = roots + trees.left[inner], roots + trees.right[inner]
    return inner, np.where(mirrored, right, left), np.where(mirrored, left, right)


def node_numbers(trees: Trees) -> np.ndarray:
    """Pairs of children keep their order, so a tree from XGBoost gets its own numbers back."""
    (_, left, right), owners = children_of(trees), trees.tree_of_nodes()
    first, steps = np.minimum(left, right), np.zeros(len(owners), np.int64)
    steps[first] = 2
    ends = np.cumsum(steps)
    ends -= ends[trees.starts[:-1]][owners]
    skipped = trees.left.clip(0) * (trees.column == LEAF)
    if skipped.any():
        steps[first] = np.maximum(skipped[left], skipped[right])
        so_far = np.maximum.accumulate(steps + (owners << 32)) - (owners << 32)
        if so_far[trees.starts[1:] - 1].sum() <= min(_MOST_SKIPPED_PER_NODE * len(owners), 1 << 22):
            ends += so_far
    numbers = np.zeros(len(owners), np.int64)
    numbers[left], numbers[right] = ends[first] - 1, ends[first]
    return numbers
