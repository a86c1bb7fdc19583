"""On columns with few values every library has the same bins, so the same options must give the
same trees, and the same predictions must give the same metrics.
"""

import lightgbm
import numpy as np
import pytest
import sklearn.ensemble
import xgboost
from reference.xgboost_models import IS_XGBOOST_3_2
from scipy.special import expit

import fastmargin.compat.lightgbm as our_lightgbm
import fastmargin.compat.sklearn as our_sklearn
import fastmargin.compat.xgboost as our_xgboost

RNG = np.random.default_rng(1)
N = 2000
X = RNG.integers(1, 9, size=(N, 4)).astype(float)
SIGNAL = (X[:, 0] - X[:, 1]) / 3 + np.sin(X[:, 2]) * (X[:, 3] > 4)
NOISY = SIGNAL + RNG.normal(size=N)
TARGETS = {
    "real": NOISY,
    "positive": np.exp(NOISY / 2),
    "share": expit(NOISY),
    "two": (NOISY > 0.8).astype(int),
    "labels": (NOISY[:, None] > [0, 1]).astype(int),
    "three": np.digitize(NOISY, [-0.5, 1]),
}
WEIGHT = RNG.uniform(0.5, 2, N)
THREE = {"objective": "multiclass", "num_class": 3}
SOFTPROB = {"objective": "multi:softprob", "num_class": 3}


@pytest.mark.parametrize(
    ("target", "params"),
    [
        ("real", {}),
        ("real", {"lambda_l1": 20, "lambda_l2": 50, "min_gain_to_split": 30}),
        ("real", {"max_delta_step": 0.5, "min_data_in_leaf": 300, "boost_from_average": False}),
        ("real", {"interaction_constraints": [[0, 2], [3]]}),
        ("real", {"subsample": 0.5}),
        ("real", {"objective": "fair", "fair_c": 2, "boost_from_average": False}),
        ("positive", {"objective": "poisson", "lambda_l2": 50, "min_gain_to_split": 10}),
        ("positive", {"objective": "gamma"}),
        ("positive", {"objective": "tweedie", "tweedie_variance_power": 1.2}),
        ("share", {"objective": "cross_entropy"}),
        ("two", {"objective": "binary", "is_unbalance": True, "lambda_l2": 20}),
        ("two", {"objective": "binary", "scale_pos_weight": 3, "min_child_weight": 100}),
        ("two", {"objective": "multiclass", "num_class": 2, "lambda_l2": 20}),
        ("three", THREE | {"lambda_l2": 20, "max_delta_step": 0.4}),
    ],
    ids=str,
)
def test_lightgbm_options(target, params):
    params = {"num_leaves": 5, "learning_rate": 0.3, "verbose": -1, "n_jobs": 1} | params
    theirs, ours = (
        module.train(params, module.Dataset(X, TARGETS[target], weight=WEIGHT), 3)
        for module in (lightgbm, our_lightgbm)
    )
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=2e-3)
    np.testing.assert_array_equal(ours.feature_importance(), theirs.feature_importance())
    gains = [booster.feature_importance("gain") for booster in (ours, theirs)]
    np.testing.assert_allclose(*gains, rtol=0.01)
    for options in ({"start_iteration": 1, "raw_score": True}, {"num_iteration": 2}):
        np.testing.assert_allclose(
            ours.predict(X, **options), theirs.predict(X, **options), atol=2e-3
        )
    reread = lightgbm.Booster(model_str=ours.model_to_string())
    for options in ({}, {"pred_leaf": True}, {"pred_contrib": True, "start_iteration": 1}):
        expected = reread.predict(X[:50], **options)
        np.testing.assert_allclose(ours.predict(X[:50], **options), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("target", "params"),
    [
        ("real", {}),
        ("real", {"alpha": 20, "lambda": 50, "gamma": 30, "base_score": 2}),
        ("real", {"max_leaves": 3, "grow_policy": "lossguide", "min_child_weight": 400}),
        ("real", {"interaction_constraints": "[[0, 2]]"}),
        ("real", {"objective": "reg:pseudohubererror", "huber_slope": 2, "base_score": 0}),
        ("positive", {"objective": "reg:squaredlogerror", "base_score": 1}),
        ("positive", {"objective": "count:poisson", "lambda": 50, "base_score": 1.5}),
        ("positive", {"objective": "reg:gamma"}),
        ("positive", {"objective": "reg:tweedie", "tweedie_variance_power": 1.2}),
        ("share", {"objective": "reg:logistic"}),
        ("two", {"objective": "binary:logistic", "scale_pos_weight": 3, "base_score": 0.3}),
        ("labels", {"objective": "binary:logistic", "scale_pos_weight": 3, "base_score": 0.3}),
        ("two", {"objective": "binary:logitraw", "base_score": 0.3}),
        ("two", {"objective": "multi:softprob", "num_class": 2}),
        ("three", SOFTPROB | {"lambda": 20, "gamma": 5}),
    ],
    ids=str,
)
def test_xgboost_options(target, params):
    results = []
    for module in (our_xgboost, xgboost):
        matrix = module.DMatrix(X, TARGETS[target], weight=WEIGHT)
        booster = module.train({"max_depth": 2, "nthread": 1} | params, matrix, 3)
        kinds = ("weight", "gain", "total_cover")
        importances = [list(booster.get_score(importance_type=kind).values()) for kind in kinds]
        results.append(
            (booster.predict(matrix), booster.predict(matrix, iteration_range=(1, 2)), importances)
        )
    for ours, theirs in zip(*results, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-3, rtol=2e-3)


