import _thread
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastmargin._kernels.toolbox.coordinates import (
    ascend_kernel_dual,
    ascend_linear_dual,
    descend_lasso,
)

SEEDS = st.integers(0, 1000)


def problem(seed, n=20, d=5):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, d)), np.resize([1.0, -1.0], n), rng.uniform(0.1, 1, n)


def linear_dual(X, signs, bounds, precision, most):
    duals, coef = np.zeros(len(X)), np.zeros(X.shape[1] + 1)
    rows = (X.ravel(), None, np.arange(len(X) + 1) * X.shape[1], np.square(X).sum(axis=1))
    for key in range(10):  # each call wakes the rows that the last one dropped
        ascend_linear_dual(*rows, signs, bounds, duals, coef, 0.3, precision, most, key)
    return duals, coef


def kernel_dual(X, signs, bounds, precision, most):
    K, gram, known = X @ X.T, np.full((len(X),) * 2, np.nan), np.zeros(len(X), np.uint8)

    def fill_row(i):
        gram[i], known[i] = K[i], 1

    coef, box = np.zeros(len(X)), (np.minimum(signs * bounds, 0), np.maximum(signs * bounds, 0))
    vectors = (K.diagonal().copy(), *box, coef, signs.copy())
    ascend_kernel_dual(gram, known, fill_row, *vectors, precision, most)
    return coef


@given(SEEDS)
def test_both_duals_close_the_duality_gap(seed):
    X, signs, bounds = problem(seed)
    duals, coef = linear_dual(X, signs, bounds, 1e-10, 10**5)
    w = coef[:-1]
    primal = w @ w / 2 + bounds @ np.maximum(0, 1 - signs * (X @ w + coef[-1]))
    assert duals.sum() - w @ w / 2 == pytest.approx(primal, rel=1e-6)
    np.testing.assert_allclose(kernel_dual(X, signs, bounds, 1e-10, 10**6) @ X, w, atol=1e-6)


@given(SEEDS)
def test_lasso_meets_the_conditions_of_optimality(seed):
    X, signs, _ = problem(seed)
    coef = np.zeros(5)
    descend_lasso(X.T @ X, np.full(5, 2.0), -signs @ X, coef, 1e-20, 1000)
    gradient = (X @ coef - signs) @ X
    np.testing.assert_allclose(gradient[coef != 0], -2 * np.sign(coef[coef != 0]), atol=1e-7)
    assert np.abs(gradient).max() < 2 + 1e-7


@pytest.mark.parametrize("solve", [linear_dual, kernel_dual])
def test_ctrl_c_stops_a_problem_without_end(solve):
    X, signs, bounds = problem(0)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, _thread.interrupt_main).start()
        solve(X, signs, bounds * 1e30, 0, 2**62)


def test_shapes_are_checked():
    with pytest.raises(ValueError, match="one entry"):
        descend_lasso(np.eye(2), np.ones(3), np.ones(2), np.ones(2), 0, 1)
