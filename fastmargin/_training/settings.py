"""How boosted trees are grown."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from fastmargin import _parameters as rules
from fastmargin._data.schema import Schema
from fastmargin._training.constraints import column_factors, interaction_groups, monotone_trends

MOST_LEAVES = 65_535  # a row's leaf is kept in 16 bits, and one number means "left out"

SCHEDULE = rules.Instance((list, tuple, np.ndarray, Callable), "a schedule")
# The parameters of boosting, under the native estimators' names.
RULES: rules.Rules = {
    "n_estimators": [rules.Integer(1)],
    "learning_rate": [rules.POSITIVE, SCHEDULE],
    "max_leaf_nodes": [rules.NONE, rules.Integer(2, MOST_LEAVES)],
    "max_depth": [rules.NONE, rules.Integer(1)],
    "grow_policy": [rules.Choice("best_first", "depthwise")],
    "min_samples_leaf": [rules.Integer(1)],
    "min_child_weight": [rules.NON_NEGATIVE],
    "min_split_gain": [rules.NON_NEGATIVE],
    "l1_regularization": [rules.NON_NEGATIVE],
    "l2_regularization": [rules.Choice("auto"), rules.NON_NEGATIVE],
    "subsample": [rules.SHARE],
    "split_subsample": [rules.SHARE],
    "max_features": [rules.SHARE],
    "max_features_per_tree": [rules.SHARE],
    "max_bins": [rules.Integer(2, 65_535)],
    "monotonic_cst": [rules.NONE, rules.Instance(Iterable, "a sequence or a mapping")],
    "interaction_cst": [rules.Choice(None, "pairwise", "no_interactions"), rules.LIST],
    "random_state": rules.RANDOM_STATE,
}
BY_COLUMN: list[rules.Rule] = [rules.NONE, rules.Instance(Iterable, "a sequence or a mapping")]
# Those that choose a kind of tree.
KIND_RULES: rules.Rules = {
    "random_cuts": [rules.BOOLEAN],
    "path_smoothing": [rules.NON_NEGATIVE],
    "feature_weights": BY_COLUMN,
    "feature_gain_factors": BY_COLUMN,
    "monotonic_method": [rules.Choice("basic", "intermediate")],
    "monotonic_penalty": [rules.NON_NEGATIVE],
    "category_smoothing": [rules.NON_NEGATIVE],
    "category_l2": [rules.NONE, rules.NON_NEGATIVE],
    "min_samples_category": [rules.NONE, rules.Integer(1)],
    "max_categories_in_split": [rules.Integer(1)],
    "max_categories_one_hot": [rules.Integer(0)],
    "linear_leaves": [rules.BOOLEAN],
    "linear_l2": [rules.NON_NEGATIVE],
    "vector_leaves": [rules.BOOLEAN],
}
# Those that only the classifier and the regressor have.
START_RULES: rules.Rules = {"linear_start": [rules.BOOLEAN], "target_statistics": [rules.BOOLEAN]}


@dataclass(frozen=True)
class TreeSettings:
    """Penalties are in the units of the weighted loss; constraints refer to table columns."""

    learning_rate: float = 0.1
    schedule: Callable[[int], float] | None = (
        None  # each round's rate, counted from 0, in its place
    )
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
    subsample: float = 1.0
    split_subsample: float = 1.0  # the share of a tree's rows that chooses its splits
    max_features_per_tree: float = 1.0
    max_features_per_level: float = 1.0
    max_features: float = 1.0
    monotone: np.ndarray | None = None  # int8 for each column: -1, 0 or 1
    interactions: np.ndarray | None = None  # bool (groups, columns)
    seed: int = 0
    random_cuts: bool = False
    cut_seed: int = 0  # changes the random cuts and no other draw
    path_smoothing: float = 0.0
    feature_weights: np.ndarray | None = None  # float64 for each column
    feature_gain_factors: np.ndarray | None = None
    monotonic_method: str = "basic"
    monotonic_penalty: float = 0.0
    # Whose search for sets of levels it is, and so what the next three mean in detail.
    category_rule: Literal["native", "lightgbm", "xgboost", "sklearn"] = "native"
    category_smoothing: float = 10.0
    category_l2: float | None = None  # None adapts to the column, here and in the next
    min_samples_category: int | None = None
    max_categories_in_split: int = 32
    max_categories_one_hot: int = 4
    linear_leaves: bool = False
    linear_l2: float = 0.0
    linear_skips_first: bool = False  # as in LightGBM, the first round has constant leaves
    linear_own_level: bool = False  # as in LightGBM, l1, l2 and max_step do not bind a linear leaf
    vector_leaves: bool = False
    linear_start: bool = False
    target_statistics: bool = False

    def __post_init__(self) -> None:
        if self.split_subsample < 1 and self.bounds_by_neighbours:
            raise rules.ParameterError(
                "split_subsample does not work with monotonic_method='intermediate', whose bounds "
                "would not hold once a split is pruned. Use the method 'basic'."
            )

    @classmethod
    def from_parameters(cls, parameters: Mapping[str, Any], schema: Schema) -> "TreeSettings":
        """From checked parameters by the names in RULES. The caller resolves "auto"."""
        same = {name: parameters[name] for name in parameters.keys() & cls.__dataclass_fields__}
        if SCHEDULE.allows(same.get("learning_rate")):
            same["schedule"] = _checked_schedule(same.pop("learning_rate"))
        if isinstance(same.get("subsample"), Mapping):  # the round draws rows by class
            del same["subsample"]
        for name in same.keys() & {"feature_weights", "feature_gain_factors"}:
            same[name] = column_factors(same[name], schema, name)
        return cls(
            **same,
            depthwise=parameters.get("grow_policy") == "depthwise",
            monotone=monotone_trends(parameters.get("monotonic_cst"), schema),
            interactions=interaction_groups(parameters.get("interaction_cst"), schema),
            seed=rules.seed_from(parameters.get("random_state")),
        )

    @property
    def start_options(self) -> list[str]:
        """Those that are on, of the options that fit an additive model before the trees."""
        return [name for name in START_RULES if getattr(self, name)]

    @property
    def bounds_by_neighbours(self) -> bool:
        is_monotone = self.monotone is not None and bool(self.monotone.any())
        return is_monotone and self.monotonic_method == "intermediate"

    def is_order_free(self, n_rows: int) -> bool:
        """Whether a tree is the same in whatever order its leaves are split."""
        by_depth = 2 ** min(int(self.max_depth or 17), 17)
        by_rows = n_rows // int(self.min_samples_leaf)
        draws_by_node = self.max_features < 1 or self.random_cuts
        may_fill_up = self.most_leaves(n_rows) < min(by_depth, by_rows)
        return not (may_fill_up or draws_by_node or self.monotonic_method == "intermediate")

    def rate_at(self, round_number: int) -> float:
        return self.learning_rate if self.schedule is None else self.schedule(round_number)

    def differs_only_in_rate(self, other: "TreeSettings") -> bool:
        names = vars(self).keys() - {"learning_rate", "schedule"}
        pairs = ((getattr(self, name), getattr(other, name)) for name in names)
        return all(a is b or np.array_equal(a, b) for a, b in pairs)

    def most_leaves(self, n_rows: int) -> int:
        """The most leaves that a tree on so many rows can have."""
        by_depth = 2 ** min(int(self.max_depth or 16), 16)  # a narrow NumPy integer would overflow
        by_rows = n_rows // int(self.min_samples_leaf)
        return max(2, min(int(self.max_leaf_nodes or MOST_LEAVES), by_depth, by_rows))

    def most_grown_leaves(self, n_rows: int) -> int:
        """A sample proposes a quarter more splits, and all rows choose among them."""
        n_leaves = self.most_leaves(n_rows)
        return min(n_leaves + n_leaves // 4, MOST_LEAVES) if self.split_subsample < 1 else n_leaves


def _checked_schedule(rates: Any) -> Callable[[int], float]:
    """From a function of the round, or a sequence whose last rate serves any later rounds."""
    if not callable(rates) and (np.ndim(rates) != 1 or not len(rates)):
        raise rules.ParameterError(f"learning_rate must list one rate for each round: {rates!r}.")

    def rate_at(number: int) -> float:
        rate = rates(number) if callable(rates) else rates[min(number, len(rates) - 1)]
        rules.check_value(f"The learning_rate of round {number}", rate, [rules.NON_NEGATIVE])
        return float(rate)

    for number in range(0 if callable(rates) else len(rates)):
        rate_at(number)
    return rate_at
