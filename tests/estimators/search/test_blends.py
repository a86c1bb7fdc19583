"""What the default search adds to a choice among candidates."""

import itertools
import time

import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from reference.exported import in_lightgbm
from reference.kinds import KINDS
from sklearn.base import clone
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.model_selection import KFold, ShuffleSplit, TimeSeriesSplit

import fastmargin
from fastmargin import (
    FastMarginClassifier,
    FastMarginClassifierCV,
    FastMarginRegressor,
    FastMarginRegressorCV,
)


def sample(n_rows=900, seed=0):
    """Few enough values that each has a bin of its own, in any fold."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.integers(-4, 5, (n_rows, 4)) / 2, columns=list("abcd"))
    X["shop"] = pd.Categorical(shop := rng.integers(30, size=n_rows))
    signal = X["a"] + X["b"] * X["c"] + np.random.default_rng(9).normal(size=30)[shop]
    return X, signal.to_numpy() + rng.normal(size=n_rows)


X, Y = sample()
CLASSES = np.digitize(Y, [-1, 1])
QUICK = {"n_estimators": 40, "learning_rate": 0.3}


@pytest.fixture(scope="module")
def classifier():
    return FastMarginClassifierCV(FastMarginClassifier(**QUICK), cv=3).fit(X, CLASSES)


def test_the_blend_is_the_weighted_mean_of_its_members_folds():
    base = FastMarginRegressor(n_estimators=30, learning_rate=0.3, early_stopping=False)
    grid = [
        {"n_estimators": [17]},
        {"linear_start": [True], "max_depth": [4]},
    ]
    search = FastMarginRegressorCV(base, grid, cv=KFold(3), blend=True).fit(X, Y)
    weights, whole, held_out = search.blend_weights_, np.zeros(len(Y)), np.zeros(len(Y))
    assert (weights > 0).all() and weights.sum() == pytest.approx(1)
    for weight, params in zip(weights, search.cv_results_["params"], strict=True):
        for train, test in KFold(3).split(X):
            member = clone(base).set_params(
                **params, random_state=search._model.parameters["fastmargin"]["random_state"]
            )
            predicted = weight * member.fit(X.iloc[train], Y[train]).predict(X)
            whole += predicted / 3
            held_out[test] += predicted[test]
    assert_allclose(search.predict(X), whole, atol=1e-9)
    assert_allclose(search.oof_prediction_, held_out, atol=1e-9)
    assert search.blend_score_ == pytest.approx(-mean_squared_error(Y, held_out))
    assert search.blend_score_ > search.best_score_


def test_the_released_attributes_describe_the_best_single_candidate(classifier):
    results, best = classifier.cv_results_, classifier.best_index_
    assert np.count_nonzero(classifier.blend_weights_) > 1
    assert classifier.best_score_ == np.nanmax(results["mean_test_score"])
    assert results["rank_test_score"][best] == 1
    assert classifier.best_params_ == results["params"][best]
    assert classifier.n_iter_ == classifier.best_params_["n_estimators"]
    assert FastMarginClassifier(**classifier.best_params_).fit(X, CLASSES).score(X, CLASSES) > 0.7
    assert log_loss(CLASSES, classifier.oof_prediction_) == pytest.approx(-classifier.blend_score_)


def test_a_blend_is_one_model(classifier, tmp_path):
    scores, chances = classifier.decision_function(X), classifier.predict_proba(X)
    stages = list(classifier.staged_decision_function(X))
    assert len(stages) == classifier.n_iter_
    assert_array_equal(stages[-1], scores)
    assert_allclose(classifier.contributions(X).sum(axis=-1), scores, atol=1e-12)
    assert_allclose(in_lightgbm(classifier.to_lightgbm(), X), chances, atol=1e-12)
    booster = xgboost.Booster(model_file=classifier.to_xgboost())
    assert_allclose(booster.inplace_predict(X), chances, atol=1e-5)
    classifier.save(tmp_path / "model")
    loaded = fastmargin.load(tmp_path / "model")
    assert_array_equal(loaded.predict_proba(X), chances)
    assert_array_equal(loaded.oof_prediction_, classifier.oof_prediction_)


def test_a_single_member_can_be_kept(classifier):
    single = clone(classifier).set_params(blend=False).fit(X, CLASSES)
    assert single.blend_weights_[single.best_index_] == single.blend_weights_.sum() == 1
    assert single.blend_score_ == single.best_score_
    assert single.apply(X[:1]).size < classifier.apply(X[:1]).size
    with pytest.raises(ValueError, match="cannot go with blend=True"):
        single.set_params(blend=True, refit=True).fit(X, CLASSES)


def test_threads_do_not_change_a_blend(any_thread_count):
    X, y = sample(4000)
    one, many = (FastMarginRegressorCV(FastMarginRegressor(**QUICK), n_jobs=n) for n in (1, 5))
    assert_array_equal(one.fit(X, y).predict(X), many.fit(X, y).predict(X))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [*KINDS.values(), {"loss": "huber"}], ids=[*KINDS, "huber"])
def test_the_members_suit_whatever_the_estimator_sets(options, slow_clock):
    base = FastMarginRegressor(n_estimators=20, **options)
    search = FastMarginRegressorCV(base, cv=2, time_budget=600, n_jobs=1).fit(X, np.c_[Y, -Y])
    assert np.isfinite(search.predict_interval(X)).all()


def test_a_scorer_can_overrule_the_blend():
    def fewest_trees(model, X, y):
        return -model.apply(X[:1]).size

    search = FastMarginRegressorCV(FastMarginRegressor(**QUICK), cv=2, scoring=fewest_trees)
    assert search.fit(X, Y).blend_weights_.max() == 1


@pytest.mark.parametrize("kind", [FastMarginClassifierCV, FastMarginRegressorCV])
def test_pure_noise_with_an_identifier_teaches_nothing(kind):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(12_000, 5))).add_prefix("x")
    X["id"], X["user"] = (
        [f"row {k}" for k in X.index],
        pd.Categorical(rng.integers(700, size=12_000)),
    )
    y = rng.normal(size=12_000)
    if kind is FastMarginClassifierCV:
        y, loss = y > 0.5, log_loss
        predicted = kind().fit(X[:2000], y[:2000]).predict_proba(X[2000:])[:, 1]
    else:
        loss, predicted = mean_squared_error, kind().fit(X[:2000], y[:2000]).predict(X[2000:])
    assert loss(y[2000:], predicted) < 1.01 * loss(y[2000:], np.full(10_000, y[:2000].mean()))


@pytest.mark.parametrize("seed", range(4))
def test_noise_does_not_change_the_margin(seed):
    X, y = sample(400, seed)
    search = FastMarginClassifierCV(random_state=seed).fit(X, y > 0)
    assert search.loss_ == fastmargin.losses.Logistic()
    assert search.best_score_ == np.nanmax(search.cv_results_["mean_test_score"])


def test_a_clear_gain_changes_the_margin():
    base = FastMarginClassifier(step="gradient", n_estimators=15, learning_rate=0.2)
    search = FastMarginClassifierCV(base).fit(X, Y > 0)
    assert search.loss_.margin_width == search.best_params_["margin_width"] == 0.125


def test_rows_that_no_fold_holds_out_have_no_prediction():
    weight, cv = np.arange(len(Y)) % 5, ShuffleSplit(3, test_size=0.4, random_state=0)
    search = FastMarginRegressorCV(FastMarginRegressor(**QUICK), cv=cv).fit(X, Y, weight)
    held = np.isin(np.arange(len(Y)), [test for _, test in cv.split(X)]) & (weight > 0)
    assert_array_equal(np.isfinite(search.oof_prediction_), held)


@pytest.mark.parametrize("blend", ["auto", False])
def test_ordered_folds_see_nothing_later(blend):
    search = FastMarginRegressorCV(cv=TimeSeriesSplit(5), blend=blend)
    before = search.fit(X, Y).oof_prediction_
    assert np.isnan(before[:300]).all() and np.isfinite(before[300:]).all()
    for first in (450, 750):  # of a fold, whose own targets must not matter either
        changed = np.where(np.arange(len(Y)) < first, Y, -3 * X["d"])
        after = search.fit(X, changed).oof_prediction_
        assert_array_equal(after[: first + 150], before[: first + 150])


def test_a_column_that_names_the_group_is_no_help():
    groups = np.arange(len(Y)) % 90
    y = np.random.default_rng(1).normal(size=90)[groups]
    named = X.assign(shop=pd.Categorical(groups))
    search = FastMarginRegressorCV().fit(named, y, groups=groups)
    assert mean_squared_error(y, search.oof_prediction_) > 0.95 * y.var()
    assert mean_squared_error(y, search.fit(named, y).oof_prediction_) < 0.05 * y.var()


@pytest.fixture
def slow_clock(monkeypatch):
    """Each reading takes a second, so that a budget counts rounds."""
    ticks = itertools.count()
    monkeypatch.setattr(time, "monotonic", lambda: next(ticks))
    return ticks


@pytest.mark.parametrize("cv", [3, TimeSeriesSplit(3)])
def test_more_time_tries_more_and_any_time_gives_a_model(cv, slow_clock):
    searches = []
    for budget in (1e-9, 100, 4000):
        search = FastMarginRegressorCV(FastMarginRegressor(**QUICK), cv=cv, time_budget=budget)
        start = next(slow_clock)
        searches.append(search.set_params(n_jobs=1).fit(X, Y))
        assert budget <= next(slow_clock) - start < budget + 30
    least, some, most = searches
    assert least.n_iter_ == len(least.cv_results_["params"]) == 1
    assert len(most.cv_results_["params"]) > 10
    assert least.blend_score_ < some.blend_score_ < most.blend_score_


def test_a_budget_ends_when_the_grid_does(slow_clock):
    search = FastMarginRegressorCV(FastMarginRegressor(**QUICK), {"max_depth": [1, 2, 3]}, n_jobs=1)
    plain = clone(search).fit(X, Y)
    assert_array_equal(search.set_params(time_budget=1e9).fit(X, Y).predict(X), plain.predict(X))


def test_a_refit_keeps_the_groups_apart_too():
    groups = np.arange(len(Y)) % 90
    y = np.random.default_rng(1).normal(size=90)[groups]
    named, base = X.assign(shop=pd.Categorical(groups)), FastMarginRegressor(target_statistics=True)
    search = FastMarginRegressorCV(base, {}, refit=True)
    assert search.fit(named, y).importances("split")[-1] > 0
    assert search.fit(named, y, groups=groups).importances("split")[-1] == 0
