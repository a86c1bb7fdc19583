"""Clicks that owe much to where an earlier ranker showed each row."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastmargin import FastMarginRanker, load

RNG = np.random.default_rng(0)
X = RNG.normal(size=(8000, 2))  # the first column is relevance, and the second got rows shown
GROUPS = np.arange(len(X)) // 10
POSITIONS = 1 + (RNG.normal(size=len(X)) - X[:, 1]).reshape(-1, 10).argsort().argsort().ravel()
CLICKS = RNG.random(len(X)) < 1 / (1 + np.exp(-2 * X[:, 0])) / POSITIONS
SHOWN = {"groups": GROUPS, "positions": POSITIONS}


def ranker(**params):
    return FastMarginRanker(**{"n_estimators": 60, "max_leaf_nodes": 4} | params)


def leaning(model):
    return np.corrcoef(model.predict(X), X[:, 1])[0, 1]


@pytest.fixture(scope="module")
def unbiased():
    return ranker().fit(X, CLICKS, **SHOWN)


def test_the_bias_is_learned_and_left_out(unbiased):
    assert abs(leaning(unbiased)) < 0.15 < 0.4 < leaning(ranker().fit(X, CLICKS, groups=GROUPS))
    assert_array_equal(unbiased.positions_, np.arange(1, 11))
    assert np.corrcoef(unbiased.position_bias_, -np.log(unbiased.positions_))[0, 1] > 0.95


def test_a_penalty_shrinks_it(unbiased):
    shrunken = ranker(position_l2=1.0).fit(X, CLICKS, **SHOWN)
    assert np.ptp(shrunken.position_bias_) < np.ptp(unbiased.position_bias_) / 2


def test_a_saved_ranker_goes_on_from_its_biases(unbiased, tmp_path):
    ranker(n_estimators=20, warm_start=True).fit(X, CLICKS, **SHOWN).save(tmp_path / "model")
    continued = load(tmp_path / "model").set_params(n_estimators=60).fit(X, CLICKS, **SHOWN)
    assert_allclose(continued.position_bias_, unbiased.position_bias_, atol=1e-6)
    assert_allclose(continued.predict(X), unbiased.predict(X), atol=1e-6)
    continued.set_params(warm_start=False).fit(X, CLICKS, groups=GROUPS)
    assert not hasattr(continued, "position_bias_")
    with pytest.raises(ValueError, match="fitted with positions"):
        continued.refit_leaves(X, CLICKS, **SHOWN)


def test_refitted_leaves_leave_it_out_too(unbiased):
    refitted = unbiased.refit_leaves(X, CLICKS, decay=0, **SHOWN)
    assert leaning(refitted) < leaning(unbiased.refit_leaves(X, CLICKS, decay=0, groups=GROUPS))
    assert_array_equal(refitted.position_bias_, unbiased.position_bias_)


def test_a_position_whose_rows_have_no_weight_keeps_no_bias():
    model = ranker(early_stopping=True).fit(X, CLICKS, POSITIONS % 5 > 0, **SHOWN)
    assert_array_equal(model.position_bias_ == 0, model.positions_ % 5 == 0)
