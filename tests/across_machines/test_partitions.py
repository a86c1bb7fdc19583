"""What a worker does with its partitions, without a cluster."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from reference.fits import assert_same_model

from fastmargin import FastMarginRegressor
from fastmargin._data import sampling
from fastmargin._estimators.boosting.plan import BoosterPlan
from fastmargin.dask import _queries as queries
from fastmargin.dask._placement import assemble


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame])
def test_partitions_are_binned_without_a_joined_copy(monkeypatch, form):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 500)
    X = np.random.default_rng(0).normal(size=(20_000, 100))
    blocks = {"X": list(map(form, np.split(X, 10))), "y": np.split(X[:, 0], 10)}
    model = FastMarginRegressor(n_estimators=2, max_leaf_nodes=4, n_jobs=1)
    expected = FastMarginRegressor(**model.get_params()).fit(form(X), X[:, 0])
    tracemalloc.start()
    try:
        BoosterPlan(model).fit(assemble(blocks, [slice(0, len(X))]), {}, ())
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < X.nbytes / 2
    assert_same_model(model, expected)


def test_each_query_has_one_home_and_workers_keep_their_shares():
    blocks = np.split(np.random.default_rng(0).integers(0, 500, 20_000), [4_000])
    routes = queries.routes([queries.census(block, "groups") for block in blocks])
    homes = np.concatenate(
        [queries.by_row(b, r.homes) for b, r in zip(blocks, routes, strict=True)]
    )
    assert len(set(zip(np.concatenate(blocks), homes, strict=True))) == 500
    assert 0.15 < np.mean(homes == 0) < 0.25
