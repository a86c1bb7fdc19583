"""The XGBoost drop-in beside XGBoost, on random parameters and awkward data."""

import numpy as np
import pytest
from reference.awkward import Draw, assert_close, check_draws, outcome
from reference.xgboost_models import IS_XGBOOST_3_2

import fastmargin.compat.xgboost as ours

theirs = pytest.importorskip("xgboost")

SINCE_CHANGED = "reg:absoluteerror", "reg:quantileerror"
QUIET = {"verbosity": 0, "nthread": 1}
OBJECTIVES = {
    **{f"reg:{name}error": "real" for name in ("squared", "pseudohuber", "absolute", "quantile")},
    "reg:squaredlogerror": "counts",
    "count:poisson": "counts",
    "reg:tweedie": "counts",
    "reg:gamma": "positive",
    "reg:logistic": "shares",
    "binary:logitraw": "shares",
    "binary:logistic": "binary",
    "binary:hinge": "binary",
    "multi:softprob": "classes",
    "multi:softmax": "classes",
}
FOR_ONE_TARGET = "reg:quantileerror", "multi:softprob", "multi:softmax"
METRICS = """
    rmse rmsle mae mape mphe quantile logloss error error@0.50 error@.7 auc aucpr poisson-nloglik
    gamma-nloglik gamma-deviance tweedie-nloglik@1.30 mlogloss merror
""".split()  # noqa: SIM905


def loss_parameters(draw, objective):
    """And the number of outputs for one target."""
    params = {**QUIET, "objective": objective, "quantile_alpha": [0.25]}
    params |= draw.some_of(huber_slope=[0.3, 4, -2], tweedie_variance_power=[1, 1.1, 1.9, 2])
    if params.get("tweedie_variance_power") == 2:
        params["eval_metric"] = "rmse"
    if objective == "reg:quantileerror":
        params["quantile_alpha"] = draw.one_of([0.5], [0.371], [0.875, 0.125], [0, 1, 0.25, 0.25])
        return params, len(params["quantile_alpha"])
    if objective.startswith("multi:"):
        params["num_class"] = draw.one_of(2, 3, 4)
    return params, params.get("num_class", 1)


def first_trees(xgb, params, X, y, n_rounds=1, **rows):
    booster = xgb.train(params, xgb.DMatrix(X, y, **rows), n_rounds)
    return booster.predict(xgb.DMatrix(X), output_margin=True)


@pytest.mark.skipif(not IS_XGBOOST_3_2, reason="XGBoost has since changed its starts and leaves.")
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_first_trees(objective):
    def check(draw):
        params, n_outputs = loss_parameters(draw, objective)
        params |= draw.some_of(
            eta=[1, 0.03, 0],
            reg_lambda=[0, 30],
            gamma=[0.31, 1e30],
            min_child_weight=[0, 3.3, 1e9],
            scale_pos_weight=[0.2, 7],
            base_score=[0.3],
            **draw.one_of({"reg_alpha": [0.3]}, {"max_delta_step": [0.21, 0]}),
        )
        if objective == "count:poisson":  # whose steps are always capped, unless this is 0
            params |= {"max_delta_step": 0} if "reg_alpha" in params else {}
        X, kind = draw.column(), OBJECTIVES[objective]
        y = draw.labels(kind, X, n_outputs)
        if objective not in FOR_ONE_TARGET and draw.one_of(False, True):
            y, n_outputs = np.column_stack([y, draw.labels(kind, X)]), 2
        margin = draw.scores(n_outputs, -0.5 if "log" in objective else -3)
        rows = {"weight": draw.weights(), "base_margin": draw.one_of(None, None, margin)}
        expected = first_trees(theirs, params, X, y, **rows)
        assert_close(first_trees(ours, params, X, y, **rows), expected, (draw, params))

    check_draws(objective, 40, check)


def figures(xgb, params, X, watched):
    """Nothing is learned, so the metrics see the margins."""
    rows, history = xgb.DMatrix(X, np.ones(len(X))), {}
    evals = [(xgb.DMatrix(X, **watched), "watched")]
    xgb.train(params | {"eta": 0}, rows, 1, evals=evals, evals_result=history, verbose_eval=False)
    return history["watched"]


