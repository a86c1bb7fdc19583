"""How boosted trees are grown."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmargin import _parameters as rules
from fastmargin._data.schema import Schema
from fastmargin._training.constraints import interaction_groups, monotone_trends

MOST_LEAVES = 65_535  # a row's leaf is kept in 16 bits, and one number means "left out"

# The parameters of boosting, under the native estimators' names.
RULES: rules.Rules = {
    "n_estimators": [rules.Integer(1)],
    "learning_rate": [rules.POSITIVE],
    "max_leaf_nodes": [rules.NONE, rules.Integer(2, MOST_LEAVES)],
    "max_depth": [rules.NONE, rules.Integer(1)],
    "grow_policy": [rules.Choice("best_first", "depthwise")],
    "min_samples_leaf": [rules.Integer(1)],
    "min_child_weight": [rules.NON_NEGATIVE],
    "min_split_gain": [rules.NON_NEGATIVE],
    "l1_regularization": [rules.NON_NEGATIVE],
    "l2_regularization": [rules.Choice("auto"), rules.NON_NEGATIVE],
    "subsample": [rules.SHARE],
    "max_features": [rules.SHARE],
    "max_features_per_tree": [rules.SHARE],
    "max_bins": [rules.Integer(2, 65_535)],
    "monotonic_cst": [rules.NONE, rules.Instance(Iterable, "a sequence or a mapping")],
    "interaction_cst": [rules.Choice(None, "pairwise", "no_interactions"), rules.LIST],
    "random_state": rules.RANDOM_STATE,
}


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
    row_curvature: float | None = None  # one row's Hessian, for category guards; None asks the loss
    levels_by_support: bool = False  # scikit-learn's guard against rare levels replaces ours
    subsample: float = 1.0
    max_features_per_tree: float = 1.0
    max_features_per_level: float = 1.0
    max_features: float = 1.0
    monotone: np.ndarray | None = None  # int8 for each column: -1, 0 or 1
    interactions: np.ndarray | None = None  # bool (groups, columns)
    seed: int = 0

    @classmethod
    def from_parameters(cls, parameters: Mapping[str, Any], schema: Schema) -> "TreeSettings":
        """From checked parameters by the names in RULES. The caller resolves "auto"."""
        same = parameters.keys() & cls.__dataclass_fields__
        return cls(
            **{name: parameters[name] for name in same},
            depthwise=parameters.get("grow_policy") == "depthwise",
            monotone=monotone_trends(parameters.get("monotonic_cst"), schema),
            interactions=interaction_groups(parameters.get("interaction_cst"), schema),
            seed=rules.seed_from(parameters.get("random_state")),
        )

    def most_leaves(self, n_rows: int) -> int:
        """The most leaves that a tree on so many rows can have."""
        by_depth = 2 ** min(int(self.max_depth or 16), 16)  # a narrow NumPy integer would overflow
        by_rows = n_rows // int(self.min_samples_leaf)
        return max(2, min(int(self.max_leaf_nodes or MOST_LEAVES), by_depth, by_rows))
