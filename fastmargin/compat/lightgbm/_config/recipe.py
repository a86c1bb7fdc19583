"""From LightGBM's settings to our recipe."""

import math
from typing import Any

from fastmargin._data.bin_settings import BinSettings
from fastmargin._training.settings import MOST_LEAVES
from fastmargin.compat._shared.options import finite, thread_request
from fastmargin.compat._shared.recipe import Loss, Recipe
from fastmargin.compat.lightgbm._config.conflicts import bags_by_class, check_conflicts, settled
from fastmargin.compat.lightgbm._config.seeds import own_seed, random_state
from fastmargin.compat.lightgbm._names import DEFAULTS
from fastmargin.compat.lightgbm._parameters import Settings, listed

_MOST_BINS = 65_535
_BOOSTING = {"gbdt": "plain", "dart": "dart", "rf": "forest"}


def make_recipe(settings: Settings, loss: Loss, categorical: Any) -> Recipe:
    check_conflicts(s := settled(settings))
    return Recipe(
        loss,
        {**_rounds(s), **_sampling(s), **_trees(s), **_bins(s)},
        thread_request(s["num_threads"]),
        categorical,
        max_step=s["max_delta_step"] if s["max_delta_step"] > 0 else math.inf,
        counts_by_hessian=s["min_data_in_leaf"] > 0 or not s["min_sum_hessian_in_leaf"],
        exact_settings=_details(s),
        ungrouped="go_unused",
        unseen_missing=0.0,
    )


def bin_settings(s: Settings) -> BinSettings:
    """As a booster with these settings would have them."""
    return BinSettings.from_parameters(_bins(s) | {"linear_leaves": bool(s["linear_tree"])})


def _bins(s: Settings) -> dict[str, Any]:
    """Up to the default `min_data_in_bin`, rare levels are left to the guards of the splits."""
    by_column = [min(count, _MOST_BINS) for count in s["max_bin_by_feature"] or ()]
    least = s["min_data_in_bin"]
    return {
        "max_bins": by_column or min(s["max_bin"], _MOST_BINS),
        "min_samples_bin": least if least > DEFAULTS["min_data_in_bin"] else 1,
        "greedy_rows": min(least, 2**31 - 1),
        "missing": "none" if not s["use_missing"] else "zero" if s["zero_as_missing"] else "nan",
    }


def _rounds(s: Settings) -> dict[str, Any]:
    ours = {
        "n_estimators": s["num_iterations"],
        "boosting": _BOOSTING[s["boosting"]],
        "learning_rate": s["learning_rate"],
        "random_state": random_state(s),
    }
    if s["boosting"] != "dart":
        return ours
    # With max_drop=0, LightGBM's loop ends at the first tree that it drops.
    most = None if s["max_drop"] < 0 else min(max(1, s["max_drop"]), 2**31 - 1)
    return ours | {"drop_rate": s["drop_rate"], "skip_drop": s["skip_drop"], "max_drop": most}


def _sampling(s: Settings) -> dict[str, Any]:
    ours = {"sampling": "uniform", "subsample": 1.0, "subsample_every": 1}
    if s["data_sample_strategy"] == "goss":
        top = s["top_rate"]
        return ours | {"sampling": "goss", "subsample": top + s["other_rate"], "top_share": top}
    if not bags_by_class(s):
        if s["bagging_freq"] <= 0 or s["bagging_fraction"] == 1:
            return ours
        ours["subsample"] = s["bagging_fraction"]
        ours["sampling"] = "query" if s["bagging_by_query"] else "uniform"
    return ours | {"subsample_every": min(s["bagging_freq"], 2**31 - 1)}


def _trees(s: Settings) -> dict[str, Any]:
    method = s["monotone_constraints_method"]
    return {
        "max_leaf_nodes": min(s["num_leaves"], MOST_LEAVES),
        "max_depth": s["max_depth"] if s["max_depth"] > 0 else None,
        "min_samples_leaf": max(1, s["min_data_in_leaf"]),
        "min_child_weight": finite(s["min_sum_hessian_in_leaf"]),
        "min_split_gain": finite(s["min_gain_to_split"]),
        "l1_regularization": finite(s["lambda_l1"]),
        "l2_regularization": finite(s["lambda_l2"]),
        "path_smoothing": finite(s["path_smooth"]),
        "split_subsample": s["split_subsample"],
        "max_features_per_tree": s["feature_fraction"],
        "max_features": s["feature_fraction_bynode"],
        "feature_gain_factors": [max(0.0, each) for each in s["feature_contri"] or ()] or None,
        "random_cuts": bool(s["extra_trees"]),
        "linear_leaves": bool(s["linear_tree"]),
        "linear_l2": finite(s["linear_lambda"]) if s["linear_tree"] else 0.0,
        "interaction_cst": listed(s, "interaction_constraints"),
        "monotonic_cst": listed(s, "monotone_constraints"),
        "monotonic_method": "intermediate" if method == "advanced" else method,
        "monotonic_penalty": finite(s["monotone_penalty"]),
        "category_smoothing": finite(s["cat_smooth"]),
        "category_l2": finite(s["cat_l2"]),
        "min_samples_category": s["min_data_per_group"],
        "max_categories_in_split": s["max_cat_threshold"],
        "max_categories_one_hot": s["max_cat_to_onehot"] - 1,  # LightGBM counts the missing bin
    }


def _details(s: Settings) -> dict[str, Any]:
    shares = s["neg_bagging_fraction"], s["pos_bagging_fraction"]
    return {
        "class_shares": shares if bags_by_class(s) else None,
        "category_rule": "lightgbm",
        "linear_skips_first": s["boosting"] != "rf",
        "linear_own_level": True,
        "cut_seed": own_seed(s, "extra_seed") % 2**32,
        "drop_seed": own_seed(s, "drop_seed") % 2**64 or None,
        "drops_by_weight": not s["uniform_drop"],
        "drop_scaling": "tree" if s["xgboost_dart_mode"] else "mean",
        "drops_earlier": False,
        "drops_base": True,
        "counts_earlier_rounds": False,
    }
