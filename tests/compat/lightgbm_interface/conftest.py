"""Each script runs on LightGBM and on the drop-in. With few distinct values, the trees agree."""

import lightgbm
import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastmargin.compat.lightgbm as lgb


@pytest.fixture
def X():
    return np.random.default_rng(0).integers(1, 9, (600, 4)).astype(float)


@pytest.fixture
def y(X):
    noise = np.random.default_rng(1).normal(size=len(X))
    return (X[:, 0] * X[:, 1] / 8 + np.sin(X[:, 2]) + noise + 5).astype(np.float32)


@pytest.fixture
def params():
    return {"num_leaves": 4, "min_data_in_leaf": 1, "verbose": -1, "num_threads": 1}


@pytest.fixture
def agree():
    def compare(script, tolerance=2e-4):
        for ours, theirs in zip(script(lgb), script(lightgbm), strict=True):
            if np.asarray(theirs).dtype.kind == "f":
                assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)
            else:
                np.testing.assert_equal(ours, theirs)

    return compare
