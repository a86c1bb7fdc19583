"""From a dictionary of LightGBM's parameters to our recipe."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastmargin import _parameters as rules
from fastmargin._training.settings import MOST_LEAVES
from fastmargin.compat._shared import options
from fastmargin.compat._shared.recipe import Loss, Recipe
from fastmargin.compat.lightgbm._log import warn
from fastmargin.compat.lightgbm._names import (
    CATEGORY_OPTIONS,
    DEFAULTS,
    HARMLESS,
    LACKING,
    MAIN_NAMES,
)
from fastmargin.compat.lightgbm._seeds import SEEDS, random_state

Settings = dict[str, Any]  # by main name, with every default filled in

_ANY_INTEGER = rules.Integer(-(2**63), 2**64 - 1)
_ANY_NUMBER = rules.Real(-math.inf, math.inf, "[]")
_SWITCH: list[rules.Rule] = [rules.BOOLEAN, rules.Integer(0, 1)]
_RULES: rules.Rules = {
    "objective": [rules.Instance(str, "a name"), rules.CALLABLE],
    "num_class": [rules.Integer(1)],
    "num_iterations": [rules.Integer(1)],
    "learning_rate": [rules.POSITIVE],
    "num_leaves": [rules.Integer(2, 131_072)],
    "max_depth": [_ANY_INTEGER],
    "min_data_in_leaf": [rules.Integer(0)],
    "min_sum_hessian_in_leaf": [options.PENALTY],
    "min_gain_to_split": [options.PENALTY],
    "lambda_l1": [options.PENALTY],
    "lambda_l2": [options.PENALTY],
    "max_delta_step": [_ANY_NUMBER],
    "bagging_fraction": [rules.SHARE],
    "bagging_freq": [_ANY_INTEGER],
    "feature_fraction": [rules.SHARE],
    "feature_fraction_bynode": [rules.SHARE],
    "max_bin": [rules.Integer(2)],
    "is_unbalance": _SWITCH,
    "scale_pos_weight": [rules.POSITIVE],
    "boost_from_average": _SWITCH,
    "alpha": [rules.POSITIVE],
    "fair_c": [rules.POSITIVE],
    "poisson_max_delta_step": [rules.Real(0, 700)],
    "tweedie_variance_power": [rules.Real(1, 2)],
    "multi_error_top_k": [rules.Integer(1)],
    "early_stopping_round": [_ANY_INTEGER],
    "early_stopping_min_delta": [rules.NON_NEGATIVE, rules.LIST],
    "first_metric_only": _SWITCH,
    "header": _SWITCH,
    "pred_early_stop": _SWITCH,
    "pred_early_stop_freq": [rules.Integer(1)],
    "pred_early_stop_margin": [options.PENALTY],
    "seed": [_ANY_INTEGER],
    **{name: [_ANY_INTEGER] for name in SEEDS},
    "num_threads": [_ANY_INTEGER],
    "verbosity": [_ANY_INTEGER, rules.BOOLEAN],
}


def spellings(params: Mapping[str, Any]) -> dict[str, list[str]]:
    """The names under which each parameter is set. LightGBM obeys the first."""
    found: dict[str, list[str]] = {}
    for name in sorted(params, key=lambda name: (name in MAIN_NAMES, len(name), name)):
        if params[name] is not None:
            found.setdefault(MAIN_NAMES.get(name, name), []).append(name)
    return found


def given_values(params: Mapping[str, Any]) -> dict[str, Any]:
    """What is set, by main name, and unchecked."""
    return {main: _parsed(main, params[name]) for main, (name, *_) in spellings(params).items()}


def with_default(params: Mapping[str, Any], main: str, value: Any) -> dict[str, Any]:
    return dict(params) if main in spellings(params) else {**params, main: value}


def with_value(params: Mapping[str, Any], main: str, value: Any) -> dict[str, Any]:
    others = {name: each for name, each in params.items() if MAIN_NAMES.get(name, name) != main}
    return {**others, main: value}


def read_settings(params: Mapping[str, Any]) -> Settings:
    """Resolve the aliases, check the values, and refuse what we lack."""
    settings, found = dict(DEFAULTS), spellings(params)
    for main, (name, *overruled) in found.items():
        value = settings[main] = _parsed(main, params[name])
        if main in _RULES:
            _check(name, value, _RULES[main])
        if main in LACKING:
            options.refuse_changes({name: value}, {name: LACKING[main]})
        for other in overruled:
            if main in DEFAULTS and str(params[other]) not in (str(value), str(DEFAULTS[main])):
                warn(f"{other} has no effect: its alias {name} is set.")
    if unknown := found.keys() - {*DEFAULTS, *LACKING, *CATEGORY_OPTIONS, *HARMLESS}:
        warn(f"Unknown parameters have no effect: {sorted(unknown)}.")
    return settings


def make_recipe(settings: Settings, loss: Loss, categorical: Any) -> Recipe:
    s = settings
    ours = {
        "n_estimators": s["num_iterations"],
        "learning_rate": s["learning_rate"],
        "max_leaf_nodes": min(s["num_leaves"], MOST_LEAVES),
        "max_depth": s["max_depth"] if s["max_depth"] > 0 else None,
        "min_samples_leaf": max(1, s["min_data_in_leaf"]),
        "min_child_weight": options.finite(s["min_sum_hessian_in_leaf"]),
        "min_split_gain": options.finite(s["min_gain_to_split"]),
        "l1_regularization": options.finite(s["lambda_l1"]),
        "l2_regularization": options.finite(s["lambda_l2"]),
        "subsample": s["bagging_fraction"] if s["bagging_freq"] > 0 else 1.0,
        "max_features_per_tree": s["feature_fraction"],
        "max_features": s["feature_fraction_bynode"],
        "max_bins": min(s["max_bin"], 65_535),
        "monotonic_cst": _listed(s, "monotone_constraints"),
        "interaction_cst": _listed(s, "interaction_constraints"),
        "random_state": random_state(s),
    }
    return Recipe(
        loss,
        ours,
        options.thread_request(s["num_threads"]),
        categorical,
        max_step=s["max_delta_step"] if s["max_delta_step"] > 0 else math.inf,
        counts_by_hessian=s["min_data_in_leaf"] > 0 or not s["min_sum_hessian_in_leaf"],
        ungrouped="go_unused",
        category_options=options.changed(s, CATEGORY_OPTIONS),
        unseen_missing=0.0,
    )


def declared_categorical(settings: Settings) -> Any:
    """The columns that `categorical_feature` names among the parameters."""
    value = settings["categorical_feature"]
    if isinstance(value, str) and value.startswith("name:"):
        return value.removeprefix("name:").split(",")
    return _listed(settings, "categorical_feature") or "auto"


def _check(name: str, value: Any, allowed: list[rules.Rule]) -> None:
    if isinstance(value, str) and isinstance(allowed[0], rules.Integer | rules.Real):
        kind = "int" if isinstance(allowed[0], rules.Integer) else "double"
        raise rules.ParameterError(f'Parameter {name} should be of type {kind}, got "{value}".')
    rules.check_value(name, value, allowed)


def _parsed(main: str, value: Any) -> Any:
    """LightGBM's words may be in either case, and its switches may be signs."""
    if isinstance(value, str) and (main in LACKING or _RULES.get(main) is _SWITCH):
        return {"+": True, "-": False}.get(value, options.parsed(value.lower()))
    return options.parsed(value)


def _listed(settings: Settings, name: str) -> list | None:
    value = settings[name]
    if isinstance(value, str):
        try:
            value = json.loads(f"[{value}]")
        except ValueError:
            raise ValueError(f"{name} must be a list, or one with commas; got {value!r}.") from None
    return options.as_list(value.tolist() if isinstance(value, np.ndarray) else value) or None
