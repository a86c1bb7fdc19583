"""What boosters with linear leaves promise."""

import lightgbm
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference.linear_leaves import ridge
from reference.mixed_data import plain_frame

from fastmargin import FastMarginRegressor, from_lightgbm

rng = np.random.default_rng(0)
X, WEIGHT = rng.uniform(-1, 1, (2000, 3)), rng.uniform(0.5, 2, 2000)
Y = 3 * abs(X[:, 0]) + X[:, 1] * X[:, 2] + 2 * X[:, 1] + rng.normal(size=2000) / 10


def fit(X, y, weight=None, **options):
    small = {"n_estimators": 10, "learning_rate": 0.5, "max_leaf_nodes": 6, "n_jobs": 1}
    return FastMarginRegressor(**small | {"linear_leaves": True} | options).fit(X, y, weight)


@pytest.mark.parametrize("l2", [0, 30])
def test_each_leaf_is_a_weighted_ridge_regression_on_its_branch(l2):
    model = fit(X, Y, WEIGHT, n_estimators=1, linear_l2=l2)
    nodes, base, leaf_of_row = model.tree_table(), np.average(Y, weights=WEIGHT), model.apply(X)
    for leaf, node in enumerate(np.flatnonzero(nodes["left"] < 0)):
        rows, columns, above = leaf_of_row[:, 0] == leaf, set(), node
        while (above := nodes["parent"][above]) >= 0:
            columns.add(nodes["feature"][above])
        slopes, weight = nodes["coefficients"][node], WEIGHT[rows]
        assert list(slopes) == sorted(columns)
        expected = ridge(X[rows][:, list(slopes)], weight * (base - Y[rows]), weight, l2)
        assert_allclose([nodes["constant"][node], *slopes.values()], 0.5 * expected, atol=1e-4)


def test_lines_go_on_beyond_the_training_rows():
    model = fit(X[:, :1], 2 * X[:, 0], n_estimators=30)
    assert_allclose(model.predict([[-10.0], [10.0]]), [-20, 20], rtol=1e-3)


def test_the_scale_and_origin_of_a_column_do_not_matter():
    moved = X * [1e-6, 1, 1e6] + [0, 1e6, 0]
    assert_allclose(fit(moved, Y).predict(moved), fit(X, Y).predict(X), atol=1e-4)


def test_equal_and_constant_columns_do_no_harm():
    crowded = np.column_stack([X, X, np.sign(X[:, 0])])
    assert fit(crowded, Y, max_features=0.5).score(crowded, Y) > 0.98


def test_a_row_without_a_finite_value_gets_the_constant_leaf():
    rows = np.array([[np.nan] * 3, [np.inf] * 3, [-np.inf] * 3])
    linear, constant = (fit(X, Y, n_estimators=1, linear_leaves=flag) for flag in (True, False))
    assert_array_equal(linear.predict(rows), constant.predict(rows))


def test_categories_split_and_have_no_slope():
    nodes = fit(*plain_frame()).tree_table()
    assert {"city", "shop"} <= set(nodes["feature"])
    assert {name for slopes in nodes["coefficients"] for name in slopes or ()} == {"size", "age"}


def test_several_targets_are_fitted_or_refused_as_one_is():
    targets = np.column_stack([Y, -Y])
    both, one = (fit(X, y, loss="huber", n_estimators=2).predict(X) for y in (targets, Y))
    assert_allclose(both, np.column_stack([one, -one]), atol=1e-4)
    with pytest.raises(ValueError, match="cannot fit the absolute error"):
        fit(X, targets, loss="absolute_error")


def test_a_linear_model_of_lightgbm_is_read_and_is_about_as_good():
    frame, signal = plain_frame(2000)
    new, new_signal = plain_frame(2000, seed=1)
    shared = {"n_estimators": 30, "learning_rate": 0.2, "n_jobs": 1}
    peer = lightgbm.LGBMRegressor(linear_tree=True, num_leaves=6, verbose=-1, **shared)
    imported = from_lightgbm(peer.fit(frame, signal))
    assert_allclose(imported.predict(new), peer.predict(new), atol=1e-12)
    assert fit(frame, signal, **shared).score(new, new_signal) > peer.score(new, new_signal) - 0.003