@pytest.mark.filterwarnings("ignore:.*only positive or negative")
@pytest.mark.parametrize("metric", METRICS)
def test_metrics_on_the_same_scores(metric):
    if not IS_XGBOOST_3_2 and metric == "quantile":
        pytest.skip("XGBoost has since come to refuse unsorted quantiles.")

    def check(draw):
        objectives = ["reg:squarederror", "count:poisson", "binary:logistic", "binary:logitraw"]
        kinds = ["real", "positive", "counts", "binary", "shares"]
        if metric.startswith(("auc", "logloss")):
            kinds = ["binary", "shares"]
        if metric in ("mlogloss", "merror") or (metric.startswith("auc") and draw.seed % 2):
            objectives, kinds = ["multi:softprob", "multi:softmax"], ["classes"]
        elif metric == "quantile":
            objectives.append("reg:quantileerror")
        params, n_outputs = loss_parameters(draw, draw.one_of(*objectives))
        params["eval_metric"], X = metric, draw.column()
        watched = {
            "label": draw.labels(draw.one_of(*kinds), X, n_outputs),
            "weight": draw.weights(),
            "base_margin": draw.scores(n_outputs, *draw.one_of((-3, 3), (0, 1))),
        }
        if n_outputs > 1:  # whole rows tie, since rounding separates any other equal probabilities
            watched["base_margin"] = draw.rng.normal(size=(9, n_outputs))[np.arange(len(X)) % 9]
        found, expected = (figures(xgb, params, X, watched) for xgb in (ours, theirs))
        assert list(found) == list(expected)
        assert_close([*found.values()], [*expected.values()], (draw, params), 1e-4)

    check_draws(metric, 20, check)


EDGES = {
    "eta": [0, -1, 5, "0.5", ".5", "fast"],
    "max_depth": [-1, 0, 1, 2.0],
    "max_leaves": [-1, 0, 1, 2],
    "max_bin": [1, 2],
    "gamma": [-1, 1e30],
    "min_child_weight": [-1, 0, 1e30],
    "alpha": [-1, 1e30],
    "lambda": [-1, 0, 1e30],
    "max_delta_step": [-1, 0, 50],
    "subsample": [-1, 0, 1.1],
    "colsample_bytree": [-1, 0, 1.1],
    "colsample_bylevel": [-1, 0, 1.1],
    "colsample_bynode": [-1, 0, 1.1],
    "scale_pos_weight": [-1, 0],
    "base_score": [1, 1.5, "0.3", "[0.3]", [0.1, 0.2, 0.3], "high"],
    "num_class": [-1, 0, 1, 3],
    "grow_policy": ["lossguide", "wild"],
}
OWN_EDGES = {
    "reg:pseudohubererror": {"huber_slope": [0, -1]},
    "reg:tweedie": {"tweedie_variance_power": [0.9, 1, 2, 2.1]},
    "reg:quantileerror": {"quantile_alpha": [None, [], 0, 1, 1.1, -0.1, "[0.75, 0.25]"]},
}


def assert_same_outcome(params, y, n_rounds=1):
    if not IS_XGBOOST_3_2 and params.get("objective") in SINCE_CHANGED:
        pytest.skip("XGBoost has since changed this objective.")
    problem = {**QUIET, **params}, np.arange(40.0)[:, None] % 2, np.resize(y, 40), n_rounds
    expected = outcome(lambda: first_trees(theirs, *problem), ValueError)
    found = outcome(lambda: first_trees(ours, *problem), ValueError)
    assert (found is None) == (expected is None), (params, y)
    if found is not None and np.isfinite(expected).all():
        assert_close(found, expected, (params, y))


@pytest.mark.parametrize("objective", [*OWN_EDGES, "reg:squarederror", "binary:logistic"])
def test_the_same_parameters_are_refused(objective):
    for name, values in OWN_EDGES.get(objective, EDGES).items():
        for value in values:
            if not IS_XGBOOST_3_2 and (name, value) == ("base_score", 1):
                continue  # XGBoost has since changed its step from a certain start
            assert_same_outcome({"objective": objective, name: value}, [0, 1, 0, 1, 1])
    assert_same_outcome({"objective": objective, "quantile_alpha": 0.5}, [0, 1], n_rounds=0)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_the_same_labels_are_refused(objective):
    params, _ = loss_parameters(Draw(objective, 0), objective)
    for y in ([0, 0], [0, 1], [-1, 1], [0.5, 1], [1, 2.5], [1, 4], [-0.5, 1], [np.nan, 1]):
        assert_same_outcome(params, y)


@pytest.mark.parametrize(
    "pair",
    [
        ("eta", "learning_rate"),
        ("alpha", "reg_alpha"),
        ("lambda", "reg_lambda"),
        ("gamma", "min_split_loss"),
    ],
)
def test_the_same_alias_is_obeyed(pair):
    for names in (pair, pair[::-1]):
        assert_same_outcome(dict(zip(names, (0.1, 20), strict=True)), [0, 1])


def test_native_estimators_do_not_reorder_quantiles():
    X = np.arange(40.0)[:, None]
    model = ours.XGBRegressor(objective="reg:quantileerror", quantile_alpha=[0.9, 0.1])
    with pytest.raises(ValueError, match="falling quantiles"):
        model.fit(X, X[:, 0]).to_fastmargin()


def test_num_class_alone_means_classes():
    assert_same_outcome({"num_class": 3}, [0, 1, 2, 1])


def test_gains_below_a_millionth_make_no_split():
    X = np.arange(40.0)[:, None] % 2
    for unit in (1e-4, 1e-3):
        found, expected = (first_trees(xgb, QUIET, X, unit * X) / unit for xgb in (ours, theirs))
        assert_close(found, expected, unit)
