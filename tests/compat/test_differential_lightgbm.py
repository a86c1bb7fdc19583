"""The LightGBM drop-in beside LightGBM, on random parameters and awkward data."""

import re

import numpy as np
import pytest
from reference.awkward import Draw, assert_close, check_draws, outcome

import fastmargin.compat.lightgbm as ours

theirs = pytest.importorskip("lightgbm")

QUIET = {"verbose": -1, "num_threads": 1, "feature_pre_filter": False}
OBJECTIVES = {
    **dict.fromkeys(["regression", "rmse", "l1", "huber", "fair", "quantile", "mape"], "real"),
    "poisson": "counts",
    "tweedie": "counts",
    "gamma": "positive",
    "binary": "binary",
    "cross_entropy": "shares",
    "cross_entropy_lambda": "shares",
    "multiclass": "classes",
    "multiclassova": "classes",
}
OF_CLASSES = ["multi_logloss", "multi_error", "auc_mu"]
METRICS = """
    l2 rmse l1 r2 mape huber fair quantile poisson gamma gamma_deviance tweedie binary_logloss
    binary_error cross_entropy auc average_precision cross_entropy_lambda kldiv
""".split()  # noqa: SIM905


def loss_parameters(draw, objective):
    params = draw.some_of(
        alpha=[0.25, 0.5, 0.1, 0.37],
        fair_c=[0.3, 40],
        poisson_max_delta_step=[0.1, 2],
        tweedie_variance_power=[1.1, 1.9],
        multi_error_top_k=[2],
        sigmoid=[0.3, 2],
    )
    n_classes = draw.one_of(2, 3, 4) if objective.startswith("multiclass") else 1
    if draw.one_of(True, False) and objective in ("regression", "l1", "fair", "quantile", "mape"):
        params["reg_sqrt"] = True
    return {**QUIET, **params, "objective": objective, "num_class": n_classes}


def one_round(lgb, params, X, y, **rows):
    return lgb.train(params, lgb.Dataset(X, y, **rows), 1)


def first_trees(lgb, params, X, y, **rows):
    return one_round(lgb, params, X, y, **rows).predict(X, raw_score=True)


def least_gain(booster):
    lines = re.findall("^split_gain=(.*)", booster.model_to_string(), re.MULTILINE)
    return min(map(float, " ".join(lines).split()), default=np.inf)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_first_trees(objective):
    def check(draw):
        params = loss_parameters(draw, objective) | draw.some_of(
            learning_rate=[1, 0.03],
            lambda_l1=[0.3],
            lambda_l2=[0.5, 30],
            max_delta_step=[0.21, -1],
            min_gain_to_split=[0.31, np.inf],
            min_sum_hessian_in_leaf=[3.3, 1e9],
            boost_from_average=[False],
            **draw.one_of({"is_unbalance": [True]}, {"scale_pos_weight": [0.2, 7]}),
        )
        params["min_data_in_leaf"], X, n_classes = 0, draw.column(), params["num_class"]
        y = draw.labels(OBJECTIVES[objective], X, n_classes)
        rows = {"weight": draw.weights(), "init_score": draw.one_of(None, draw.scores(n_classes))}
        if objective == "mape" and rows["weight"] is not None:
            # LightGBM's histograms give every row the weight of the first.
            rows["weight"][:] = draw.one_of(0.25, 3)
        if objective == "cross_entropy_lambda" and rows["weight"] is not None:
            rows["weight"] = rows["weight"].clip(0.125, 2)
        boosters = [one_round(lgb, params, X, y, **rows) for lgb in (ours, theirs)]
        if min(map(least_gain, boosters)) < 1e-3:  # rounding alone may have made that split
            return False
        return assert_close(*(each.predict(X, raw_score=True) for each in boosters), (draw, params))

    assert check_draws(objective, 50, check) > 0.7


def test_a_start_that_rounds_to_a_label_ties_with_it():
    X, y = np.arange(11.0)[:, None] // 3, np.r_[1:10, 20, 10.0]
    params = {**QUIET, "objective": "quantile", "alpha": 0.9, "min_data_in_leaf": 0}
    params |= {"min_data_in_bin": 1, "num_leaves": 2}
    gains = [least_gain(one_round(lgb, params, X, y)) for lgb in (ours, theirs)]
    assert_close(*gains, "gain")


def figures(lgb, params, train, watched):
    """Nothing can split, so the metrics see the initial scores."""
    rows = lgb.Dataset(**train)
    booster = lgb.train(params, rows, 1, valid_sets=[lgb.Dataset(**watched, reference=rows)])
    return dict(booster.best_score["valid_0"])


@pytest.mark.parametrize("metric", METRICS + OF_CLASSES)
def test_metrics_on_the_same_scores(metric):
    def check(draw):
        usual = "regression", "poisson", "binary", "cross_entropy", "cross_entropy_lambda"
        objective = draw.one_of(
            *(("multiclass", "multiclassova") if metric in OF_CLASSES else usual)
        )
        params = loss_parameters(draw, objective) | {"metric": metric, "min_data_in_leaf": 999}
        X, n_classes = draw.column(), params["num_class"]
        if metric == "auc_mu" and draw.one_of(True, False):
            costs = draw.rng.integers(1, 5, (n_classes, n_classes)) * (1 - np.eye(n_classes))
            params["auc_mu_weights"] = costs.ravel().tolist()
        train = {"data": X, "label": np.ones(len(X)), "init_score": draw.scores(n_classes)}
        kind = draw.one_of("real", "positive", "counts", "binary", "shares")
        watched = {
            "data": X,
            "label": draw.labels("classes" if n_classes > 1 else kind, X, n_classes),
            "weight": draw.weights(),
            "init_score": draw.scores(n_classes, *draw.one_of((-3, 3), (0, 1), (-60, 60))),
        }
        scores = watched["init_score"]
        scores[(scores > 24) & (scores < 40)] *= 2  # there, 1 − p hangs on the last bit of p
        problem, context = (params, train, watched), (draw, params)
        expected = outcome(lambda: figures(theirs, *problem), theirs.basic.LightGBMError)
        found = outcome(lambda: figures(ours, *problem), ValueError)
        assert (found and list(found)) == (expected and list(expected)), context
        return bool(expected) and assert_close([*found.values()], [*expected.values()], context)

    assert check_draws(metric, 20, check) > 0.1


