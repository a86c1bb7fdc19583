"""LightGBM's parameters: their defaults, their aliases and what becomes of each."""

from typing import Any

from fastmargin.compat.lightgbm._seeds import SEEDS

FILE_OPTIONS: dict[str, Any] = {
    "header": False,
    "label_column": None,
    "weight_column": None,
    "group_column": None,
    "ignore_column": None,
}

EARLY_ANSWERS: dict[str, Any] = {
    "pred_early_stop": False,
    "pred_early_stop_freq": 10,
    "pred_early_stop_margin": 10.0,
}

# The parameters that we honour.
DEFAULTS: dict[str, Any] = {
    "objective": "regression",
    "metric": None,
    "num_class": 1,
    "num_iterations": 100,
    "learning_rate": 0.1,
    "num_leaves": 31,
    "max_depth": -1,
    "min_data_in_leaf": 20,
    "min_sum_hessian_in_leaf": 0.001,
    "min_gain_to_split": 0.0,
    "lambda_l1": 0.0,
    "lambda_l2": 0.0,
    "max_delta_step": 0.0,
    "bagging_fraction": 1.0,
    "bagging_freq": 0,
    "feature_fraction": 1.0,
    "feature_fraction_bynode": 1.0,
    "max_bin": 255,
    "categorical_feature": None,
    "monotone_constraints": None,
    "interaction_constraints": None,
    "is_unbalance": False,
    "scale_pos_weight": 1.0,
    "boost_from_average": True,
    "alpha": 0.9,
    "fair_c": 1.0,
    "poisson_max_delta_step": 0.7,
    "tweedie_variance_power": 1.5,
    "multi_error_top_k": 1,
    "early_stopping_round": 0,
    "early_stopping_min_delta": 0.0,
    "first_metric_only": False,
    "seed": 0,
    **dict.fromkeys(SEEDS),
    "num_threads": 0,
    "verbosity": 1,
    **EARLY_ANSWERS,
    **FILE_OPTIONS,
}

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
    "boosting": ("gbdt", "gbrt"),
    "data_sample_strategy": ("bagging",),
    "linear_tree": (False,),
    "extra_trees": (False,),
    "path_smooth": (0,),
    "pos_bagging_fraction": (1,),
    "neg_bagging_fraction": (1,),
    "bagging_by_query": (False,),
    "monotone_constraints_method": ("basic",),
    "monotone_penalty": (0,),
    "feature_contri": (),
    "forcedsplits_filename": (),
    "forcedbins_filename": (),
    "max_bin_by_feature": (),
    "min_data_in_bin": (1, 2, 3),
    "cegb_penalty_split": (0,),
    "cegb_penalty_feature_lazy": (),
    "cegb_penalty_feature_coupled": (),
    "use_missing": (True,),
    "zero_as_missing": (False,),
    "sigmoid": (1,),
    "reg_sqrt": (False,),
    "num_machines": (1,),
    "auc_mu_weights": (),
    "task": ("train", "training"),
    "config": (),
    "input_model": (),
    "parser_config_file": (),
    "predict_disable_shape_check": (False,),
    "predict_raw_score": (False,),
    "predict_leaf_index": (False,),
    "predict_contrib": (False,),
    "start_iteration_predict": (0,),
    "num_iteration_predict": (-1,),
}

# Lacking too, but only data with categorical columns can tell. These are the defaults.
CATEGORY_OPTIONS = {
    "cat_smooth": 10,
    "cat_l2": 10,
    "max_cat_threshold": 32,
    "max_cat_to_onehot": 4,
    "min_data_per_group": 100,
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
_DETAILS_OF_WHAT_IS_REFUSED = """
    cegb_tradeoff drop_rate eval_at label_gain
    lambdarank_norm lambdarank_position_bias_regularization lambdarank_truncation_level
    linear_lambda max_drop other_rate
    refit_decay_rate skip_drop top_rate uniform_drop xgboost_dart_mode
"""
HARMLESS = frozenset((_HARDWARE_AND_SPEED + _LOGS_AND_FILES + _DETAILS_OF_WHAT_IS_REFUSED).split())

# Each line is a main name and then its aliases.
_ALIASES = """
    bagging_fraction bagging sub_row subsample
    bagging_freq subsample_freq
    bagging_seed bagging_fraction_seed
    bin_construct_sample_cnt subsample_for_bin
    boosting boost boosting_type
    categorical_feature cat_column cat_feature categorical_column categorical_features
    config config_file
    convert_model convert_model_file
    data train train_data data_filename train_data_file
    data_random_seed data_seed
    device_type device
    drop_rate rate_drop
    early_stopping_round early_stopping n_iter_no_change early_stopping_rounds
    enable_bundle bundle is_enable_bundle
    eval_at map_at ndcg_at map_eval_at ndcg_eval_at
    extra_trees extra_tree
    feature_contri fc fp feature_contrib feature_penalty
    feature_fraction sub_feature colsample_bytree
    feature_fraction_bynode colsample_bynode sub_feature_bynode
    forcedsplits_filename fs forced_splits forced_splits_file forced_splits_filename
    group_column group query group_id query_id query_column
    header has_header
    histogram_pool_size hist_pool_size
    ignore_column blacklist ignore_feature
    input_model model_in model_input
    is_enable_sparse sparse is_sparse enable_sparse
    is_provide_training_metric train_metric training_metric is_training_metric
    is_unbalance unbalance unbalanced_sets
    label_column label
    lambda_l1 reg_alpha l1_regularization
    lambda_l2 lambda reg_lambda l2_regularization
    learning_rate eta shrinkage_rate
    linear_tree linear_trees
    local_listen_port port local_port
    machine_list_filename mlist machine_list machine_list_file
    machines nodes workers
    max_bin max_bins
    max_delta_step max_leaf_output max_tree_output
    metric metrics metric_types
    metric_freq output_freq
    min_data_in_leaf min_data min_samples_leaf min_child_samples min_data_per_leaf
    min_gain_to_split min_split_gain
    min_sum_hessian_in_leaf min_hessian min_sum_hessian min_child_weight min_sum_hessian_per_leaf
    monotone_constraints mc monotonic_cst monotone_constraint
    monotone_constraints_method mc_method monotone_constraining_method
    monotone_penalty mc_penalty ms_penalty monotone_splits_penalty
    neg_bagging_fraction neg_bagging neg_sub_row neg_subsample
    num_class num_classes
    num_iterations n_iter nrounds max_iter num_tree num_round num_trees num_rounds n_estimators
    num_iterations num_iteration num_boost_round
    num_leaves max_leaf num_leaf max_leaves max_leaf_nodes
    num_machines num_machine
    num_threads n_jobs nthread nthreads num_thread
    objective app loss application objective_type
    output_model model_out model_output
    output_result name_pred pred_name predict_name predict_result prediction_name
    output_result prediction_result
    pos_bagging_fraction pos_bagging pos_sub_row pos_subsample
    pre_partition is_pre_partition
    predict_contrib contrib is_predict_contrib
    predict_leaf_index leaf_index is_predict_leaf_index
    predict_raw_score raw_score predict_rawscore is_predict_raw_score
    save_binary is_save_binary is_save_binary_file
    seed random_seed random_state
    snapshot_freq save_period
    task task_type
    top_k topk
    tree_learner tree tree_type tree_learner_type
    two_round two_round_loading use_two_round_loading
    valid test test_data valid_data test_data_file valid_data_file valid_filenames
    verbosity verbose
    weight_column weight
"""
MAIN_NAMES = {
    alias: main
    for main, *aliases in map(str.split, _ALIASES.strip().splitlines())
    for alias in aliases
}
