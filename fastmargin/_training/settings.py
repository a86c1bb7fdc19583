"""How boosted trees are grown."""

import math
from dataclasses import dataclass

import numpy as np

MOST_LEAVES = 65_535  # a row's leaf is kept in 16 bits, and one number means "left out"


@dataclass(frozen=True)
class TreeSettings:
    """Penalties are in the units of the weighted loss; constraints refer to table columns."""

    learning_rate: float = 0.1
    max_leaf_nodes: int | None = 31
    max_depth: int | None = None
    depthwise: bool = False
    min_samples_leaf: int = 20
    counts_by_hessian: bool = False  # LightGBM's estimate of a leaf's rows must suffice too
    min_child_weight: float = 0.0
    min_split_gain: float = 0.0
    l1_regularization: float = 0.0
    l2_regularization: float = 0.0
    max_step: float = math.inf
    subsample: float = 1.0
    max_features_per_tree: float = 1.0
    max_features_per_level: float = 1.0
    max_features: float = 1.0
    monotone: np.ndarray | None = None  # int8 for each column: -1, 0 or 1
    interactions: np.ndarray | None = None  # bool (groups, columns)
    seed: int = 0

    def most_leaves(self, n_rows: int) -> int:
        """The most leaves that a tree on so many rows can have."""
        by_depth = 2 ** min(int(self.max_depth or 16), 16)  # a narrow NumPy integer would overflow
        by_rows = n_rows // int(self.min_samples_leaf)
        return max(2, min(int(self.max_leaf_nodes or MOST_LEAVES), by_depth, by_rows))
