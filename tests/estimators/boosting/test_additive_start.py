"""`linear_start` and `target_statistics`."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from reference.exported import in_lightgbm, in_onnxruntime
from sklearn.base import clone
from sklearn.metrics import log_loss, mean_squared_error

import fastmargin
from fastmargin import FastMarginClassifier, FastMarginRegressor
from fastmargin._data.dataset import Dataset
from fastmargin._data.reader import RawData, Reader
from fastmargin._kernels.runtime.team import Team
from fastmargin._objectives.regression import regression_objective
from fastmargin._training.session import Session
from fastmargin._training.settings import TreeSettings

BOTH = {"linear_start": True, "target_statistics": True}
NO_TREES = {"n_estimators": 1, "learning_rate": 1e-12}


def shops(n_rows=4000, n_shops=400, seed=0):
    rng = np.random.default_rng(seed)
    shop, (price, size) = rng.integers(n_shops, size=n_rows), rng.uniform(-2, 2, (2, n_rows))
    kind = rng.choice(["a", "b", "c"], n_rows)
    X = pd.DataFrame({"price": price, "size": size, "shop": shop, "kind": kind})
    X.loc[rng.random(n_rows) < 0.1, "size"] = np.nan
    signal = price + X["size"].fillna(3) / 2 + rng.normal(size=n_shops)[shop] + (kind == "b")
    return X.astype({"shop": "category", "kind": "category"}), signal.to_numpy(), rng


X, SIGNAL, RNG = shops()
VALUES = SIGNAL + RNG.normal(size=len(X))
CLASSES = np.digitize(SIGNAL + RNG.logistic(size=len(X)), [0, 1.5])
TRAIN, TEST = slice(2000), slice(2000, None)


def test_level_effects_are_those_of_a_mixed_model():
    """With the variances known, the best predictor solves one ridge regression."""
    X, _, rng = shops(6000, 600)
    codes = X["shop"].cat.codes.to_numpy()
    y = rng.normal(0, 0.5, 600)[codes] + rng.normal(size=6000)
    model = FastMarginRegressor(target_statistics=True, **NO_TREES).fit(X[["shop"]], y)
    best = y.mean() + np.bincount(codes, y - y.mean()) / (np.bincount(codes) + 1 / 0.5**2)
    assert np.abs(model.predict(X[["shop"]]) - best[codes]).max() < 0.06


def test_a_linear_start_finds_the_line():
    y = 2 * X["price"] + (X["kind"] == "b") + X["size"].isna() * 3
    model = FastMarginRegressor(linear_start=True, **NO_TREES).fit(X, y)
    assert model.score(X, y) > 0.997


@pytest.mark.parametrize("options", [{"target_statistics": True}, BOTH])
def test_statistics_beat_splits_on_thin_levels(options):
    def losses(**given):
        values, classes = (
            kind(**given).fit(X[TRAIN], y[TRAIN], X_val=X[TEST], y_val=y[TEST])
            for kind, y in ((FastMarginRegressor, VALUES), (FastMarginClassifier, CLASSES))
        )
        assert values.importances("split")[2] <= 255 or not given
        return np.array(
            [
                mean_squared_error(VALUES[TEST], values.predict(X[TEST])),
                log_loss(CLASSES[TEST], classes.predict_proba(X[TEST])),
            ]
        )

    assert (losses(**options) < [0.8, 0.98] * losses()).all()


def starting_scores(y, groups=None):
    rows = Dataset.build(Reader(classifies=False).read(RawData(X[["shop"]], y)), 255, Team(1))
    settings = TreeSettings(target_statistics=True)
    return Session(rows, regression_objective(), settings, Team(1), groups=groups).training.scores[
        0
    ]


@pytest.mark.parametrize("grouped", [False, True])
def test_no_row_sees_its_own_target_or_its_groups(grouped):
    mates = np.flatnonzero(X["shop"] == X["shop"][0])
    groups = np.arange(len(X))
    groups[mates[:3]] = 0
    changed = VALUES + 5 * np.isin(np.arange(len(X)), mates[: 3 if grouped else 1])
    before, after = (starting_scores(y, groups if grouped else None) for y in (VALUES, changed))
    moved = np.abs(after - before)[mates]
    n_blind = 3 if grouped else 1
    assert moved[:n_blind].max() < 0.03 < 0.3 < moved[n_blind:].min()


def test_an_identifier_gets_no_effect():
    named = X.assign(shop=[f"row {k}" for k in range(len(X))])
    model = FastMarginRegressor(**BOTH).fit(named, VALUES)
    assert model.importances("split")[2] == 0


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (FastMarginRegressor(), VALUES),
        (FastMarginRegressor(loss="poisson", parallel_trees=2, subsample=0.5), np.exp(VALUES / 3)),
        (FastMarginRegressor(linear_leaves=True, max_leaf_nodes=3), VALUES),
        (FastMarginRegressor(missing="zero", min_samples_bin=8), VALUES),
        (FastMarginRegressor(missing="none"), np.c_[VALUES, -SIGNAL]),
        (FastMarginRegressor(loss=lambda y, s: (s - y, np.ones_like(s)), metric="mse"), VALUES),
        (FastMarginClassifier(), CLASSES),
        (FastMarginClassifier(loss="savage"), CLASSES),
        (FastMarginClassifier(loss="hinge", metric="error_rate"), CLASSES > 0),
        (FastMarginClassifier(step="gradient", margin_width=4), CLASSES > 0),
    ],
)
def test_the_model_is_what_training_scored(model, y):
    """The last score of the validation rows was taken in bins, and the model's in values."""
    seen = []

    def remember(y_true, y_pred):
        seen.append(y_pred)
        return 0.0

    model = clone(model).set_params(**BOTH, n_estimators=4, early_stopping=False, metric=remember)
    model.fit(X[TRAIN], y[TRAIN], X_val=X[TEST], y_val=y[TEST])
    methods = "predict_proba", "decision_function", "predict"
    predicted = next(getattr(model, m) for m in methods if hasattr(model, m))(X[TEST])
    assert_allclose(
        predicted[:, 1] if predicted.ndim > seen[-1].ndim else predicted, seen[-1], 0, 1e-9
    )
    assert model.n_iter_ == 4


