"""Fitted trees as flat arrays, in terms of table columns and values rather than bins."""

from dataclasses import dataclass

import numpy as np

LEAF = -1


@dataclass(frozen=True)
class Trees:
    """The nodes of every tree, one tree after another, each with its root first.

    A numeric split sends x <= threshold left. A categorical split has a NaN threshold, and sends
    the codes of its set left. A missing value goes by `missing_left` in both.
    """

    starts: np.ndarray  # int64, one more than the trees: each tree's first node
    outputs: np.ndarray  # int32 for each tree: the first score that its values are added to

    column: np.ndarray  # int32 for each node, or LEAF
    threshold: np.ndarray  # float64
    missing_left: np.ndarray  # bool
    left: np.ndarray  # int32, counted from the tree's root; a child comes after its parent
    right: np.ndarray  # int32
    value: np.ndarray  # float64 (nodes, width), already shrunk; width is 1 but in a forest
    gain: np.ndarray  # float64: twice the fall in the loss that the split promised
    count: np.ndarray  # int64: training rows
    weight: np.ndarray  # float64: their summed Hessians

    level_starts: np.ndarray  # int64, one more than the nodes: each node's set in `levels`
    levels: np.ndarray  # int32 level codes, increasing within a set
