import numpy as np
import pytest
import xgboost
from numpy.testing import assert_allclose

import fastmargin.compat.xgboost as xgb


@pytest.mark.parametrize("objective", ["reg:squarederror", "binary:logistic"])
@pytest.mark.parametrize("weighted", [False, True])
def test_branches_are_weighed_by_their_cover(objective, weighted):
    """On a few distinct values, both libraries grow the same trees."""
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(900, 3)).astype(float)
    y = rng.random(900) < 0.05 + 0.5 * X[:, 0] * X[:, 1] + 0.2 * X[:, 2] + 0.2 * X[:, 0]
    weight = np.where(X[:, 0] + y > 1, 7.0, 1.0) if weighted else None
    params = {"objective": objective, "max_depth": 2, "base_score": 0.5, "nthread": 1}
    ours, theirs = (
        each.train(params, each.DMatrix(X, y, weight=weight), 4).predict(
            each.DMatrix(X), pred_contribs=True
        )
        for each in (xgb, xgboost)
    )
    assert_allclose(ours, theirs, atol=1e-4)