EDGES = {
    "learning_rate": [0, -1, 1e-9, 5, "0.5", ".5", "fast"],
    "num_iterations": [0, -1, 2, 2.5],
    "num_leaves": [1, 2, 131_072, 131_073, 3.0],
    "max_depth": [-5, 0, 1, 2.0],
    "min_data_in_leaf": [-1, 0, 10**6],
    "min_sum_hessian_in_leaf": [-1, 0, np.inf],
    "lambda_l1": [-1, 0, np.inf],
    "lambda_l2": [-1, 0, np.inf],
    "min_gain_to_split": [-1, np.inf],
    "max_delta_step": [-1, np.inf],
    "bagging_fraction": [0, 1, 1.1],
    "bagging_freq": [-1, 0],
    "feature_fraction": [0, 1e-9, 1.1],
    "feature_fraction_bynode": [0, 1e-9, 1.1],
    "max_bin": [1, 2],
    "scale_pos_weight": [0, -1, 1e-9],
    "is_unbalance": ["+", "-", "TRUE", "perhaps"],
    "alpha": [0, 1, 2],
    "fair_c": [0, 1e-9],
    "tweedie_variance_power": [0.9, 1, 2],
    "multi_error_top_k": [0, 9],
    "early_stopping_min_delta": [-1, 0],
    "num_class": [0, 1, 2, 5],
    "boosting": ["GBDT", "gbrt", "nothing", "dart", "goss", "rf"],
    "data_sample_strategy": ["GOSS", "nothing"],
    "drop_rate": [-0.1, 0, 1, 1.1],
    "skip_drop": [-0.1, 0, 1, 1.1],
    "max_drop": [-1, 0],
    "top_rate": [-0.1, 0, 1, 1.1],
    "pos_bagging_fraction": [0, 1, 1.1],
    "sigmoid": [0, -1, 1e-3],
    "path_smooth": [-1, 0],
    "linear_lambda": [-1, 0],
    "monotone_penalty": [-1, 0],
    "cat_smooth": [-1, 0],
    "cat_l2": [-1, 0],
    "min_data_per_group": [0, 1],
    "max_cat_threshold": [0, 1],
    "max_cat_to_onehot": [0, 1],
    "min_data_in_bin": [0, 1],
    "max_bin_by_feature": [[1], [2], "3", [2, 2]],
    "lambdarank_truncation_level": [0, 1],
}


@pytest.mark.parametrize("name", EDGES)
def test_the_same_parameters_are_refused(name):
    draw = Draw(name, 0)
    X = draw.column()
    for value in EDGES[name]:
        for objective in ("huber", "quantile", "binary", "multiclass"):
            params = loss_parameters(draw, objective) | {name: value}
            problem = params, X, draw.labels("binary", X)
            errors = theirs.basic.LightGBMError, ValueError, TypeError
            expected = outcome(lambda p=problem: first_trees(theirs, *p), errors)
            found = outcome(lambda p=problem: first_trees(ours, *p), ValueError)
            assert (found is None) == (expected is None), params


# LightGBM starts from minus infinity on the first, and reads the others as none of the classes.
OURS_ALONE = {"cross_entropy_lambda": [[0, 0]], "multiclassova": [[-1, 1], [1, 3], [-0.5, 1]]}


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_the_same_labels_are_refused(objective):
    X = np.arange(40.0)[:, None] % 2
    for labels in ([0, 0], [0, 1], [-1, 1], [0.5, 1], [1, 2.5], [1, 3], [-0.5, 1]):
        if labels in OURS_ALONE.get(objective, ()):
            continue
        for metric in ("", "None"):
            n_classes = 3 if objective.startswith("multiclass") else 1
            params = {**QUIET, "objective": objective, "num_class": n_classes, "metric": metric}
            problem = params | {"min_data_in_leaf": 5}, X, np.resize(labels, 40)
            errors = theirs.basic.LightGBMError
            expected = outcome(lambda p=problem: first_trees(theirs, *p), errors)
            found = outcome(lambda p=problem: first_trees(ours, *p), ValueError)
            assert (found is None) == (expected is None), (labels, metric)
            if found is not None:
                assert_close(found, expected, labels)


@pytest.mark.parametrize("objective", ["regression", "poisson", "multiclass"])
def test_rounds_without_a_split_are_reported_but_not_kept(objective):
    X = np.arange(200.0)[:, None] % 4
    y = np.where(np.arange(200) % 7, X[:, 0] > 1, 2)
    params = {**QUIET, "objective": objective, "learning_rate": 0.5, "min_gain_to_split": 3}
    params |= {"num_class": 4} if objective == "multiclass" else {}
    results = []
    for lgb in (ours, theirs):
        rows, history = lgb.Dataset(X, y), {}
        booster = lgb.train(params, rows, 12, [rows], callbacks=[lgb.record_evaluation(history)])
        more = lgb.train(params, lgb.Dataset(X, y), 3, init_model=booster)
        (curve,) = history["training"].values()
        results.append([booster.current_iteration(), more.num_trees(), *curve])
    assert results[0][0] < 12
    assert_close(*results, objective, 1e-6)
