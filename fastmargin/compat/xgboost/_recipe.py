"""From XGBoost's settings to our recipe."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastmargin._training.settings import MOST_LEAVES
from fastmargin.compat._shared import options
from fastmargin.compat._shared.recipe import Loss, Recipe
from fastmargin.compat.xgboost._parameters import EPSILON, ONE_OUTPUT, Settings, literal

_EXACT_BINS = 1024


def bin_count(max_bin: int) -> int:
    """With the missing values' own bin, 255 is the most that one byte can number."""
    return 255 if max_bin == 256 else min(max_bin, 65_535)


def make_recipe(settings: Settings, loss: Loss, categorical: Any, n_columns: int) -> Recipe:
    """Beside XGBoost's parameters, the settings hold `n_estimators` and `feature_weights`."""
    s, (dropout, of_dropout) = settings, _dropout(settings)
    if dropout and has_vector_leaves(s, loss):
        raise ValueError("As in XGBoost, booster='dart' cannot go with 'multi_output_tree'.")
    weights, is_sampled = s["feature_weights"], 0 < s["subsample"] < 1
    by_gradient = is_sampled and s["sampling_method"] == "gradient_based"
    # Our estimators' parameters stop short of the ends of XGBoost's ranges.
    never_splits = s["max_leaves"] == 1 or s["subsample"] == 0
    exact = {
        "learning_rate": s["learning_rate"] if s["subsample"] else 0.0,
        "min_split_gain": options.finite(math.inf if never_splits else max(s["gamma"], EPSILON)),
        "category_rule": "xgboost",
        # XGBoost stays below both limits.
        "max_categories_one_hot": min(s["max_cat_to_onehot"], 2**31) - 1,
        "max_categories_in_split": s["max_cat_threshold"] - 1,
    }
    ours = {
        "n_estimators": s["n_estimators"] or 1,
        "learning_rate": s["learning_rate"] or EPSILON,
        "max_depth": s["max_depth"] or None,
        "max_leaf_nodes": min(max(s["max_leaves"], 2), MOST_LEAVES) if s["max_leaves"] else None,
        "grow_policy": "depthwise" if s["grow_policy"] == "depthwise" else "best_first",
        "min_samples_leaf": 1,
        "min_child_weight": options.finite(s["min_child_weight"]),
        "min_split_gain": options.finite(s["gamma"]),
        "l1_regularization": options.finite(s["reg_alpha"]),
        "l2_regularization": options.finite(s["reg_lambda"]),
        "parallel_trees": s["num_parallel_tree"],
        "vector_leaves": has_vector_leaves(s, loss),
        "subsample": s["subsample"] or 1.0,
        "sampling": "gradient" if by_gradient else "uniform",
        "split_subsample": s["split_subsample"],
        "feature_weights": None if weights is None else np.maximum(weights, EPSILON).tolist(),
        "max_features_per_tree": s["colsample_bytree"] or EPSILON,
        "max_features": s["colsample_bynode"] or EPSILON,
        "max_bins": _EXACT_BINS if s["tree_method"] == "exact" else bin_count(s["max_bin"]),
        "monotonic_cst": _trends(literal(s, "monotone_constraints"), n_columns),
        "interaction_cst": options.as_list(literal(s, "interaction_constraints")) or None,
        "random_state": options.unsigned_seed(s["random_state"]),
    }
    return Recipe(
        loss,
        ours | dropout,
        options.thread_request(s["n_jobs"]),
        categorical,
        max_step=s["max_delta_step"] or math.inf,
        exact_settings=exact | of_dropout,
        max_features_per_level=s["colsample_bylevel"],
        round_columns=math.floor,
        ungrouped="stand_alone",
        offset_replaces_base=True,
        unseen_missing=math.inf,
    )


def has_vector_leaves(settings: Settings, loss: Loss) -> bool:
    return settings["multi_strategy"] != ONE_OUTPUT and loss.objective.n_outputs > 1


def _dropout(settings: Settings) -> tuple[dict[str, Any], dict[str, Any]]:
    """Our parameters, and the details that only XGBoost has."""
    if settings["booster"] != "dart":
        return {}, {}
    ours = {"drop_rate": settings["rate_drop"], "skip_drop": settings["skip_drop"]}
    return ours | {"boosting": "dart", "max_drop": None}, {
        "drops_single_trees": True,
        "drops_by_weight": settings["sample_type"] == "weighted",
        "drop_scaling": settings["normalize_type"],
        "drops_at_least_one": bool(settings["one_drop"]),
    }


def _trends(trends: Any, n_columns: int) -> Any:
    """A short sequence leaves the remaining columns free."""
    if trends is None or isinstance(trends, Mapping):
        return trends
    given = np.ravel(trends).tolist()
    return given + [0] * (n_columns - len(given))
