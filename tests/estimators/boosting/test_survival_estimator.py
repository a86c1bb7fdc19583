"""FastMarginSurvival as its users see it."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import survival as reference
from sklearn.model_selection import cross_val_score

from fastmargin import FastMarginSurvival, from_lightgbm, from_xgboost, load

RNG, N_ROWS = np.random.default_rng(0), 1500
DOSE, WARD, IS_KNOWN = (
    RNG.normal(size=N_ROWS),
    RNG.integers(6, size=N_ROWS),
    RNG.random(N_ROWS) < 0.8,
)
X = pd.DataFrame(
    {
        "dose": DOSE.astype(np.float32),
        "age": np.where(IS_KNOWN, RNG.random(N_ROWS), np.nan).astype(np.float32),
        "ward": pd.Categorical.from_codes(WARD, list("abcdef")),
    }
)
LOG_LIFE = DOSE / 2 + WARD % 2 + IS_KNOWN
LIFE, END = np.exp(LOG_LIFE) * RNG.exponential(size=N_ROWS), RNG.exponential(15, N_ROWS)
EVENT, TIME = LIFE <= END, np.minimum(LIFE, END)
UPPER = np.where(EVENT, TIME, np.inf)
Y = pd.DataFrame({"event": EVENT, "time": TIME})
LOSSES = [{}, *({"loss": "aft", "distribution": name} for name in reference.DISTRIBUTIONS)]
each_loss = pytest.mark.parametrize("params", LOSSES, ids=str)


def survival(**params):
    return FastMarginSurvival(**{"n_estimators": 40, "max_leaf_nodes": 4} | params)


def agreement(model):
    sign = -1 if model.loss == "cox" else 1
    return np.corrcoef(sign * model.decision_function(X), LOG_LIFE)[0, 1]


@each_loss
@pytest.mark.parametrize(
    "kind", [{}, {"boosting": "dart"}, {"sampling": "goss", "subsample": 0.6}], ids=str
)
@pytest.mark.usefixtures("any_thread_count")
def test_it_learns_the_same_on_any_threads(params, kind):
    one, three = (survival(n_jobs=n_jobs, **params, **kind).fit(X, Y) for n_jobs in (1, 3))
    assert agreement(one) > 0.93  # which needs all three columns
    assert_array_equal(one.predict(X), three.predict(X))


def test_intervals_alone_give_the_true_times():
    visits = np.array([0, 1, 3, 10, np.inf])
    after = np.searchsorted(visits, LIFE)
    model = survival(loss="aft", distribution="extreme", n_estimators=80)
    model.fit(X, {"lower": visits[after - 1], "upper": visits[after]})
    assert np.abs(np.log(model.predict(X)) - LOG_LIFE).mean() < 0.25


@pytest.mark.parametrize(
    "y",
    [
        np.rec.fromarrays([EVENT, TIME], names="dead,days"),
        {"time": TIME, "event": 1 * EVENT},
        pl.DataFrame({"days": TIME, "dead": EVENT}),
        pd.DataFrame({"upper": UPPER, "lower": TIME}),
        list(zip(EVENT.tolist(), TIME.tolist(), strict=True)),
        np.c_[TIME, UPPER],
    ],
)
def test_every_form_of_y_means_the_same(y):
    assert_array_equal(survival().fit(X, y).predict(X), survival().fit(X, Y).predict(X))


@each_loss
def test_score_is_the_concordance(params):
    model, weight = survival(**params).fit(X, Y), 1.0 * WARD
    risks = model.decision_function(X) * (-1 if params else 1)
    expected = reference.concordance(TIME, UPPER, weight, risks)
    assert model.score(X, Y, weight) == pytest.approx(expected)
    assert cross_val_score(model, X, Y, cv=2).min() > 0.68


@each_loss
def test_weights_choose_between_rows_that_disagree(params):
    is_wrong = np.arange(N_ROWS) % 3 > 0
    y = Y.assign(time=np.where(is_wrong, 1 / TIME, TIME))
    model = survival(l2_regularization=1.0, **params)
    assert agreement(model.fit(X, y, np.where(is_wrong, 1e-4, 1))) > 0.8
    assert agreement(model.fit(X, y)) < 0.5


@each_loss
def test_early_stopping(params):
    model = survival(n_estimators=1000, metric=["concordance", "loss"], **params)
    model.fit(X[:1000], Y[:1000], X_val=X[1000:], y_val=Y[1000:])
    curve = model.history_["validation"]["concordance"]
    assert model.score(X[1000:], Y[1000:]) == pytest.approx(max(curve))
    assert 10 < survival(n_estimators=1000, early_stopping=True, **params).fit(X, Y).n_iter_ < 500


@each_loss
def test_a_saved_model_predicts_explains_and_goes_on(params, tmp_path):
    model = survival(n_estimators=15, warm_start=True, **params).fit(X, Y)
    model.save(tmp_path / "model")
    for copy in load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(copy.predict(X), model.predict(X))
    assert_allclose(np.exp(copy.contributions(X).sum(axis=1)), model.predict(X))
    copy.set_params(n_estimators=40).fit(X, Y)
    assert_allclose(copy.predict(X), survival(**params).fit(X, Y).predict(X), rtol=1e-6)
    assert_allclose(copy.refit_leaves(X, Y, decay=0).predict(X), copy.predict(X), rtol=1e-3)


@each_loss
def test_the_peers_read_it(params):
    model = survival(**params).fit(X, Y)
    theirs = pytest.importorskip("xgboost").Booster(model_file=model.to_xgboost())
    objective = json.loads(theirs.save_config())["learner"]["objective"]
    assert objective["name"] == f"survival:{model.loss}"
    if params:
        assert objective["aft_loss_param"]["aft_loss_distribution"] == model.distribution
    text = model.to_lightgbm()
    for found in (
        theirs.inplace_predict(X),
        pytest.importorskip("lightgbm").Booster(model_str=text).predict(X),
        from_xgboost(theirs).predict(X),
        from_lightgbm(text).predict(X),
    ):
        assert_allclose(found, model.predict(X), rtol=1e-5)


@pytest.mark.parametrize("objective", ["survival:cox", "survival:aft"])
def test_it_reads_xgboost(objective):
    xgboost = pytest.importorskip("xgboost")
    bounds = {"label_lower_bound": TIME, "label_upper_bound": UPPER}
    data = xgboost.DMatrix(X, np.where(EVENT, TIME, -TIME), enable_categorical=True, **bounds)
    theirs = xgboost.train({"objective": objective, "nthread": 1}, data, 5)
    assert_allclose(from_xgboost(theirs).predict(X), theirs.predict(data), rtol=1e-5)


@pytest.mark.parametrize(
    ("loss", "y", "message"),
    [
        ("cox", TIME, "needs two columns"),
        ("cox", Y[:5], "y has 5 rows"),
        ("cox", np.c_[TIME, EVENT], "a bound or a status code"),
        ("cox", {"a": TIME, "b": UPPER}, "do not say what they hold"),
        ("cox", Y.assign(event=WARD), "is true or false"),
        ("cox", Y.assign(time=-TIME), "negative time"),
        ("cox", Y.assign(time=np.nan), "NaN"),
        ("cox", Y.assign(event=False), "needs an event"),
        ("cox", np.c_[TIME, TIME + 1], "use accelerated failure time"),
        ("aft", np.c_[TIME + 1, TIME], "lower bound above its upper bound: row 0"),
        ("aft", Y.assign(time=0.0), "times above 0"),
        ("aft", Y.assign(event=False), "no event"),
    ],
)
def test_bad_outcomes_are_named(loss, y, message):
    with pytest.raises(ValueError, match=message):
        survival(loss=loss).fit(X, y)