@pytest.mark.parametrize(
    ("kind", "target", "params"),
    [
        ("Regressor", "real", {"l2_regularization": 50, "interaction_cst": [[0, 2]]}),
        ("Regressor", "positive", {"loss": "poisson"}),
        ("Regressor", "positive", {"loss": "gamma"}),
        ("Classifier", "two", {"class_weight": "balanced", "l2_regularization": 20}),
        ("Classifier", "three", {"l2_regularization": 20}),
    ],
    ids=str,
)
def test_sklearn_options(kind, target, params):
    params = {
        "max_iter": 3,
        "max_leaf_nodes": 5,
        "early_stopping": True,
        "random_state": 0,
    } | params
    theirs, ours = (
        getattr(module, f"HistGradientBoosting{kind}")(**params).fit(X, TARGETS[target], WEIGHT)
        for module in (sklearn.ensemble, our_sklearn)
    )
    method = "predict" if kind == "Regressor" else "predict_proba"
    np.testing.assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=2e-3)
    np.testing.assert_allclose(ours.train_score_, theirs.train_score_, atol=1e-3)
    np.testing.assert_allclose(ours.validation_score_, theirs.validation_score_, atol=1e-3)


@pytest.mark.parametrize("share", [0.4, 0.7])
def test_a_share_of_columns_is_rounded_as_each_peer_rounds_it(share):
    def most_columns_in_a_tree(module):
        model = module.XGBRegressor(n_estimators=9, colsample_bytree=share).fit(X, NOISY)
        splits = model.get_booster().trees_to_dataframe().query("Feature != 'Leaf'")
        return splits.groupby("Tree")["Feature"].nunique().max()

    assert most_columns_in_a_tree(our_xgboost) == most_columns_in_a_tree(xgboost)


def test_a_custom_objective_applies_the_weights_itself():
    def squared_error(scores, data):
        return (scores - NOISY) * data.get_weight(), data.get_weight()

    params = {"objective": squared_error, "num_leaves": 5, "verbose": -1, "n_jobs": 1}
    theirs, ours = (
        module.train(params, module.Dataset(X, NOISY, weight=WEIGHT), 3).predict(X)
        for module in (lightgbm, our_lightgbm)
    )
    np.testing.assert_allclose(ours, theirs, atol=2e-4)


