"""A few huge targets or weights leave the other rows as well learned as they are alone."""

import numpy as np
import pandas as pd
import pytest

from fastmargin import FastForestRegressor, FastMarginClassifier, FastMarginRegressor

N_ROWS = 4000


def rows_and_truth(seed):
    rng = np.random.default_rng(seed)
    x, shop = rng.random(N_ROWS), rng.integers(70, size=N_ROWS)
    X = pd.DataFrame({"x": x, "shop": pd.Categorical(shop), "flag": 0.0})
    truth = np.cos(5 * x) + shop % 2
    return X, truth, truth + 0.3 * rng.normal(size=N_ROWS)


def error_of(model, X, y, weight=None):
    X_new, truth, _ = rows_and_truth(1)
    return np.mean((model.fit(X, y, sample_weight=weight).predict(X_new) - truth) ** 2)


MODELS = {
    "booster": lambda: FastMarginRegressor(n_estimators=60, learning_rate=0.5, max_leaf_nodes=12),
    "forest": lambda: FastForestRegressor(10, min_samples_leaf=5, max_features=1.0),
}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("sizes", [[1e8], [1e12], [1e4, 1e8, 1e12]])
@pytest.mark.parametrize("heavy", ["targets", "weights"])
def test_groups_of_heavy_rows(model, sizes, heavy):
    X, _, y = rows_and_truth(0)
    alone, weight = error_of(MODELS[model](), X, y), np.ones(N_ROWS)
    for number, size in enumerate(sizes):
        rows = np.arange(N_ROWS) // 30 == number
        X.loc[rows] = 0.5, 0, 1.0 + number
        (y if heavy == "targets" else weight)[rows] = size * np.linspace(1, 3, 30)
    assert error_of(MODELS[model](), X, y, weight) < 1.5 * alone


@pytest.mark.parametrize("size", [1e6, 1e9, 1e20])
def test_scattered_heavy_weights_under_the_default_penalty(size):
    X, _, y = rows_and_truth(0)
    X_new, truth, _ = rows_and_truth(1)

    def error_rate(weight):
        model = FastMarginClassifier(n_estimators=60).fit(X, y > 0.3, sample_weight=weight)
        return np.mean(model.predict(X_new) != (truth > 0.3))

    assert error_rate(np.where(np.arange(N_ROWS) < 3, size, 1)) < error_rate(None) + 0.015
