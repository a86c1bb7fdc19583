"""Expectiles, relative errors, proportions and one class against all."""

import numpy as np
import pytest
import scipy.stats
from numpy.testing import assert_allclose
from scipy.special import expit, xlogy
from sklearn.metrics import log_loss

import fastmargin
from fastmargin import FastMarginClassifier, FastMarginRegressor

rng = np.random.default_rng(0)
X, WEIGHT = rng.integers(0, 2, (1000, 1)), rng.uniform(0.5, 2, 1000)
SIDE, Y = X[:, 0] == 1, np.exp(2 * X[:, 0] + rng.normal(size=1000))


def converged(y, **options):
    model = FastMarginRegressor(n_estimators=40, learning_rate=0.5, metric="loss", **options)
    return model.fit(X, y, WEIGHT)


def test_expectiles_are_those_of_each_leaf():
    levels = [0.1, 0.5, 0.8]
    expected = [
        [scipy.stats.expectile(Y[rows], level, weights=WEIGHT[rows]) for level in levels]
        for rows in (~SIDE, SIDE)
    ]
    model = converged(Y, loss="expectile", expectile=levels)
    assert_allclose(model.predict([[0], [1]]), expected, rtol=1e-3)


def test_the_relative_error_is_least_at_a_median_weighted_by_size():
    model, size = converged(Y, loss="relative_error"), np.maximum(Y, 1)
    median = np.quantile(Y[SIDE], 0.5, method="inverted_cdf", weights=(WEIGHT / size)[SIDE])
    assert_allclose(model.predict([[1]]), median, rtol=1e-6)
    error = np.average(abs(model.predict(X) - Y) / size, weights=WEIGHT)
    assert_allclose(model.history_["training"]["relative_error"][-1], error)


def test_proportions_are_fitted_on_the_logit_scale(tmp_path):
    y, offset = Y / (1 + Y), rng.normal(size=1000)
    model = converged(y, loss="cross_entropy")
    assert_allclose(model.predict([[1]]), np.average(y[SIDE], weights=WEIGHT[SIDE]), rtol=1e-3)
    chances = model.predict(X)
    entropy = -np.average(xlogy(y, chances) + xlogy(1 - y, 1 - chances), weights=WEIGHT)
    assert_allclose(model.history_["training"]["cross_entropy"][-1], entropy)
    model.save(tmp_path / "model")
    assert_allclose(fastmargin.load(tmp_path / "model").predict(X), chances, rtol=0)
    start = model.fit(X, y, offset=offset).predict(X, offset=offset, n_iter=0)
    assert_allclose(start.mean(), y.mean())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "cross_entropy"}, "needs targets from 0 to 1"),
        ({"loss": "expectile", "expectile": [0.8, 0.2]}, "expectile must be"),
        ({"loss": "expectile", "expectile": 1}, "expectile must be"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        FastMarginRegressor(**options).fit(X, Y)


def test_one_against_all_fits_each_class_alone():
    y, options = np.digitize(Y, [1, 5]), {"n_estimators": 5, "metric": "log_loss"}
    model = FastMarginClassifier(one_against_all=True, **options).fit(X, y)
    apart = [FastMarginClassifier(**options).fit(X, y == k).decision_function(X) for k in range(3)]
    chances = model.predict_proba(X)
    assert_allclose(chances, expit(np.transpose(apart)), rtol=1e-3)
    normalised = chances / chances.sum(axis=1, keepdims=True)
    assert_allclose(model.history_["training"]["log_loss"][-1], log_loss(y, normalised))
    with pytest.warns(UserWarning, match="one_against_all has no effect"):
        model.fit(X, SIDE)