@pytest.mark.parametrize("parallel_trees", [1, 2])
def test_it_is_a_model_like_any_other(parallel_trees, tmp_path):
    model = FastMarginClassifier(
        **BOTH, n_estimators=3, subsample=0.9, parallel_trees=parallel_trees
    )
    scores, chances = model.fit(X, CLASSES).decision_function(X), model.predict_proba(X)
    stages = list(model.staged_decision_function(X))
    assert len(stages) == 3 and np.ptp(model.decision_function(X, n_iter=0), axis=0).max() == 0
    assert_array_equal(stages, [model.decision_function(X, n_iter=k) for k in (1, 2, 3)])
    assert_allclose(model.contributions(X).sum(axis=-1), scores, atol=1e-12)
    model.save(tmp_path / "model")
    for copy in (fastmargin.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(list(copy.staged_decision_function(X)), stages)
    assert_allclose(in_lightgbm(model.to_lightgbm(), X), chances, atol=1e-12)
    rounded = X.astype({"price": np.float32, "size": np.float32})
    in_xgboost = xgboost.Booster(model_file=model.to_xgboost()).inplace_predict(rounded)
    assert_allclose(in_xgboost, model.predict_proba(rounded), atol=1e-5)
    assert_allclose(
        fastmargin.from_xgboost(model.to_xgboost()).predict_proba(rounded), in_xgboost, atol=1e-5
    )
    assert_allclose(in_onnxruntime(model.to_onnx(), X)["probabilities"], chances, atol=1e-12)


def test_threads_units_and_layout_change_no_bit(any_thread_count):
    model = FastMarginRegressor(**BOTH, n_estimators=3, categorical_features=[1])
    rng = np.random.default_rng(0)
    dense = np.c_[rng.normal(size=80_000), rng.integers(50, size=80_000), rng.random(80_000)]
    dense *= rng.random(dense.shape) < 0.6
    y = dense[:, 0] + np.sin(dense[:, 1]) + rng.normal(size=80_000)
    plain = clone(model).set_params(n_jobs=1).fit(dense, y).predict(dense)
    assert_array_equal(model.set_params(n_jobs=3).fit(dense, y).predict(dense), plain)
    assert_array_equal(model.fit(dense, y * 2.0**300).predict(dense), plain * 2.0**300)
    assert_allclose(model.fit(scipy.sparse.csr_array(dense), y).predict(dense), plain, atol=1e-6)


def test_constrained_columns_are_left_to_the_trees():
    options = {"monotonic_cst": {"price": -1}, "feature_gain_factors": {"shop": 0}}
    model = FastMarginRegressor(**BOTH, **options).fit(X, VALUES)
    assert (model.predict(X.assign(price=X["price"] + 1)) <= model.predict(X)).all()
    assert model.importances("split")[2] == 0


def test_an_offset_is_not_learned_again():
    model = FastMarginRegressor(**BOTH, **NO_TREES).fit(X, VALUES, offset=SIGNAL)
    assert model.predict(X).std() < 0.15


def test_a_warm_start_keeps_the_start():
    model = FastMarginRegressor(**BOTH, n_estimators=3, warm_start=True).fit(X, VALUES)
    before, splits = model.predict(X), model.importances("split")
    model.set_params(n_estimators=6).fit(X, VALUES)
    assert_array_equal(model.predict(X, n_iter=3), before)
    assert model.n_iter_ == 6 and model.importances("split")[2] == splits[2]
    with pytest.raises(ValueError, match="refit_leaves cannot follow"):
        model.refit_leaves(X, VALUES)
    with pytest.raises(ValueError, match="Only plain boosting"):
        model.set_params(boosting="dart", **dict.fromkeys(BOTH, False)).fit(X, VALUES)


@pytest.mark.parametrize("y", [np.zeros(len(X)), SIGNAL, (X["price"] > 0) * 1e6])
def test_targets_without_noise_are_fitted(y):
    model = FastMarginRegressor(**BOTH).fit(X, y)
    assert mean_squared_error(y, model.predict(X)) <= 0.01 * np.var(y)


def test_separable_classes_stay_finite():
    y = X["shop"].cat.codes % 2
    assert FastMarginClassifier(**BOTH).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize(
    "options", [{"loss": "quantile"}, {"boosting": "dart"}, {"vector_leaves": True}]
)
def test_what_cannot_work_is_named(options):
    with pytest.raises(ValueError, match="linear_start does not work with"):
        FastMarginRegressor(linear_start=True, **options).fit(X, VALUES)


def test_statistics_without_many_levels_warn():
    with pytest.warns(UserWarning, match="target_statistics has no effect unless"):
        FastMarginRegressor(target_statistics=True).fit(X.drop(columns="shop"), VALUES)
