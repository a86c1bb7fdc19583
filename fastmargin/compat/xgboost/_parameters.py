"""XGBoost's parameters: their names, defaults and allowed values."""

import ast
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastmargin import _parameters as rules
from fastmargin.compat._shared import options
from fastmargin.compat._shared.errors import warn_caller

Settings = dict[str, Any]  # by main name, with every default filled in

ONE_OUTPUT = "one_output_per_tree"
EPSILON = 1e-6  # XGBoost's floor under gains, shares and sums of Hessians

_ANY_INTEGER = rules.Integer(-(2**63), 2**64 - 1)
_SHARE = rules.Real(0, 1, "[]")
_SWITCH: list[rules.Rule] = [rules.BOOLEAN, rules.Integer(0, 1)]
# The parameters that we honour: the default, and the allowed values where a rule can say.
HONOURED: dict[str, tuple[Any, list[rules.Rule]]] = {
    "objective": ("reg:squarederror", [rules.Instance(str, "a name")]),
    "num_class": (0, [rules.Integer(0)]),
    "base_score": (None, []),
    "eval_metric": (None, []),
    "disable_default_eval_metric": (False, [rules.BOOLEAN, rules.Integer(0)]),
    "booster": ("gbtree", [rules.Choice("gbtree", "dart", "gblinear")]),
    "num_parallel_tree": (1, [rules.Integer(1)]),
    "multi_strategy": (ONE_OUTPUT, [rules.Choice(ONE_OUTPUT, "multi_output_tree")]),
    "rate_drop": (0.0, [_SHARE]),
    "skip_drop": (0.0, [_SHARE]),
    "one_drop": (False, _SWITCH),
    "sample_type": ("uniform", [rules.Choice("uniform", "weighted")]),
    "normalize_type": ("tree", [rules.Choice("tree", "forest")]),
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
    "sampling_method": ("uniform", [rules.Choice("uniform", "gradient_based")]),
    "split_subsample": (1.0, [rules.SHARE]),  # our own
    "colsample_bytree": (1.0, [_SHARE]),
    "colsample_bylevel": (1.0, [_SHARE]),
    "colsample_bynode": (1.0, [_SHARE]),
    "reg_alpha": (0.0, [options.PENALTY]),
    "reg_lambda": (1.0, [options.PENALTY]),
    "scale_pos_weight": (1.0, [rules.NON_NEGATIVE]),
    "monotone_constraints": (None, []),
    "interaction_constraints": (None, []),
    "max_cat_to_onehot": (4, [rules.Integer(1, 2**32 - 1)]),
    "max_cat_threshold": (64, [rules.Integer(1)]),
    "quantile_alpha": (None, []),
    "expectile_alpha": (None, []),
    "aft_loss_distribution": ("normal", [rules.Choice("normal", "logistic", "extreme")]),
    "aft_loss_distribution_scale": (1.0, [rules.POSITIVE]),
    "lambdarank_pair_method": ("topk", [rules.Choice("topk", "mean")]),
    "lambdarank_num_pair_per_sample": (None, [rules.Integer(1, 2**32 - 1)]),
    "lambdarank_normalization": (True, _SWITCH),
    "lambdarank_score_normalization": (True, _SWITCH),
    "lambdarank_unbiased": (False, _SWITCH),
    "lambdarank_bias_norm": (1.0, [rules.NON_NEGATIVE]),
    "ndcg_exp_gain": (True, _SWITCH),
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
    "booster": ("gbtree", "dart"),
    "process_type": ("default",),
    "updater": ("grow_quantile_histmaker", "grow_histmaker", "grow_gpu_hist"),
    "boost_from_average": (1,),
}
OF_DART = ("rate_drop", "skip_drop", "one_drop", "sample_type", "normalize_type")
_HARDWARE_AND_LOGS = """
    device gpu_id n_gpus predictor fail_on_invalid_gpu_id use_rmm max_cached_hist_node
    single_precision_histogram sparse_threshold debug_synchronize seed_per_iteration verbosity
    verbose silent validate_parameters use_label_encoder
"""
_DETAILS_OF_WHAT_IS_REFUSED = "feature_selector top_k refresh_leaf"
HARMLESS = frozenset((_HARDWARE_AND_LOGS + _DETAILS_OF_WHAT_IS_REFUSED).split())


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
    options.warn_of_unknown(given.keys() - {*HONOURED, *LACKING, *HARMLESS})
    _warn_of_idle(settings := with_defaults(given))
    return settings


def _warn_of_idle(settings: Settings) -> None:
    objective = settings["objective"]
    for when, is_idle, names in (
        ("without booster='dart'", settings["booster"] != "dart", OF_DART),
        (f"under {objective}", not objective.startswith("rank:"), "lambdarank_"),
        (f"under {objective}", objective != "survival:aft", "aft_"),
    ):
        defaults = {name: each for name, (each, _) in HONOURED.items() if name.startswith(names)}
        if is_idle and (unused := options.changed(settings, defaults)):
            warn_caller(f"Parameters {list(unused)} are not used {when}.")


def drops_trees(settings: Settings) -> bool:
    is_dart = settings["booster"] == "dart" and settings["skip_drop"] < 1
    return is_dart and bool(settings["rate_drop"] or settings["one_drop"])


def numbers_in(settings: Settings, name: str) -> np.ndarray:
    """From a number or a sequence, which may be written out."""
    try:
        return np.array(literal(settings, name), np.float64).ravel()
    except (ValueError, TypeError):
        raise ValueError(f"{name} must be one or more numbers; got {settings[name]!r}.") from None


def levels_in(settings: Settings, name: str) -> np.ndarray:
    """Of quantiles or expectiles."""
    levels = numbers_in(settings, name)
    if not (levels.size and (abs(levels - 0.5) <= 0.5).all()):
        raise ValueError(f"{name} must be one or more numbers from 0 to 1; got {settings[name]!r}.")
    return levels


def literal(settings: Settings, name: str) -> Any:
    value = settings[name]
    try:
        return ast.literal_eval(value or "()") if isinstance(value, str) else value
    except (ValueError, SyntaxError):
        raise ValueError(f"{name} must be a sequence, or one written out; got {value!r}.") from None
