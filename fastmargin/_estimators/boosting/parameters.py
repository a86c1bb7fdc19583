"""The parameters that every booster has. `shared_docs` says what they mean."""

from dataclasses import dataclass
from typing import Any


@dataclass(kw_only=True, eq=False, repr=False)
class BoosterParameters:
    """An estimator is a dataclass like this one, and declares only its own further parameters."""

    n_estimators: int = 100
    learning_rate: float = 0.1
    boosting: str = "plain"
    parallel_trees: int = 1
    drop_rate: float = 0.1
    skip_drop: float = 0.5
    max_drop: int | None = 50
    max_leaf_nodes: int | None = 31
    max_depth: int | None = None
    grow_policy: str = "best_first"
    min_samples_leaf: int = 20
    min_child_weight: float = 0.0
    min_split_gain: float = 0.0
    l1_regularization: float = 0.0
    l2_regularization: float | str = 0.0
    path_smoothing: float = 0.0
    random_cuts: bool = False
    linear_leaves: bool = False
    linear_l2: float = 0.0
    vector_leaves: bool = False
    subsample: Any = 1.0
    sampling: str = "uniform"
    subsample_every: int = 1
    top_share: float = 0.2
    split_subsample: float = 1.0
    max_features: float = 1.0
    max_features_per_tree: float = 1.0
    feature_weights: Any = None
    feature_gain_factors: Any = None
    max_bins: Any = 255
    min_samples_bin: int = 1
    missing: str = "nan"
    categorical_features: Any = "auto"
    category_smoothing: float = 10.0
    category_l2: float | None = None
    min_samples_category: int | None = None
    max_categories_in_split: int = 32
    max_categories_one_hot: int = 4
    monotonic_cst: Any = None
    monotonic_method: str = "basic"
    monotonic_penalty: float = 0.0
    interaction_cst: Any = None
    early_stopping: bool | str = "auto"
    validation_fraction: float = 0.1
    n_iter_no_change: int = 10
    tol: float = 0.0
    metric: Any = None
    warm_start: bool = False
    n_jobs: int | None = None
    random_state: Any = None
    verbose: bool | int = False
