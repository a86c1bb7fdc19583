"""One model, bit for bit, on any team and any vector path."""

import numpy as np
import pandas as pd
import pytest
from reference.fits import bits_of

from fastmargin import FastMarginClassifier, FastMarginRegressor
from fastmargin._estimators.tree_estimator import model_of
from fastmargin._kernels.boosting import grower
from fastmargin._kernels.runtime import paths
from fastmargin._training import plain_trees, thread_layout

CASES = {
    "many classes": (FastMarginClassifier, 9, {"early_stopping": True}),
    "two classes": (FastMarginClassifier, 2, {"loss": "boosting", "subsample": 0.8}),
    "sampled splits": (FastMarginClassifier, 3, {"split_subsample": 0.3, "subsample": 0.8}),
    "poisson": (FastMarginRegressor, 6, {"loss": "poisson", "monotonic_cst": {"x0": 1}}),
    "quantiles": (FastMarginRegressor, 50, {"loss": "quantile", "quantile": [0.2, 0.8]}),
    "linear dart with goss": (
        FastMarginRegressor,
        50,
        {"linear_leaves": True, "boosting": "dart", "drop_rate": 0.5, "learning_rate": 0.5}
        | {"sampling": "goss", "subsample": 0.5},
    ),
}


def awkward_data(n_values, n_rows=12_000):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 9))).add_prefix("x")
    shop, city = rng.integers(400, size=n_rows), rng.integers(12, size=n_rows)
    score = X["x0"] + X["x1"] * X["x2"] + rng.normal(size=400)[shop] + np.sin(city)
    X = X.assign(shop=pd.Categorical(shop), city=city.astype(str)).mask(
        rng.random((n_rows, 11)) < 0.1
    )
    weight = rng.lognormal(size=n_rows) * (rng.random(n_rows) > 0.05)
    return X, pd.qcut(score, n_values, labels=False), weight


def fitted_bytes(case, n_jobs):
    kind, n_values, parameters = CASES[case]
    X, y, weight = awkward_data(n_values)
    model = kind(n_estimators=6, max_features=0.7, n_jobs=n_jobs, **parameters).fit(X, y, weight)
    predicted = getattr(model, "predict_proba", model.predict)(X)
    return bits_of(model_of(model)), predicted.tobytes(), model.history_


@pytest.fixture
def growers_made(monkeypatch):
    made, make = [], plain_trees.make_grower

    def record(*args):
        made.append(make(*args))
        return made[-1]

    monkeypatch.setattr(plain_trees, "make_grower", record)
    return made


def use_every_thread(codes, bins, n_leaves, n_trees, n_threads, distributed, *shares):
    grids = 2 if n_trees > 1 and n_threads % 2 == 0 else 1
    block_ends = [4, len(bins.sizes)] if n_threads == 8 else [len(bins.sizes)]
    return thread_layout.ThreadLayout(
        grids, n_threads // grids // len(block_ends), block_ends, np.ones(len(bins.sizes))
    )


@pytest.mark.parametrize("case", CASES)
def test_any_team_and_path(case, any_thread_count, growers_made, monkeypatch):
    with paths.use("baseline"):
        expected = fitted_bytes(case, 1)
    assert fitted_bytes(case, 5) == expected  # laid out by the cost model
    monkeypatch.setattr(thread_layout, "choose_layout", use_every_thread)
    for path in paths.AVAILABLE:
        for n_jobs in (1, 2, 3, 8):
            with paths.use(path):
                assert fitted_bytes(case, n_jobs) == expected
                build = paths.fastest(grower)
            # A grower raises unless exactly its n_threads took part.
            assert growers_made[-1].n_threads == n_jobs
            assert type(growers_made[-1]) is build.Grower
            assert build.compiled_path() == path
