"""The values that each of LightGBM's parameters may take."""

import math
from typing import Any

from fastmargin import _parameters as rules
from fastmargin.compat._shared.options import PENALTY, as_list, parsed
from fastmargin.compat.lightgbm._config.seeds import SEEDS

_ANY_INTEGER = rules.Integer(-(2**63), 2**64 - 1)
_FINITE = rules.Real(-math.inf, math.inf, "()")
_SWITCH: list[rules.Rule] = [rules.BOOLEAN, rules.Integer(0, 1)]
_WORDS = {
    "boosting": ("gbdt", "dart", "goss", "rf"),
    "data_sample_strategy": ("bagging", "goss"),
    "monotone_constraints_method": ("basic", "intermediate", "advanced"),
}
_OTHER_WORDS = {"gbrt": "gbdt", "random_forest": "rf", "+": True, "-": False}


def _each(names: str, *allowed: rules.Rule) -> rules.Rules:
    return dict.fromkeys(names.split(), list(allowed))  # noqa: RUF024


_RULES: rules.Rules = {
    "objective": [rules.Instance(str, "a name"), rules.CALLABLE],
    "num_leaves": [rules.Integer(2, 131_072)],
    "min_data_in_leaf": [rules.Integer(0)],
    "max_delta_step": [rules.Real(-math.inf, math.inf, "[]")],
    "max_bin": [rules.Integer(2)],
    "poisson_max_delta_step": [rules.Real(0, 700)],
    "tweedie_variance_power": [rules.Real(1, 2)],
    "early_stopping_min_delta": [rules.NON_NEGATIVE, rules.LIST],
    "verbosity": [_ANY_INTEGER, rules.BOOLEAN],
    **{name: [rules.Choice(*words)] for name, words in _WORDS.items()},
    **{name: [_ANY_INTEGER] for name in ("seed", *SEEDS)},
    **_each("max_depth bagging_freq max_drop early_stopping_round num_threads", _ANY_INTEGER),
    **_each("learning_rate scale_pos_weight sigmoid alpha fair_c", rules.POSITIVE),
    **_each("drop_rate skip_drop top_rate other_rate", rules.Real(0, 1, "[]")),
    **_each(
        "num_class num_iterations multi_error_top_k pred_early_stop_freq min_data_in_bin "
        "min_data_per_group max_cat_threshold max_cat_to_onehot lambdarank_truncation_level",
        rules.Integer(1),
    ),
    **_each(
        "min_sum_hessian_in_leaf min_gain_to_split lambda_l1 lambda_l2 linear_lambda path_smooth "
        "cat_l2 cat_smooth monotone_penalty lambdarank_position_bias_regularization "
        "pred_early_stop_margin",
        PENALTY,
    ),
    **_each(
        "bagging_fraction pos_bagging_fraction neg_bagging_fraction feature_fraction "
        "feature_fraction_bynode split_subsample",
        rules.SHARE,
    ),
    **_each(
        "is_unbalance boost_from_average reg_sqrt lambdarank_norm first_metric_only header "
        "pred_early_stop extra_trees linear_tree use_missing zero_as_missing bagging_by_query "
        "xgboost_dart_mode uniform_drop predict_disable_shape_check",
        *_SWITCH,
    ),
}
# Of each item of a list.
_ITEM_RULES: rules.Rules = {
    "eval_at": [rules.Integer(1)],
    "max_bin_by_feature": [rules.Integer(2)],
    **_each("label_gain feature_contri auc_mu_weights", _FINITE),
}


def plain_value(main: str, value: Any, is_word: bool = False) -> Any:
    """Words may be in either case, switches may be signs, and lists may be texts with commas."""
    if main in _ITEM_RULES:
        if isinstance(value, str):
            return [parsed(word) for word in value.strip("[]").split(",") if word.strip()] or None
        items = value.tolist() if hasattr(value, "tolist") else value
        return as_list(list(items) if isinstance(items, range) else items) or None
    if isinstance(value, str) and (is_word or main in _WORDS or _RULES.get(main) == _SWITCH):
        return _OTHER_WORDS.get(value.lower(), parsed(value.lower()))
    return parsed(value)


def check_setting(main: str, name: str, value: Any) -> None:
    """`name` is the user's name for it."""
    if main in _ITEM_RULES:
        for item in value or ():
            rules.check_value(f"Each of {name}", item, _ITEM_RULES[main])
    elif allowed := _RULES.get(main):
        if isinstance(value, str) and isinstance(allowed[0], rules.Integer | rules.Real):
            kind = "int" if isinstance(allowed[0], rules.Integer) else "double"
            raise rules.ParameterError(f'Parameter {name} should be of type {kind}, got "{value}".')
        rules.check_value(name, value, allowed)
