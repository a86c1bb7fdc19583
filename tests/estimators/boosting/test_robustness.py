"""Bad input, extreme but valid input, and life among threads, forks and signals."""

import multiprocessing
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.metrics import log_loss, r2_score

from fastmargin import FastMarginClassifier, FastMarginRegressor

rng = np.random.default_rng(0)
X = rng.uniform(-1, 1, (3000, 4))
Y = 2 * X[:, 0] + np.sin(3 * X[:, 1]) + (X[:, 2] > 0)


def regressor(**options):
    defaults = {"n_estimators": 40, "learning_rate": 0.2, "min_samples_leaf": 5, "n_jobs": 1}
    return FastMarginRegressor(**defaults | options)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("loss", "l2"),
        ("n_estimators", 0),
        ("n_estimators", 2.5),
        ("learning_rate", float("nan")),
        ("max_leaf_nodes", 1),
        ("max_leaf_nodes", 70_000),
        ("max_depth", 0),
        ("min_samples_leaf", True),
        ("l2_regularization", -1),
        ("max_features", 3),
        ("subsample", 0),
        ("max_bins", 1),
        ("n_jobs", 0),
        ("early_stopping", "yes"),
        ("metric", "auc"),
        ("monotonic_cst", [1, 0]),
        ("monotonic_cst", [2, 0, 0, 0]),
        ("monotonic_cst", {"age": 1}),
        ("interaction_cst", [[0, 9]]),
        ("interaction_cst", [0, 1]),
        ("categorical_features", [7]),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        regressor(**{name: value}).fit(X, Y)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"y": np.append(Y[1:], np.nan)}, "NaN"),
        ({"y": np.append(Y[1:], np.inf)}, "inf"),
        ({"y": Y[1:]}, "2999"),
        ({"sample_weight": -np.ones(3000)}, "sample_weight"),
        ({"sample_weight": np.zeros(3000)}, "sample_weight is zero"),
        ({"X": X[:0], "y": Y[:0]}, "no rows"),
        ({"X_val": X}, "y_val"),
        ({"X_val": X[:, :2], "y_val": Y}, "2 features"),
        ({"offset": Y[1:]}, "offset"),
        ({"callbacks": [lambda progress: int("boom")]}, "boom"),
    ],
)
def test_a_failed_fit_names_the_cause_and_keeps_the_model(change, cause):
    model = regressor(n_estimators=3, n_jobs=2).fit(X, Y)
    before = dict(vars(model))
    with pytest.raises(ValueError, match=cause):
        model.fit(**{"X": X, "y": -Y} | change)
    assert vars(model) == before


def test_one_class_and_divergence_are_refused():
    with pytest.raises(ValueError, match="one class"):
        FastMarginClassifier().fit(X, Y > 0, Y > 0)
    with pytest.raises(FloatingPointError, match="learning_rate"):
        regressor(learning_rate=1e300, n_estimators=5).fit(X, Y * 1e100)


def test_rows_of_weight_zero_are_as_good_as_absent():
    kept = np.arange(3000) % 4 > 0
    frame = pd.DataFrame(X).assign(city=np.where(kept, rng.choice(list("bdf"), 3000), "c"))
    labels = np.where(kept, np.digitize(Y, [0, 1]), 9)
    model = FastMarginClassifier(n_estimators=9, subsample=0.8, early_stopping=True)
    expected = model.fit(frame[kept], labels[kept]).predict_proba(frame)
    assert np.array_equal(model.fit(frame, labels, kept).predict_proba(frame), expected)


@pytest.mark.parametrize("unit", [2.0**-500, 2.0**-30, 2.0**40, 2.0**500])
def test_units_do_not_matter(unit):
    expected = regressor().fit(X, Y).predict(X)
    assert np.array_equal(regressor().fit(X, Y * unit).predict(X), expected * unit)
    assert np.array_equal(regressor().fit(X * unit, Y).predict(X * unit), expected)
    assert regressor().fit(X, Y, np.full(3000, unit)).predict(X) == pytest.approx(expected)
    plain, weighted = (
        FastMarginClassifier(n_estimators=9).fit(X, Y > 0, weight).predict_proba(X)
        for weight in (None, np.full(3000, unit))
    )
    assert weighted == pytest.approx(plain)


def test_a_huge_offset_or_outlier_hides_nothing():
    assert r2_score(Y, regressor().fit(X, Y + 1e12).predict(X) - 1e12) > 0.99
    marked, y = np.column_stack([X, np.arange(3000) == 0]), np.append(1e9, Y[1:])
    model = regressor(n_estimators=120, min_samples_leaf=1).fit(marked, y)
    assert model.score(marked[1:], y[1:]) > 0.99


@pytest.mark.parametrize("n_rows", [3000, 100_000])
def test_light_rows_are_learned_beside_heavy_ones(n_rows):
    x = rng.uniform(-1, 1, (n_rows, 2))
    heavy = x[:, 1] > 0
    x[:, 1], y = heavy, np.where(heavy, 5, np.sin(3 * x[:, 0]))
    model = regressor(n_estimators=100).fit(x, y, np.where(heavy, 1e6, 1))
    assert model.score(x[~heavy], y[~heavy]) > 0.98