def test_xgboosts_quantiles_may_cross():
    params = {"objective": "reg:quantileerror", "quantile_alpha": [0.49, 0.51], "nthread": 1}
    # Later releases keep these in order.
    for module in (xgboost, our_xgboost) if IS_XGBOOST_3_2 else (our_xgboost,):
        data = module.DMatrix(X, NOISY)
        assert (np.diff(module.train(params, data, 3).predict(data)) < 0).any()


@pytest.mark.parametrize("metric", ["auc", "average_precision", "r2", "auc_mu", "binary_error"])
def test_lightgbms_metrics_say_which_way_is_better(metric):
    params = {"objective": "binary", "metric": metric, "verbose": -1, "n_jobs": 1}
    params, y = (params | THREE, "three") if metric == "auc_mu" else (params, "two")
    results = []
    for module in (lightgbm, our_lightgbm):
        data = module.Dataset(X, TARGETS[y])
        record = [lambda env: results.extend(env.evaluation_result_list)]
        module.train(params, data, 1, [data], callbacks=record)
    theirs, ours = (result[3] for result in results)
    assert ours == (metric != "binary_error")
    assert ours == theirs or metric == "r2"  # which LightGBM's Python package would minimise


def start_for(params):
    """Scores with ties, from which a negligible learning rate does not move."""
    scores = np.round(SIGNAL, 1)
    return (
        np.column_stack([-scores, X[:, 3] / 9 - 0.03, scores + 0.01])
        if "num_class" in params
        else scores
    )


@pytest.mark.parametrize(
    ("target", "params", "metrics"),
    [
        ("real", {}, "mse,l2_root,mae,r2,mape,huber,fair,quantile"),
        ("positive", {"objective": "gamma"}, "poisson,gamma,gamma_deviance,tweedie"),
        ("two", {"objective": "binary"}, "binary,binary_error,auc,average_precision,l2"),
        ("share", {"objective": "xentropy"}, "xentropy"),
        ("three", THREE, "multi_logloss,multi_error,auc_mu"),
        ("three", THREE | {"multi_error_top_k": 2}, "multi_error"),
    ],
)
def test_lightgbm_metrics(target, params, metrics):
    params = params | {"metric": metrics, "learning_rate": 1e-30, "verbose": -1, "n_jobs": 1}
    scores = []
    for module in (lightgbm, our_lightgbm):
        data = module.Dataset(
            X, TARGETS[target], weight=WEIGHT, init_score=start_for(params) + 1e-3
        )
        scores.append(module.train(params, data, 1, [data]).best_score["training"])
    assert list(scores[1]) == list(scores[0])
    assert scores[1] == pytest.approx(scores[0], rel=1e-5)


@pytest.mark.parametrize(
    ("target", "params", "metrics"),
    [
        ("real", {"quantile_alpha": 0.3}, "rmse mae mape mphe quantile"),
        (
            "positive",
            {"objective": "reg:gamma"},
            "rmsle poisson-nloglik gamma-nloglik gamma-deviance tweedie-nloglik@1.3",
        ),
        ("two", {"objective": "binary:logistic"}, "logloss error error@0.7 auc"),
        ("three", SOFTPROB, "mlogloss merror auc"),
    ],
)
def test_xgboost_metrics(target, params, metrics):
    params = params | {"eval_metric": metrics.split(), "eta": 1e-30, "nthread": 1}
    histories = {}, {}
    for module, history in zip((xgboost, our_xgboost), histories, strict=True):
        data = module.DMatrix(
            X, TARGETS[target], weight=WEIGHT, base_margin=start_for(params) + 1e-3
        )
        module.train(params, data, 1, evals=[(data, "all")], evals_result=history)
    theirs, ours = ({name: curve[0] for name, curve in h["all"].items()} for h in histories)
    assert ours == pytest.approx(theirs, rel=1e-4)
