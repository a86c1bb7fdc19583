"""A tree takes about as many exchanges as it has levels, and few histograms are wasted."""

import numpy as np
import pytest
from reference.fits import assert_same_model
from reference.shards import on_shards
from sklearn.base import clone

from fastmargin import FastMarginRegressor
from fastmargin._data.reader import RawData
from fastmargin._estimators.boosting.plan import BoosterPlan
from fastmargin._estimators.tree_estimator import model_of

N_ROWS = 20_000


def exchanges_by_tree(model, X, y):
    """The bytes of each exchange of each tree after the first, on the first of two machines."""

    def fit(rows, cluster):
        trees, combine = [[]], cluster.combine

        def note_and_combine(values, how):
            trees[-1].append(values.nbytes)
            combine(values, how)

        cluster.combine = note_and_combine
        shard = RawData(X[rows], y[rows], row_ids=np.arange(N_ROWS, dtype=np.uint32)[rows])
        BoosterPlan(own := clone(model)).fit(shard, {}, [lambda _: trees.append([])], cluster)
        return own, trees[1:-1]

    fitted, trees = on_shards(fit, (0, 9000, N_ROWS))[0]
    assert_same_model(fitted, clone(model).fit(X, y, callbacks=[lambda _: None]))
    return fitted, trees


def depths_of(model):
    trees = model_of(model).ensemble.trees
    assert (np.diff(trees.starts) == 2 * 255 - 1).all()
    return np.maximum.reduceat(trees.depths(), trees.starts[:-1])


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("policy", ["best_first", "depthwise"])
def test_a_tree_of_255_leaves(any_thread_count, policy, n_jobs):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N_ROWS, 6))
    y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3] + rng.normal(size=N_ROWS)
    model = FastMarginRegressor(
        n_estimators=5, max_leaf_nodes=255, grow_policy=policy, early_stopping=False, n_jobs=n_jobs
    )
    fitted, trees = exchanges_by_tree(model, X, y)
    histogram = 12 * 256 * 6
    for sizes, depth in zip(trees, depths_of(fitted)[1:], strict=True):
        assert len(sizes) <= 2 * depth < 40  # with those for the scales, the root and the leaves
        assert sum(sizes) <= 1.5 * 255 * histogram
