"""Long sets of levels and leaves that are searched again give one machine's model."""

import numpy as np
import pytest
from reference.shards import on_shards
from sklearn.base import clone

from fastmargin import FastMarginRegressor
from fastmargin._data.reader import RawData
from fastmargin._estimators.boosting.plan import BoosterPlan


@pytest.mark.parametrize("random_cuts", [False, True])
def test_every_machine_gets_the_local_model(random_cuts):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(150, size=4000), rng.normal(size=(4000, 2))])
    y = rng.normal(size=150)[X[:, 0].astype(int)] + X[:, 1] + np.sin(3 * X[:, 1]) - X[:, 2]
    model = FastMarginRegressor(
        n_estimators=4,
        categorical_features=[0],
        max_categories_in_split=75,
        monotonic_cst=[0, 1, -1],
        monotonic_method="intermediate",
        path_smoothing=10,
        random_cuts=random_cuts,
        early_stopping=False,
        random_state=0,
        n_jobs=1,
    )

    def fit(rows, cluster):
        shard = RawData(X[rows], y[rows], row_ids=np.arange(4000, dtype=np.uint32)[rows])
        BoosterPlan(own := clone(model)).fit(shard, {}, (), cluster)
        return own.predict(X)

    expected = clone(model).fit(X, y).predict(X)
    for predictions in on_shards(fit, (0, 1500, 1500, 4000)):
        assert np.array_equal(predictions, expected)
