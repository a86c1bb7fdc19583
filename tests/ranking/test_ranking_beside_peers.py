"""A peer grows the same trees from our derivatives as from its own, and measures as we do."""

import numpy as np
import pytest
from reference.ranking import derivatives_of, measured, random_queries, targets_of

from fastmargin._objectives.ranking import metrics
from fastmargin._objectives.ranking.objectives import LambdaRank
from fastmargin._objectives.ranking.position_bias import AdditiveBias, ClickPropensities
from fastmargin.losses import Logistic

lightgbm = pytest.importorskip("lightgbm", minversion="4.1")
xgboost = pytest.importorskip("xgboost", minversion="3.1")

SIZES = [1, 2, 3, *range(20, 40), 90]
RNG = np.random.default_rng(0)
X = RNG.normal(size=(sum(SIZES), 3))
QUERY_WEIGHTS = RNG.uniform(0.2, 1, len(SIZES)).astype(np.float32).astype(float)
WEIGHTS = np.repeat(QUERY_WEIGHTS, SIZES)
GROUPS, GRADES, SCORES = random_queries(0, SIZES, shuffled=False)
SCORES = (SCORES * 256).round() / 256  # which float32 holds
CLICKS = 1.0 * (GRADES > 2)
LIGHTGBM = {"verbose": -1, "num_threads": 1, "num_leaves": 4}
XGBOOST = {"nthread": 1, "max_depth": 2, "base_score": 0, "min_child_weight": 0}


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ({}, {}),
        ({"sigmoid": 2.5}, {"loss": Logistic(0.4), "loss_scale": 2.5}),
        ({"lambdarank_norm": False}, {"by_score_gap": False, "normalize": False}),
        ({"lambdarank_truncation_level": 3}, {"truncation": 3}),
        ({"label_gain": [1, 2, 2, 5, 9]}, {"gains": (1, 2, 2, 5, 9)}),
        (
            {"lambdarank_position_bias_regularization": 0.01},
            {"position_bias": AdditiveBias(0.1, 0.01)},
        ),
    ],
)
def test_lightgbm_lambdas(theirs, ours):
    positions = np.arange(len(X), dtype=np.int32) % 6 if "position_bias" in ours else None
    weight = np.random.default_rng(1).uniform(0.5, 3, len(X))
    targets = targets_of(GROUPS, GRADES, weight, positions)

    def predictions(objective):
        data = lightgbm.Dataset(X, GRADES, group=SIZES, weight=weight, position=positions)
        return lightgbm.train(LIGHTGBM | theirs | {"objective": objective}, data, 4).predict(X)

    found = predictions(lambda scores, _: derivatives_of(LambdaRank(**ours), targets, scores).T)
    np.testing.assert_allclose(found, predictions("lambdarank"), atol=2e-5)


@pytest.mark.parametrize("swap", ["ndcg", "map", "pairs"])
@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ({}, {}),
        ({"lambdarank_num_pair_per_sample": 4}, {"truncation": 4}),
        ({"lambdarank_normalization": False}, {"normalize": False}),
        ({"lambdarank_score_normalization": False}, {"by_score_gap": False}),
        ({"ndcg_exp_gain": False}, {"gains": "linear"}),
        (
            {"lambdarank_unbiased": True, "lambdarank_bias_norm": 2},
            {"position_bias": ClickPropensities(2)},
        ),
    ],
)
def test_xgboost_lambdas(swap, theirs, ours):
    grades = CLICKS if swap == "map" else GRADES
    shared = {"swap": swap, "truncation": 32, "hessian_factor": 2.0, "unit_mean_weight": True}
    objective, targets = LambdaRank(**shared | ours), targets_of(GROUPS, grades, WEIGHTS)
    data = xgboost.DMatrix(X, grades, group=SIZES, weight=QUERY_WEIGHTS, nthread=1)
    name = {"objective": f"rank:{swap.replace('pairs', 'pairwise')}"}
    expected = xgboost.train(XGBOOST | theirs | name, data, 4).predict(data)
    found = xgboost.train(
        XGBOOST, data, 4, obj=lambda scores, _: derivatives_of(objective, targets, scores).T
    )
    np.testing.assert_allclose(found.predict(data), expected, atol=1e-5)


@pytest.mark.parametrize("weight", [None, WEIGHTS])
def test_lightgbm_metrics(weight):
    data = lightgbm.Dataset(X, GRADES, group=SIZES, weight=weight, init_score=SCORES)
    asked = {"objective": "lambdarank", "metric": ["ndcg", "map"], "eval_at": [1, 25]}
    expected = [each[2] for each in lightgbm.Booster(LIGHTGBM | asked, data).eval_train()]
    measures = [metrics.ndcg(k, weighs_empty=False) for k in (1, 25)]
    measures += [metrics.average_precision(k, relevant_above=0.5) for k in (1, 25)]
    targets = targets_of(GROUPS, GRADES, weight)
    assert [measured(each, targets, SCORES) for each in measures] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "measure", "grades"),
    [
        ("ndcg@5", metrics.ndcg(5, weighs_empty=False), GRADES),
        ("ndcg@32-", metrics.ndcg(32, empty=0, weighs_empty=False), GRADES),
        ("map@5", metrics.average_precision(5), CLICKS),
        ("map@30-", metrics.average_precision(30, empty=0), CLICKS),
        ("pre@25", metrics.precision(25), CLICKS),
        ("auc", metrics.query_auc("roc"), GRADES),
        ("aucpr", metrics.query_auc("interpolated_precision"), CLICKS),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_xgboost_metrics(name, measure, grades):
    data = xgboost.DMatrix(X, grades, group=SIZES, weight=QUERY_WEIGHTS, base_margin=SCORES)
    booster = xgboost.Booster(XGBOOST | {"objective": "rank:ndcg", "eval_metric": name}, [data])
    expected = float(booster.eval(data).rpartition(":")[2])
    assert measured(measure, targets_of(GROUPS, grades, WEIGHTS), SCORES) == pytest.approx(expected)
