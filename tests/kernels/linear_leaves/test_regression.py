"""The regressions in a tree's leaves, against NumPy's solution."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference.linear_leaves import ridge

from fastmargin._kernels.linear_leaves import regression
from fastmargin._kernels.linear_leaves.terms import Terms, without_zeros
from fastmargin._kernels.runtime import paths
from fastmargin._kernels.runtime.team import Team

VALUE = 7.0


def fit(table, gradients, hessians, leaf=None, runs=None, l2=0.0, own_level=True, threads=1):
    """The terms, and what they give each row. Without `runs`, one leaf has every column."""
    n_rows = len(gradients)
    runs = [[-1, *run] for run in runs or [range(table.shape[1])]]
    columns = np.concatenate(runs, dtype=np.int32)
    starts, values = np.cumsum([0, *map(len, runs)]), np.full(len(runs), VALUE)
    terms = Terms(values, starts, columns, *np.zeros((2, len(columns))))
    rows = paths.fastest(regression).LeafRows(table, False, Team(threads))
    rows.group(np.zeros(n_rows, np.uint16) if leaf is None else leaf, len(runs))
    derivatives = np.column_stack(np.broadcast_arrays(gradients, hessians)).astype(np.float32)
    rows.fit(terms, derivatives, l2, 1.0, own_level)
    rows.add(terms, scores := np.zeros(n_rows))
    return terms, scores


def problem(seed, n_rows):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 5)) * (rng.random((n_rows, 5)) < 0.8)
    X[rng.random(X.shape) < 0.03] = rng.choice([np.nan, np.inf, -np.inf])
    runs = [np.flatnonzero(rng.random(5) < 0.6) for _ in range(rng.integers(1, 6))]
    leaf = rng.integers(len(runs) + 1, size=n_rows).astype(np.uint16)  # the last is left out
    gradients, hessians = np.float32([rng.normal(size=n_rows), rng.random(n_rows) + 0.01])
    return X, gradients, hessians, leaf, runs


@given(st.integers(0, 999), st.sampled_from([9, 300, 9000]), st.sampled_from([0.01, 5.0]))
def test_each_leaf_is_the_ridge_of_its_complete_rows(seed, n_rows, l2):
    X, gradients, hessians, leaf, runs = parts = problem(seed, n_rows)
    terms, scores = fit(*parts, l2)
    expected = np.zeros(n_rows)
    for k, run in enumerate(runs):
        rows = (leaf == k) & np.isfinite(X[:, run]).all(axis=1)
        own, x = slice(*terms.starts[k : k + 2]), X[rows][:, run]
        expected[leaf == k] = VALUE
        if rows.sum() > len(run):
            step = ridge(x, gradients[rows], hessians[rows], l2)
            assert_allclose(terms.coefficients[own], step, atol=1e-9)
            assert_allclose(
                terms.means[own][1:], np.average(x, 0, hessians[rows] * 1.0), 1e-6, 1e-9
            )
            expected[rows] = step[0] + x @ step[1:]
    assert_allclose(scores, expected, atol=1e-9)


def test_the_same_bits_on_any_threads_path_and_layout(vector_path):
    X, *rest = problem(1, 30_000)
    X = X.astype(np.float32)
    with paths.use(paths.AVAILABLE[0]):
        terms, scores = fit(X, *rest)
    tables = np.asfortranarray(X, np.float64), list(X.T), scipy.sparse.csc_array(X)
    for threads, table in enumerate(tables, 1):
        other_terms, other_scores = fit(table, *rest, threads=2 * threads - 1)
        assert_array_equal(other_terms.coefficients, terms.coefficients)
        assert_array_equal(other_scores, scores)


@pytest.mark.parametrize(("offset", "scale"), [(1.7e9, 1), (1.7e18, 1e10), (0, 1e100), (0, 1e-100)])
def test_offsets_and_scales_change_nothing(offset, scale):
    X = np.random.default_rng(0).integers(100, size=(10_000, 2)) * 1.0
    y = X @ [2.0, -3.0]
    assert_allclose(fit(X * [scale, 1] + [offset, 0], -y, 1)[1], y, atol=1e-5)


def test_columns_that_add_nothing_get_no_term():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 9000))
    X = np.column_stack([np.full(9000, 0.1), a, 3 * a + 1e6, b * 1e200, b, a - b])
    terms, scores = fit(X, -(a + 2 * b), 1)
    assert without_zeros(terms).columns.tolist() == [-1, 1, 4]
    assert_allclose(scores, a + 2 * b, atol=1e-6)


def test_a_penalty_shares_a_slope_between_equal_columns():
    x = np.linspace(0, 1, 100)
    terms, _ = fit(np.column_stack([x, x]), -x, 1, l2=0.001)
    assert_allclose(terms.coefficients[1:], 0.5, rtol=1e-3)


def test_rows_without_a_hessian_still_pull_and_are_never_the_origin():
    rng = np.random.default_rng(0)
    X, gradients = rng.normal(size=(9000, 2)) + 50, np.float32(rng.normal(size=9000))
    hessians = np.arange(9000) > 5000
    assert_allclose(fit(X, gradients, hessians)[0].coefficients, ridge(X, gradients, hessians, 0))
    assert_array_equal(fit(X, gradients, 0)[1], VALUE)


def test_a_leaf_can_keep_its_value_as_its_mean():
    X, gradients, hessians, _, _ = problem(0, 500)
    own, kept = (fit(X, gradients, hessians, own_level=level) for level in (True, False))
    assert_array_equal(kept[0].coefficients[1:], own[0].coefficients[1:])
    assert np.average(kept[1], weights=hessians * np.float64(1)) == pytest.approx(VALUE)


def test_terms_must_fit_the_table():
    with pytest.raises(ValueError, match="do not fit the table"):
        fit(np.zeros((5, 2)), np.zeros(5), 1, runs=[[2]])
