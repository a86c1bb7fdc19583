import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import xgboost
from numpy.testing import assert_allclose

import fastmargin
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


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("with_margin", [False, True])
def test_interactions_and_approximations_are_xgboosts(n_classes, with_margin):
    rng = np.random.default_rng(1)
    X = rng.integers(2, size=(900, 4)).astype(float)
    y = rng.binomial(n_classes - 1, 0.05 + 0.5 * X[:, 0] * X[:, 1] + 0.2 * X[:, 2] + 0.1 * X[:, 3])
    params = {"objective": "binary:logistic", "max_depth": 3, "base_score": 0.5, "nthread": 1}
    params |= {"objective": "multi:softprob", "num_class": 3} if n_classes == 3 else {}
    margin = rng.normal(size=(20, 3) if n_classes == 3 else 20) if with_margin else None
    pairs = [
        (each.train(params, each.DMatrix(X, y), 4), each.DMatrix(X[:20], base_margin=margin))
        for each in (xgb, xgboost)
    ]
    for options in (
        {"pred_interactions": True},
        {"pred_interactions": True, "strict_shape": True, "iteration_range": (0, 2)},
        {"pred_interactions": True, "approx_contribs": True},
        {"pred_contribs": True, "approx_contribs": True},
        {"pred_contribs": True, "approx_contribs": True, "strict_shape": True},
    ):
        ours, theirs = (booster.predict(matrix, **options) for booster, matrix in pairs)
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize(
    "options", [{"approx_contribs": True}, {"pred_interactions": True, "pred_leaf": True}]
)
def test_an_option_that_would_be_ignored_is_refused(options):
    matrix = xgb.DMatrix(np.eye(3), np.arange(3))
    with pytest.raises(ValueError, match=next(iter(options))):
        xgb.train({}, matrix, 1).predict(matrix, **options)


@pytest.mark.parametrize("sparse", [False, True])
def test_on_xgboosts_own_model(sparse):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(400, 5)).astype(np.float32)
    kind = rng.integers(9, size=400)
    y = np.digitize(X[:, 0] * X[:, 1] + X[:, 2] * (kind % 3), [-0.5, 0.5])
    X[rng.random(X.shape) < 0.2] = 0 if sparse else np.nan
    if sparse:
        X = scipy.sparse.csr_matrix(X)
    else:
        X = pd.DataFrame(X, columns=list("abcde")).assign(
            kind=pd.Categorical.from_codes(kind - 1, range(8))
        )
    params = {"objective": "multi:softprob", "num_class": 3, "max_depth": 6, "nthread": 1}
    peer = xgboost.train(params, xgboost.DMatrix(X, y, enable_categorical=True), 3)
    rows = xgboost.DMatrix(X[:40], enable_categorical=True)
    expected = peer.predict(rows, pred_interactions=True)
    assert_allclose(fastmargin.from_xgboost(peer).interactions(X[:40]), expected, atol=1e-5)
    booster, options = xgb.Booster(model_file=peer.save_raw()), {"approx_contribs": True}
    rough = booster.predict(
        xgb.DMatrix(X[:40], enable_categorical=True), pred_contribs=True, **options
    )
    assert_allclose(rough, peer.predict(rows, pred_contribs=True, **options), atol=1e-5)
