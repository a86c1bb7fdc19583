"""A release freezes whatever is public, so adding a name is a decision, made here."""

import importlib
from pathlib import Path

import pytest

import fastmargin

PUBLIC = {
    "fastmargin": """
        Dataset DensityClassifier FastForestClassifier FastForestRegressor FastMarginClassifier
        FastMarginClassifierCV FastMarginRanker FastMarginRankerCV FastMarginRegressor
        FastMarginRegressorCV FastMarginSurvival FastTreeClassifier FastTreeRegressor
        HistogramBoostClassifier KernelMarginClassifier LinearMarginClassifier MinimumCostClassifier
        Progress from_lightgbm from_xgboost load losses make_cost_scorer mean_cost show_versions
    """,
    "fastmargin.accel": "FallbackError Report install installed is_installed report uninstall",
    "fastmargin.compat": "",
    "fastmargin.compat.lightgbm": """
        Booster CVBooster Dataset EarlyStopException EvalResult LGBMClassifier LGBMModel LGBMRanker
        LGBMRegressor Sequence callback create_tree_digraph cv early_stopping log_evaluation
        plot_importance plot_metric plot_split_value_histogram plot_tree record_evaluation
        register_logger reset_parameter train
    """,
    "fastmargin.compat.lightgbm.basic": "Booster Dataset LightGBMError Sequence register_logger",
    "fastmargin.compat.lightgbm.callback": """
        CallbackEnv EarlyStopException EvalResult early_stopping log_evaluation record_evaluation
        reset_parameter
    """,
    "fastmargin.compat.lightgbm.engine": "CVBooster cv train",
    "fastmargin.compat.lightgbm.plotting": """
        create_tree_digraph plot_importance plot_metric plot_split_value_histogram plot_tree
    """,
    "fastmargin.compat.lightgbm.sklearn": "LGBMClassifier LGBMModel LGBMRanker LGBMRegressor",
    "fastmargin.compat.skl2onnx": "",
    "fastmargin.compat.sklearn": "HistGradientBoostingClassifier HistGradientBoostingRegressor",
    "fastmargin.compat.xgboost": """
        Booster DMatrix DataIter ExtMemQuantileDMatrix QuantileDMatrix XGBClassifier XGBModel
        XGBRFClassifier XGBRFRegressor XGBRanker XGBRegressor build_info callback config_context cv
        get_config objective plot_importance plot_tree set_config to_graphviz train
    """,
    "fastmargin.compat.xgboost.callback": """
        EarlyStopping EvaluationMonitor LearningRateScheduler TrainingCallback TrainingCheckPoint
    """,
    "fastmargin.compat.xgboost.config": "config_context get_config set_config",
    "fastmargin.compat.xgboost.core": """
        Booster DMatrix DataIter ExtMemQuantileDMatrix QuantileDMatrix XGBoostError build_info
    """,
    "fastmargin.compat.xgboost.objective": "Objective TreeObjective",
    "fastmargin.compat.xgboost.plotting": "plot_importance plot_tree to_graphviz",
    "fastmargin.compat.xgboost.sklearn": """
        XGBClassifier XGBModel XGBRFClassifier XGBRFRegressor XGBRanker XGBRegressor
    """,
    "fastmargin.compat.xgboost.training": "CVPack cv train",
    "fastmargin.dask": (
        "DaskFastMarginClassifier DaskFastMarginRanker DaskFastMarginRegressor "
        "DaskFastMarginSurvival"
    ),
    "fastmargin.losses": """
        Boosting Exponential Hinge Logistic LossAnalysis MarginLoss Savage Squared SquaredHinge
        TabulatedLoss analyze_loss design_loss get_loss
    """,
    "fastmargin.plotting": """
        plot_importances plot_learning_curve plot_links plot_losses plot_margin_distribution
        plot_shape_function plot_validation_curve
    """,
}


def test_every_other_module_is_private():
    package = Path(fastmargin.__file__).parent
    files = (file.relative_to(package.parent).with_suffix("") for file in package.rglob("*.py"))
    modules = {".".join(file.parts).removesuffix(".__init__") for file in files}
    assert {module for module in modules if "._" not in module} == set(PUBLIC)


@pytest.mark.parametrize("name", PUBLIC)
def test_a_module_offers_exactly_these_names(name):
    if name.endswith("skl2onnx"):
        pytest.importorskip("skl2onnx", exc_type=ImportError)  # it lags behind scikit-learn
    module = importlib.import_module(name)
    offered = getattr(module, "__all__", [])
    assert sorted(offered) == PUBLIC[name].split()
    assert [each for each in offered if not hasattr(module, each)] == []