def test_a_rare_class_beats_the_base_rate():
    y = np.arange(60_000) % 2000 == 0
    train, test = (rng.normal(size=(60_000, 3)) + 2 * y[:, None] for _ in range(2))
    model = FastMarginClassifier(n_estimators=60, max_leaf_nodes=8).fit(train, y)
    assert log_loss(y, model.predict_proba(test)) < 0.7 * log_loss(y, np.full(60_000, y.mean()))


@pytest.mark.parametrize("l2", ["auto", 0])
def test_separated_classes_stay_finite(l2):
    y = X[:, 0].round(1) > 0
    model = FastMarginClassifier(n_estimators=400, learning_rate=0.5, l2_regularization=l2)
    assert model.fit(X.round(1), y).predict_proba(X.round(1))[:, 1] == pytest.approx(
        1.0 * y, abs=0.01
    )


def test_crowded_bins_give_exact_means():
    y = 1.0 * (np.arange(600_000) % 5 < 2)
    model = regressor(n_estimators=1, learning_rate=1, n_jobs=2).fit(y[:, None], y)
    assert model.predict([[0], [1]]) == pytest.approx([0, 1], abs=1e-7)


def test_nothing_to_learn():
    assert regressor().fit(np.ones_like(X), Y).predict(X) == pytest.approx(np.full(3000, Y.mean()))
    assert set(regressor().fit(X, np.full(3000, 3.25)).predict(X)) == {3.25}
    assert regressor().fit(X[:1], Y[:1]).predict(X[:2]).tolist() == [Y[0], Y[0]]


def test_infinities_and_missing_values_are_told_apart():
    group = np.arange(3000) % 4
    column = np.choose(group, [-np.inf, X[:, 0], np.inf, np.nan])[:, None]
    assert regressor(n_estimators=80).fit(column, group).predict(column) == pytest.approx(
        group, abs=1e-3
    )


@pytest.mark.parametrize(("n_levels", "n_rows"), [(8, 120), (600, 24_000), (3000, 90_000)])
def test_categories_are_learned(n_levels, n_rows):
    shop = rng.integers(n_levels, size=n_rows)
    frame, y = pd.DataFrame({"shop": shop.astype(str)}), rng.choice([-1.0, 1.0], n_levels)[shop]
    model = regressor(n_estimators=80).fit(frame, y)
    assert model.score(frame, y) > 0.9
    assert len(set(model.predict(pd.DataFrame({"shop": ["new", "other", None]})))) == 1


def test_small_leaves_allow_rare_levels():
    shop = np.append(rng.integers(20, size=3000), [99] * 6)
    model = regressor(min_samples_leaf=1).fit(pd.DataFrame({"shop": shop.astype(str)}), shop == 99)
    assert model.predict(pd.DataFrame({"shop": ["99", "1"]})) == pytest.approx([1, 0], abs=0.01)


def test_narrow_numpy_integers_are_integers():
    options = {"max_depth": 12, "min_samples_leaf": 3, "max_leaf_nodes": 100, "max_bins": 127}
    narrow = regressor(**{name: np.int8(value) for name, value in options.items()})
    assert np.array_equal(narrow.fit(X, Y).predict(X), regressor(**options).fit(X, Y).predict(X))


def test_sparse_and_dense_give_one_model():
    holed = X * (rng.random(X.shape) < 0.3)
    expected = regressor().fit(holed, Y).predict(holed)
    assert np.array_equal(
        regressor().fit(scipy.sparse.coo_array(holed), Y).predict(holed), expected
    )


def test_threads_share_a_model_and_fit_side_by_side():
    model = regressor(n_jobs=2).fit(X, Y)
    batches = [slice(7 * i, 7 * i + size) for i, size in enumerate([1, 30, 1000] * 10)]
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(lambda rows: model.predict(X[rows]), batches))
        others = list(pool.map(lambda _: regressor(n_jobs=2).fit(X, Y).predict(X), range(4)))
    expected = model.predict(X)
    assert all(np.array_equal(p, expected[rows]) for p, rows in zip(parts, batches, strict=True))
    assert all(np.array_equal(other, expected) for other in others)


def fit_on_two_threads():
    return regressor(n_estimators=5, n_jobs=2).fit(np.tile(X, (9, 1)), np.tile(Y, 9)).predict(X)


@pytest.mark.skipif(sys.platform != "linux", reason="fork is safe only on Linux")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_train():
    expected = fit_on_two_threads()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(fit_on_two_threads).get(timeout=120), expected)


def test_ctrl_c_stops_a_fit_and_keeps_the_model():
    model = regressor(n_jobs=2).fit(X, Y)
    expected = model.predict(X)
    model.set_params(n_estimators=10**6, max_leaf_nodes=None, min_samples_leaf=1)
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(rng.normal(size=(30_000, 40)), rng.normal(size=30_000))
    assert np.array_equal(model.predict(X), expected)
