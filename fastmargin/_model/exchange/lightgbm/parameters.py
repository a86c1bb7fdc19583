"""The block of training parameters at the end of a LightGBM text model."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

# Those that LightGBM saves, with its defaults. A default's type is the parameter's.
_DEFAULTS = """
    boosting="gbdt" objective="regression" tree_learner="serial" device_type="cpu"
    data_sample_strategy="bagging" num_iterations=100 learning_rate=0.1 num_leaves=31 num_threads=0
    seed=0 deterministic=false force_col_wise=false force_row_wise=false histogram_pool_size=-1.0
    max_depth=-1 min_data_in_leaf=20 min_sum_hessian_in_leaf=0.001 bagging_fraction=1.0
    pos_bagging_fraction=1.0 neg_bagging_fraction=1.0 bagging_freq=0 bagging_seed=3
    bagging_by_query=false feature_fraction=1.0 feature_fraction_bynode=1.0 feature_fraction_seed=2
    extra_trees=false extra_seed=6 early_stopping_round=0 early_stopping_min_delta=0.0
    first_metric_only=false max_delta_step=0.0 lambda_l1=0.0 lambda_l2=0.0 linear_lambda=0.0
    min_gain_to_split=0.0 drop_rate=0.1 max_drop=50 skip_drop=0.5 xgboost_dart_mode=false
    uniform_drop=false drop_seed=4 top_rate=0.2 other_rate=0.1 min_data_per_group=100
    max_cat_threshold=32 cat_l2=10.0 cat_smooth=10.0 max_cat_to_onehot=4 top_k=20
    monotone_constraints_method="basic" monotone_penalty=0.0 refit_decay_rate=0.9 cegb_tradeoff=1.0
    cegb_penalty_split=0.0 path_smooth=0.0 verbosity=1 saved_feature_importance_type=0
    use_quantized_grad=false num_grad_quant_bins=4 quant_train_renew_leaf=false
    stochastic_rounding=true linear_tree=false max_bin=255 min_data_in_bin=3
    bin_construct_sample_cnt=200000 data_random_seed=1 is_enable_sparse=true enable_bundle=true
    use_missing=true zero_as_missing=false feature_pre_filter=true pre_partition=false
    two_round=false header=false precise_float_parser=false objective_seed=5 num_class=1
    is_unbalance=false scale_pos_weight=1.0 sigmoid=1.0 boost_from_average=true reg_sqrt=false
    alpha=0.9 fair_c=1.0 poisson_max_delta_step=0.7 tweedie_variance_power=1.5
    lambdarank_truncation_level=30 lambdarank_norm=true lambdarank_position_bias_regularization=0.0
    multi_error_top_k=1 num_machines=1 local_listen_port=12400 time_out=120 gpu_platform_id=-1
    gpu_device_id=-1 gpu_use_dp=false num_gpu=1
"""
DEFAULTS = {name: json.loads(value) for name, value in re.findall(r"(\w+)=(\S+)", _DEFAULTS)}

# The others are empty by default. By the type of their values, and how deep in lists those are:
_EMPTY = {
    (str, 0): "data label_column weight_column group_column forcedsplits_filename machines "
    "forcedbins_filename parser_config_file machine_list_filename gpu_device_id_list",
    (str, 1): "metric valid",
    (int, 1): "monotone_constraints max_bin_by_feature ignore_column categorical_feature eval_at",
    (float, 1): "feature_contri cegb_penalty_feature_lazy cegb_penalty_feature_coupled label_gain "
    "auc_mu_weights",
    (int, 2): "interaction_constraints",
}
_TYPES = {name: (type(value), 0) for name, value in DEFAULTS.items()} | {
    name: kind for kind, names in _EMPTY.items() for name in names.split()
}
_SWITCHES = {"1": True, "true": True, "+": True, "0": False, "false": False, "-": False}
_LINE = re.compile(r"^[ \t]*\[(\w+): (.+)\][ \t]*$", re.MULTILINE)
_BREAKS_LIGHTGBM = re.compile(r'[\x00-\x1f\ud800-\udfff"\\]')  # which pastes values into JSON


def typed(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters that a file can hold, by main name, as plain values of LightGBM's types."""
    result = {}
    for name, value in parameters.items():
        try:
            if value is not None:
                result[name] = _typed(value, *_TYPES[name])
        except (ValueError, TypeError, KeyError, OverflowError):
            continue
    return {name: value for name, value in result.items() if value not in ("", [])}


def read_parameters(block: str) -> dict[str, Any]:
    """As in LightGBM, those of other versions are left out. Predictions depend on none."""
    return typed(dict(_LINE.findall(block)))


def parameters_block(parameters: Mapping[str, Any]) -> str:
    """A record of all the parameters lists the empty ones too, as LightGBM's does."""
    texts = {name: _text(value) for name, value in typed(parameters).items()}
    if texts.keys() >= DEFAULTS.keys():
        texts = dict.fromkeys(_TYPES, "") | texts
    lines = [f"[{k}: {text}]\n" for k, text in texts.items() if not _BREAKS_LIGHTGBM.search(text)]
    return f"\nparameters:\n{''.join(lines)}\nend of parameters\n" if lines else ""


def _typed(value: Any, kind: type, depth: int) -> Any:
    if depth:
        return [_typed(item, kind, depth - 1) for item in _items(value, depth)]
    if kind is bool:
        return _SWITCHES[str(value).lower()]
    if kind is float and not math.isfinite(float(value)):
        return float(np.nan_to_num(float(value), posinf=1e308, neginf=-1e308))
    return kind(value)


def _items(value: Any, depth: int) -> Iterable[Any]:
    if not isinstance(value, str):
        return value if isinstance(value, Iterable) else [value]
    return re.findall(r"\[([^][]*)\]", value) if depth > 1 else filter(None, value.split(","))


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(f"[{_text(v)}]" if isinstance(v, list) else _text(v) for v in value)
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return str(int(value) if isinstance(value, bool) else value)
