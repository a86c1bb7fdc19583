"""Under every loss, a column of meaningless levels costs about what it costs LightGBM."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import fastmargin.compat.lightgbm as ours
from fastmargin import FastMarginRegressor

LOSSES = {  # how targets are drawn around a mean, and how they are scored
    "poisson": (lambda rng, mean: rng.poisson(mean / 10), metrics.mean_poisson_deviance),
    "tweedie": (lambda rng, mean: rng.poisson(mean / 10), metrics.mean_poisson_deviance),
    "gamma": (lambda rng, mean: rng.gamma(1, 1000 * mean), metrics.mean_gamma_deviance),
    "l2": (lambda rng, mean: rng.normal(mean), metrics.mean_squared_error),
    "l1": (lambda rng, mean: rng.normal(mean), metrics.mean_absolute_error),
    "binary": (lambda rng, mean: rng.random(len(mean)) < mean / 30, metrics.log_loss),
}


def claims(loss, spread):
    rng = np.random.default_rng(1)
    town, x = rng.integers(300, size=24_000), rng.normal(size=24_000)
    mean = np.exp(x / 3 + spread * rng.normal(size=300)[town])
    return pd.DataFrame({"town": pd.Categorical(town), "x": x}), 1.0 * LOSSES[loss][0](rng, mean)


@pytest.mark.parametrize("spread", [0, 0.5])
@pytest.mark.parametrize("loss", LOSSES)
def test_beside_lightgbm(loss, spread):
    X, y = claims(loss, spread)

    def score(library):
        parameters = {"objective": loss, "verbose": -1, "num_threads": 1}
        model = library.train(parameters, library.Dataset(X[:12_000], y[:12_000]), 60)
        return LOSSES[loss][1](y[12_000:], model.predict(X[12_000:]))

    assert score(ours) < 1.03 * score(lightgbm)


def test_the_guards_do_not_depend_on_the_unit_of_the_claims():
    X, y = claims("poisson", 0.5)
    model = FastMarginRegressor(loss="poisson", n_estimators=3)
    np.testing.assert_allclose(
        model.fit(X, 1024 * y).predict(X) / 1024, model.fit(X, y).predict(X), rtol=1e-4
    )
