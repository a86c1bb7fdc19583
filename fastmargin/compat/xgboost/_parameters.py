"""From a dictionary of XGBoost's parameters to our recipe."""

import ast
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastmargin import _parameters as rules
from fastmargin._training.settings import MOST_LEAVES
from fastmargin.compat._shared import options
from fastmargin.compat._shared.recipe import Loss, Recipe

Settings = dict[str, Any]  # by main name, with every default filled in

EPSILON = 1e-6  # XGBoost's floor under gains, shares and sums of Hessians

_ANY_INTEGER = rules.Integer(-(2**63), 2**64 - 1)
_SHARE = rules.Real(0, 1, "[]")
# The parameters that we honour: the default, and the allowed values where a rule can say.
HONOURED: dict[str, tuple[Any, list[rules.Rule]]] = {
    "objective": ("reg:squarederror", [rules.Instance(str, "a name")]),
    "num_class": (0, [rules.Integer(0)]),
    "base_score": (None, []),
    "eval_metric": (None, []),
    "disable_default_eval_metric": (False, [rules.BOOLEAN, rules.Integer(0)]),
    "learning_rate": (0.3, [rules.NON_NEGATIVE]),
    "max_depth": (6, [rules.Integer(0)]),
    "max_leaves": (0, [rules.Integer(0)]),
    "max_bin": (256, [rules.Integer(2)]),
    "tree_method": ("hist", [rules.Choice("auto", "hist", "approx", "exact", "gpu_hist")]),
    "grow_policy": ("depthwise", [rules.Choice("depthwise", "lossguide")]),
    "gamma": (0.0, [options.PENALTY]),
    "min_child_weight": (1.0, [options.PENALTY]),
    "max_delta_step": (None, [options.PENALTY]),
    "subsample": (1.0, [_SHARE]),
    "colsample_bytree": (1.0, [_SHARE]),
    "colsample_bylevel": (1.0, [_SHARE]),
    "colsample_bynode": (1.0, [_SHARE]),
    "reg_alpha": (0.0, [options.PENALTY]),
    "reg_lambda": (1.0, [options.PENALTY]),
    "scale_pos_weight": (1.0, [rules.NON_NEGATIVE]),
    "monotone_constraints": (None, []),
    "interaction_constraints": (None, []),
    "quantile_alpha": (None, []),
    "huber_slope": (1.0, [rules.POSITIVE, rules.Real(-math.inf, 0, "()")]),
    "tweedie_variance_power": (1.5, [rules.Real(1, 2, "[]")]),
    "random_state": (0, [_ANY_INTEGER]),
    "n_jobs": (None, [_ANY_INTEGER]),
}
MAIN_NAMES = {
    "eta": "learning_rate",
    "min_split_loss": "gamma",
    "alpha": "reg_alpha",
    "lambda": "reg_lambda",
    "seed": "random_state",
    "nthread": "n_jobs",
}
# Those that we lack, each with the values that ask for nothing.
LACKING: dict[str, tuple] = {
    "booster": ("gbtree",),
    "num_parallel_tree": (1,),
    "sampling_method": ("uniform",),
    "multi_strategy": ("one_output_per_tree",),
    "process_type": ("default",),
    "updater": ("grow_quantile_histmaker", "grow_histmaker", "grow_gpu_hist"),
    "boost_from_average": (1,),
    "feature_weights": (),
}
# Lacking too, but only data with categorical columns can tell. These are the defaults.
CATEGORY_OPTIONS = {"max_cat_to_onehot": 4, "max_cat_threshold": 64}
_HARDWARE_AND_LOGS = """
    device gpu_id n_gpus predictor fail_on_invalid_gpu_id use_rmm max_cached_hist_node
    single_precision_histogram sparse_threshold debug_synchronize seed_per_iteration verbosity
    verbose silent validate_parameters use_label_encoder
"""
_DETAILS_OF_WHAT_IS_REFUSED = """
    rate_drop skip_drop one_drop sample_type normalize_type feature_selector top_k refresh_leaf
"""
HARMLESS = frozenset((_HARDWARE_AND_LOGS + _DETAILS_OF_WHAT_IS_REFUSED).split())

_EXACT_BINS = 1024


