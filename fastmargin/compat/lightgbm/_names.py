"""LightGBM's parameters: their defaults, and what becomes of each."""

from typing import Any

from fastmargin._model.exchange.lightgbm import parameters as saved
from fastmargin.compat.lightgbm._config.aliases import MAIN_NAMES as MAIN_NAMES
from fastmargin.compat.lightgbm._config.seeds import SEEDS

FILE_OPTIONS: dict[str, Any] = {
    "header": False,
    "label_column": None,
    "weight_column": None,
    "group_column": None,
    "ignore_column": None,
}

OF_PREDICTIONS: dict[str, Any] = {
    "predict_disable_shape_check": False,
    "pred_early_stop": False,
    "pred_early_stop_freq": 10,
    "pred_early_stop_margin": 10.0,
}

OF_BINS = ("max_bin", "max_bin_by_feature", "min_data_in_bin", "use_missing", "zero_as_missing")
OF_OBJECTIVES = tuple(
    """
    is_unbalance scale_pos_weight sigmoid reg_sqrt alpha fair_c poisson_max_delta_step
    tweedie_variance_power label_gain lambdarank_truncation_level lambdarank_norm
    lambdarank_position_bias_regularization
    """.split()  # noqa: SIM905
)
OF_METRICS = ("metric", "eval_at", "multi_error_top_k", "auc_mu_weights")
_OF_ROUNDS = """
    objective num_class boost_from_average num_iterations learning_rate boosting drop_rate max_drop
    skip_drop xgboost_dart_mode uniform_drop data_sample_strategy top_rate other_rate bagging_freq
    bagging_fraction pos_bagging_fraction neg_bagging_fraction bagging_by_query seed num_threads
    early_stopping_round early_stopping_min_delta first_metric_only verbosity
"""
_OF_TREES = """
    num_leaves max_depth min_data_in_leaf min_sum_hessian_in_leaf min_gain_to_split lambda_l1
    lambda_l2 max_delta_step path_smooth feature_fraction feature_fraction_bynode feature_contri
    extra_trees linear_tree linear_lambda interaction_constraints monotone_constraints
    monotone_constraints_method monotone_penalty categorical_feature cat_smooth cat_l2
    max_cat_threshold max_cat_to_onehot min_data_per_group
"""

_OUR_OWN = {"split_subsample": 1.0}  # LightGBM lacks them

# The parameters that we honour. A list is None until it is given, and so is a seed of one draw.
DEFAULTS: dict[str, Any] = {
    name: saved.DEFAULTS.get(name)
    for name in (*OF_BINS, *OF_OBJECTIVES, *OF_METRICS, *(_OF_ROUNDS + _OF_TREES).split())
} | {**dict.fromkeys(SEEDS), **OF_PREDICTIONS, **FILE_OPTIONS, **_OUR_OWN}

# Those that a Dataset hands on to the boosters that train on it.
OF_DATASETS = frozenset(
    [
        "bin_construct_sample_cnt",
        "categorical_feature",
        "data_random_seed",
        "enable_bundle",
        "feature_pre_filter",
        "forcedbins_filename",
        "group_column",
        "header",
        "ignore_column",
        "is_enable_sparse",
        "label_column",
        "linear_tree",
        "max_bin",
        "max_bin_by_feature",
        "min_data_in_bin",
        "pre_partition",
        "precise_float_parser",
        "two_round",
        "use_missing",
        "weight_column",
        "zero_as_missing",
    ]
)

# Those that we lack, each with the values that ask for nothing.
LACKING: dict[str, tuple] = {
    "forcedsplits_filename": (),
    "forcedbins_filename": (),
    "cegb_penalty_split": (0,),
    "cegb_penalty_feature_lazy": (),
    "cegb_penalty_feature_coupled": (),
    "num_machines": (1,),
    "task": ("train", "training"),
    "config": (),
    "input_model": (),
    "parser_config_file": (),
    "predict_raw_score": (False,),
    "predict_leaf_index": (False,),
    "predict_contrib": (False,),
    "start_iteration_predict": (0,),
    "num_iteration_predict": (-1,),
}

_HARDWARE_AND_SPEED = """
    device_type num_gpu gpu_device_id gpu_device_id_list gpu_platform_id gpu_use_dp
    deterministic force_col_wise force_row_wise histogram_pool_size tree_learner top_k
    is_enable_sparse enable_bundle feature_pre_filter bin_construct_sample_cnt
    use_quantized_grad num_grad_quant_bins quant_train_renew_leaf stochastic_rounding machines
    machine_list_filename local_listen_port time_out pre_partition
"""
_LOGS_AND_FILES = """
    silent metric_freq is_provide_training_metric saved_feature_importance_type snapshot_freq
    output_model output_result convert_model convert_model_language save_binary two_round
    precise_float_parser data valid
"""
_DETAILS_OF_WHAT_IS_REFUSED = "cegb_tradeoff refit_decay_rate"
HARMLESS = frozenset((_HARDWARE_AND_SPEED + _LOGS_AND_FILES + _DETAILS_OF_WHAT_IS_REFUSED).split())
