"""The peers' ways of placing a quantile among a leaf's rows."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastmargin._data.targets import Targets
from fastmargin._kernels.runtime.team import Team
from fastmargin._objectives.targets import WeightedTargets


def reference(y, weight, level, method):
    if not len(y):
        return 0
    if method in ("linear", "weibull"):
        return np.quantile(y, level, method=method)
    order = np.argsort(y, kind="stable")
    y, weight, reached = y[order], weight[order], weight[order].cumsum()
    place = level * reached[-1]
    row = min(
        np.searchsorted(reached, place, "left" if method == "lowest" else "right"), len(y) - 1
    )
    if method != "ramped" or row in (0, len(y) - 1):
        return y[row]
    return (
        np.interp(place, reached[row - 1 :][:2], y[row - 1 :][:2])
        if weight[row] >= 1
        else y[row - 1]
    )


@settings(max_examples=150)
@given(
    seed=st.integers(0, 2**32 - 1),
    n_rows=st.sampled_from([1, 2, 40, 13_000]),
    n_leaves=st.sampled_from([1, 5, 31]),
    level=st.sampled_from([2**-6, 0.25, 0.5, 0.875]),
    decimals=st.sampled_from([0, 2, 15]),
    method=st.sampled_from(["linear", "weibull", "lowest", "highest", "ramped"]),
)
def test_each_method_with_ties_and_weights_of_zero(seed, n_rows, n_leaves, level, decimals, method):
    rng = np.random.default_rng(seed)
    y, weight = rng.normal(size=n_rows).round(decimals), rng.integers(0, 9, n_rows) / 4
    leaf = rng.integers(0, n_leaves + 1, n_rows).astype(np.uint16)
    weight[np.unique(leaf, return_index=True)[1]] = 1.5
    targets = Targets(y, None if method in ("linear", "weibull") else weight)
    alone, shared = (
        WeightedTargets(targets, Team(n)).leaf_quantiles(level, -y, leaf, n_leaves, method)
        for n in (1, 3)
    )
    assert_array_equal(alone, shared)
    members = [leaf == index for index in range(n_leaves)]
    expected = [reference(2 * y[rows], weight[rows], level, method) for rows in members]
    assert_allclose(alone, expected, 0, 1e-8)