def by_main_name(params: Mapping[str, Any], checked: bool = True) -> Settings:
    """Resolve the aliases, and read and check the values."""
    given = {}
    for name in sorted(params):  # of two aliases, XGBoost obeys the later in the alphabet
        if (value := params[name]) is not None:
            main = MAIN_NAMES.get(name, name)
            if main in HONOURED and (allowed := HONOURED[main][1]):
                value = options.parsed(value)
                if checked:
                    rules.check_value(name, value, allowed)
            given[main] = value
    return given


def with_defaults(given: Settings) -> Settings:
    settings = {name: default for name, (default, _) in HONOURED.items()} | given
    if settings["num_class"] > 1 and "objective" not in given:
        settings["objective"] = "multi:softmax"
    if settings["max_delta_step"] is None:
        settings["max_delta_step"] = 0.7 if settings["objective"] == "count:poisson" else 0.0
    return settings


def read_settings(params: Mapping[str, Any]) -> Settings:
    """For training, so this refuses what we lack."""
    given = by_main_name(params)
    options.refuse_changes(given, LACKING)
    options.warn_of_unknown(given.keys() - {*HONOURED, *LACKING, *CATEGORY_OPTIONS, *HARMLESS})
    return with_defaults(given)


def bin_count(max_bin: int) -> int:
    """With the missing values' own bin, 255 is the most that one byte can number."""
    return 255 if max_bin == 256 else min(max_bin, 65_535)


def make_recipe(settings: Settings, loss: Loss, categorical: Any, n_columns: int) -> Recipe:
    s = settings
    # Our estimators' parameters stop short of the ends of XGBoost's ranges.
    never_splits = s["max_leaves"] == 1 or s["subsample"] == 0
    exact = {
        "learning_rate": s["learning_rate"] if s["subsample"] else 0.0,
        "min_split_gain": options.finite(math.inf if never_splits else max(s["gamma"], EPSILON)),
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
        "subsample": s["subsample"] or 1.0,
        "max_features_per_tree": s["colsample_bytree"] or EPSILON,
        "max_features": s["colsample_bynode"] or EPSILON,
        "max_bins": _EXACT_BINS if s["tree_method"] == "exact" else bin_count(s["max_bin"]),
        "monotonic_cst": _trends(_literal(s, "monotone_constraints"), n_columns),
        "interaction_cst": options.as_list(_literal(s, "interaction_constraints")) or None,
        "random_state": options.unsigned_seed(s["random_state"]),
    }
    return Recipe(
        loss,
        ours,
        options.thread_request(s["n_jobs"]),
        categorical,
        max_step=s["max_delta_step"] or math.inf,
        exact_settings=exact,
        max_features_per_level=s["colsample_bylevel"],
        round_columns=math.floor,
        ungrouped="stand_alone",
        category_options=options.changed(s, CATEGORY_OPTIONS),
        offset_replaces_base=True,
        unseen_missing=math.inf,
    )


def numbers_in(settings: Settings, name: str) -> np.ndarray:
    """From a number or a sequence, which may be written out."""
    try:
        return np.array(_literal(settings, name), np.float64).ravel()
    except (ValueError, TypeError):
        raise ValueError(f"{name} must be one or more numbers; got {settings[name]!r}.") from None


def quantile_levels(settings: Settings) -> np.ndarray:
    levels = numbers_in(settings, "quantile_alpha")
    if not (levels.size and (abs(levels - 0.5) <= 0.5).all()):
        given = settings["quantile_alpha"]
        raise ValueError(f"quantile_alpha must be one or more numbers from 0 to 1; got {given!r}.")
    return levels


def _literal(settings: Settings, name: str) -> Any:
    value = settings[name]
    try:
        return ast.literal_eval(value or "()") if isinstance(value, str) else value
    except (ValueError, SyntaxError):
        raise ValueError(f"{name} must be a sequence, or one written out; got {value!r}.") from None


def _trends(trends: Any, n_columns: int) -> Any:
    """A short sequence leaves the remaining columns free."""
    if trends is None or isinstance(trends, Mapping):
        return trends
    given = np.ravel(trends).tolist()
    return given + [0] * (n_columns - len(given))
