"""Each loss and option that LightGBM shares takes effect, and does as well on real data."""

import functools

import lightgbm
import numpy as np
import pytest
from reference.flights import FEATURES, flights
from sklearn import metrics

from fastmargin import FastMarginClassifier, FastMarginRegressor

TRAIN, TEST = slice(0, 15_000), slice(15_000, None)
ROUNDS = {"n_estimators": 60, "learning_rate": 0.15, "n_jobs": 1, "random_state": 0}


def target(name):
    data = flights()
    return {
        "delay": data["arr_delay"],
        "minutes in the air": data["air_time"],
        "quarter hours late": data["arr_delay"].clip(lower=0) // 15,
        "late": (data["arr_delay"] > 15).astype(int),
        "early, on time or late": np.digitize(data["arr_delay"], [-10, 15]),
    }[name]


def predictions(model, name):
    X = flights()[FEATURES]
    model.fit(X[TRAIN], np.asarray(target(name))[TRAIN])
    return getattr(model, "predict_proba", model.predict)(X[TEST])


@functools.cache
def default_predictions(kind, name):
    return predictions(kind(**ROUNDS), name)


def compare(kind, peer, name, score, ours, theirs):
    predicted = predictions(kind(**ROUNDS, **ours), name)
    expected = predictions(peer(**ROUNDS, **theirs, verbose=-1), name)
    truth = np.asarray(target(name))[TEST]
    assert not ours or np.abs(predicted - default_predictions(kind, name)).mean() > 1e-3
    assert score(truth, predicted) <= 1.02 * score(truth, expected)


def huber_loss(y, predicted, delta=10):
    error = np.abs(y - predicted)
    return np.where(error < delta, error**2 / 2, delta * (error - delta / 2)).mean()


@pytest.mark.parametrize(
    ("name", "score", "ours", "theirs"),
    [
        ("delay", metrics.mean_squared_error, {}, {}),
        ("delay", metrics.mean_absolute_error, {"loss": "absolute_error"}, {"objective": "l1"}),
        (
            "delay",
            huber_loss,
            {"loss": "huber", "huber_delta": 10},
            {"objective": "huber", "alpha": 10},
        ),
        (
            "delay",
            functools.partial(metrics.mean_pinball_loss, alpha=0.9),
            {"loss": "quantile", "quantile": 0.9},
            {"objective": "quantile", "alpha": 0.9},
        ),
        (
            "quarter hours late",
            metrics.mean_poisson_deviance,
            {"loss": "poisson"},
            {"objective": "poisson"},
        ),
        (
            "minutes in the air",
            metrics.mean_gamma_deviance,
            {"loss": "gamma"},
            {"objective": "gamma"},
        ),
        (
            "quarter hours late",
            functools.partial(metrics.mean_tweedie_deviance, power=1.3),
            {"loss": "tweedie", "tweedie_power": 1.3},
            {"objective": "tweedie", "tweedie_variance_power": 1.3},
        ),
    ],
)
def test_regression_losses(name, score, ours, theirs):
    compare(FastMarginRegressor, lightgbm.LGBMRegressor, name, score, ours, theirs)


TRENDS, GROUPS = [0, 0, 1, 1, 0, 0, 0], [[0, 1, 2], [3, 4, 5, 6]]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {}),
        ({"max_leaf_nodes": 6}, {"num_leaves": 6}),
        ({"max_depth": 3}, {"max_depth": 3}),
        ({"max_leaf_nodes": 32, "grow_policy": "depthwise"}, {"num_leaves": 32, "max_depth": 5}),
        ({"min_samples_leaf": 300}, {"min_child_samples": 300}),
        ({"min_child_weight": 20}, {"min_child_weight": 20}),
        ({"min_split_gain": 5}, {"min_split_gain": 5}),
        ({"l1_regularization": 5}, {"reg_alpha": 5}),
        ({"l2_regularization": 100}, {"reg_lambda": 100}),
        ({"subsample": 0.6}, {"subsample": 0.6, "subsample_freq": 1}),
        ({"max_features": 0.5}, {"feature_fraction_bynode": 0.5}),
        ({"max_features_per_tree": 0.7}, {"colsample_bytree": 0.7}),
        ({"max_bins": 31}, {"max_bin": 31}),
        ({"max_bins": 1000}, {"max_bin": 1000}),
        ({"class_weight": "balanced"}, {"class_weight": "balanced"}),
        ({"class_weight": {1: 3}}, {"class_weight": {0: 1, 1: 3}}),
        ({"categorical_features": ["month"]}, {"categorical_column": [0, 5, 6]}),
        ({"monotonic_cst": TRENDS}, {"monotone_constraints": TRENDS}),
        ({"interaction_cst": GROUPS}, {"interaction_constraints": GROUPS}),
    ],
    ids=lambda options: "-".join(options),
)
@pytest.mark.filterwarnings("ignore:.*categorical_")
def test_options(ours, theirs):
    theirs = {"reg_lambda": 1.0} | theirs
    compare(FastMarginClassifier, lightgbm.LGBMClassifier, "late", metrics.log_loss, ours, theirs)


def test_many_classes():
    name, peer = "early, on time or late", lightgbm.LGBMClassifier
    compare(FastMarginClassifier, peer, name, metrics.log_loss, {}, {"reg_lambda": 1.0})


def test_weights_offset_and_early_stopping():
    X, y = flights()[FEATURES], target("quarter hours late").to_numpy()
    weight, offset = np.sqrt(X["month"].to_numpy()), np.log(X["distance"].to_numpy() / 1000)
    fit, val = slice(0, 12_000), slice(12_000, 15_000)
    options = ROUNDS | {"n_estimators": 500}
    ours = FastMarginRegressor(loss="poisson", **options).fit(
        X[fit], y[fit], weight[fit], offset=offset[fit],
        X_val=X[val], y_val=y[val], offset_val=offset[val],
    )  # fmt: skip
    peer = lightgbm.LGBMRegressor(
        objective="poisson", early_stopping_round=10, verbose=-1, **options
    )
    peer.fit(
        X[fit], y[fit], weight[fit], init_score=offset[fit],
        eval_X=X[val], eval_y=y[val], eval_init_score=[offset[val]],
    )  # fmt: skip
    predicted = ours.predict(X[TEST], offset=offset[TEST])
    expected = peer.predict(X[TEST]) * np.exp(offset[TEST])
    assert ours.n_iter_ < 500
    deviance = functools.partial(metrics.mean_poisson_deviance, y[TEST])
    assert deviance(predicted) <= 1.02 * deviance(expected)
