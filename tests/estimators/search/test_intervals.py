import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastmargin
from fastmargin import FastMarginRegressor, FastMarginRegressorCV


def sample(n_rows, seed):
    """Skewed noise, which grows with the mean."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(n_rows, 3))
    return X, np.exp(3 * X[:, 0] + X[:, 1]) * rng.gamma(4, 1 / 4, n_rows)


def search(**params):
    return FastMarginRegressorCV(FastMarginRegressor(n_estimators=60, learning_rate=0.2, **params))


def covered(bounds, y):
    return (bounds[..., 0] <= y) & (y <= bounds[..., 1])


X_NEW, Y_NEW = sample(20_000, 1)


@pytest.mark.parametrize("coverage", [0.5, 0.9, 0.99])
def test_the_coverage_holds(coverage):
    bounds = search().fit(*sample(6000, 0)).predict_interval(X_NEW, coverage)
    assert covered(bounds, Y_NEW).mean() == pytest.approx(
        coverage, abs=0.07 * (1 - coverage) ** 0.5
    )


def test_it_holds_for_low_and_high_predictions_alike():
    model = search(loss="gamma").fit(*sample(6000, 0))
    bounds, order = model.predict_interval(X_NEW), model.predict(X_NEW).argsort()
    assert np.abs(covered(bounds, Y_NEW)[order].reshape(5, -1).mean(axis=1) - 0.9).max() < 0.035
    assert np.ptp(bounds[order[-1]]) > 10 * np.ptp(bounds[order[0]]) and bounds.min() >= 0


def test_it_holds_on_few_rows_on_average():
    fits = [search().fit(*sample(80, seed)) for seed in range(2, 22)]
    shares = [covered(fit.predict_interval(X_NEW[:2000], 0.8), Y_NEW[:2000]).mean() for fit in fits]
    assert 0.78 < np.mean(shares) < 0.87


def test_weights_say_whose_errors_count():
    X, y = sample(6000, 0)
    is_junk = np.arange(6000) % 2 == 0
    model = search().fit(X, np.where(is_junk, 30 * y, y), np.where(is_junk, 1e-9, 1))
    assert covered(model.predict_interval(X_NEW), Y_NEW).mean() == pytest.approx(0.9, abs=0.03)


def test_targets_offsets_and_files(tmp_path):
    X, y = sample(3000, 0)
    shift = np.random.default_rng(0).normal(0, 1000, (3000, 2))
    model = search().fit(X, np.c_[y, -y] + shift, offset=shift)
    bounds = model.predict_interval(X_NEW[:3000], offset=shift)
    assert bounds.shape == (3000, 2, 2)
    assert covered(bounds, np.c_[Y_NEW, -Y_NEW][:3000] + shift).mean() > 0.87
    model.save(tmp_path / "model")
    loaded = fastmargin.load(tmp_path / "model")
    assert_array_equal(loaded.predict_interval(X_NEW[:3000], offset=shift), bounds)


def test_what_cannot_be_given_is_named():
    X, y = sample(50, 0)
    model = search().fit(X, y)
    for coverage, message in [(0.99, "needs 199 out-of-fold errors"), (90, "coverage must be")]:
        with pytest.raises(ValueError, match=message):
            model.predict_interval(X, coverage)
    with pytest.raises(ValueError, match="Several quantiles"):
        search(loss="quantile", quantile=[0.1, 0.9]).fit(X, y).predict_interval(X)
