"""Each objective and metric of the drop-ins gives the same bits on any team and vector path."""

import numpy as np
import pytest
from reference.fits import bits_of
from scipy.special import expit

from fastmargin._kernels.runtime import paths
from fastmargin.compat import lightgbm, xgboost

RNG, N_ROWS = np.random.default_rng(0), 13_000
X, WEIGHT = RNG.normal(size=(N_ROWS, 3)), RNG.uniform(0.5, 2, N_ROWS)
REAL = X[:, 0] + X[:, 1] * X[:, 2] / 2 + RNG.normal(size=N_ROWS)
POSITIVE, SHARE, TWO, THREE = np.exp(REAL / 3), expit(REAL), REAL > 0, np.digitize(REAL, [-1, 1])
GRADES, QUERIES = THREE.copy(), [13] * 1000
TARGETS = np.column_stack([REAL, -REAL])

LIGHTGBM = [
    ("l2", REAL, "l2 rmse r2"),
    *[(name, REAL, name) for name in ("l1", "mape", "huber", "fair", "quantile")],
    *[(name, POSITIVE, f"{name} gamma_deviance") for name in ("poisson", "gamma", "tweedie")],
    ("binary_logloss", TWO, "binary_logloss binary_error auc average_precision"),
    ("cross_entropy", SHARE, "cross_entropy kullback_leibler"),
    ("cross_entropy_lambda", SHARE, "cross_entropy_lambda"),
    ("multiclassova", THREE, "multi_logloss multi_error"),
    *[(name, GRADES, "ndcg map") for name in ("lambdarank", "rank_xendcg")],
    ("multi_logloss", THREE, "multi_logloss multi_error auc_mu"),
]
XGBOOST = [
    ("reg:squarederror", TARGETS, "rmse"),
    ("reg:linear", REAL, "mape"),
    ("reg:squaredlogerror", POSITIVE, "rmsle"),
    ("reg:pseudohubererror", REAL, "mphe"),
    ("reg:absoluteerror", REAL, "mae"),
    ("reg:quantileerror", REAL, "quantile"),
    ("reg:logistic", SHARE, "logloss"),
    ("reg:gamma", POSITIVE, "gamma-deviance gamma-nloglik"),
    ("reg:tweedie", POSITIVE, "tweedie-nloglik@1.3"),
    ("count:poisson", POSITIVE, "poisson-nloglik"),
    ("binary:logistic", TARGETS > 0, "logloss error error@0.7 auc aucpr"),
    ("binary:logitraw", TWO, "logloss auc"),
    ("multi:softprob", THREE, "mlogloss auc aucpr"),
    ("multi:softmax", THREE, "merror"),
    ("binary:hinge", TWO, "ams@0.2"),
    ("reg:expectileerror", REAL, "expectile"),
    ("rank:ndcg", GRADES, "ndcg auc"),
    ("rank:pairwise", GRADES, "ndcg"),
    ("rank:map", TWO, "map pre aucpr"),
    ("survival:cox", np.where(X[:, 2] < 1, POSITIVE, -POSITIVE), "cox-nloglik"),
    ("survival:aft", POSITIVE, "aft-nloglik interval-regression-accuracy"),
]


def in_lightgbm(objective, y, metrics, threads):
    params = {"objective": objective, "metric": metrics, "num_leaves": 5, "num_threads": threads}
    params |= {"num_class": 3} if y is THREE else {}
    params |= {"eval_at": 3} if y is GRADES else {}
    data, history = lightgbm.Dataset(X, y, weight=WEIGHT, group=QUERIES), {}
    booster = lightgbm.train(
        params, data, 2, [data], callbacks=[lightgbm.record_evaluation(history)]
    )
    return bits_of(booster._model), booster.predict(X).tobytes(), history["training"]


def in_xgboost(objective, y, metrics, threads):
    params = {"objective": objective, "eval_metric": metrics, "max_depth": 2, "nthread": threads}
    params |= {"num_class": 3} if y is THREE else {}
    params |= {"quantile_alpha": [0.2, 0.8]} if "quantile" in metrics else {}
    params |= {"expectile_alpha": [0.2, 0.8]} if "expectile" in metrics else {}
    data, history = xgboost.DMatrix(X, y, weight=WEIGHT), {}
    if objective.startswith("rank:"):
        data.set_info(group=QUERIES, weight=WEIGHT[: len(QUERIES)])
    if objective == "survival:aft":
        data.set_info(label_lower_bound=y, label_upper_bound=y * np.resize([1, 2, np.inf], N_ROWS))
    options = {"evals": [(data, "training")], "evals_result": history, "verbose_eval": False}
    booster = xgboost.train(params, data, 2, **options)
    return bits_of(booster._model), booster.predict(data).tobytes(), history["training"]


@pytest.mark.parametrize(
    ("fit", "objective", "y", "metrics"),
    [
        pytest.param(fit, *case, id=case[0])
        for fit, cases in [(in_lightgbm, LIGHTGBM), (in_xgboost, XGBOOST)]
        for case in cases
    ],
)
def test_any_team_and_path(fit, objective, y, metrics, any_thread_count):
    with paths.use("baseline"):
        expected = fit(objective, y, metrics.split(), 1)
    curves = list(expected[2].values())
    assert np.shape(curves) == (len(metrics.split()), 2) and np.isfinite(curves).all()
    for path in paths.AVAILABLE:
        with paths.use(path):
            for threads in (2, 3):
                assert fit(objective, y, metrics.split(), threads) == expected


@pytest.mark.parametrize(("cases", "peer"), [(LIGHTGBM, lightgbm), (XGBOOST, xgboost)])
def test_every_objective_and_metric_has_a_case(cases, peer):
    assert {objective for objective, _, _ in cases} == peer._objectives.OBJECTIVES.keys()
    metrics = {
        name.rstrip("0123456789.") if "@" in name else name
        for *_, names in cases
        for name in names.split()
    }
    of_ranking = ("ndcg", "map", "pre") if peer is xgboost else peer._metrics._RANKING_METRICS
    assert metrics == {*peer._metrics._METRICS, *of_ranking}
