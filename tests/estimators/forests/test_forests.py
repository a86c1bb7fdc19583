import _thread
import threading

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from reference.forest import draws
from sklearn.datasets import load_diabetes, load_digits, load_wine
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import accuracy_score, mean_absolute_error, r2_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastmargin import (
    FastForestClassifier,
    FastForestRegressor,
    FastTreeClassifier,
    FastTreeRegressor,
)
from fastmargin._estimators.tree_estimator import model_of

X, Y = load_diabetes(return_X_y=True)
LABELS = np.array(["low", "middle", "high"])[np.digitize(Y, [100, 200])]


def bootstrap_failures(model):
    reason = "Repeating rows changes the draws, as in scikit-learn's forests."
    names = (f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse"))
    return dict.fromkeys(names, reason) if model.bootstrap else {}


@parametrize_with_checks(
    [FastForestClassifier(5), FastForestRegressor(5), FastTreeClassifier(), FastTreeRegressor()],
    expected_failed_checks=bootstrap_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "limit",
    [
        {"max_depth": 3},
        {"max_leaf_nodes": 9},
        {"min_samples_leaf": 0.06},
        {"min_samples_split": 0.2},
        {"min_weight_fraction_leaf": 0.07},
    ],
)
def test_a_tree_with_a_bin_for_each_value_is_scikit_learns(limit):
    weight = np.random.default_rng(0).uniform(0.5, 2, len(Y))
    for ours, theirs, y, method in [
        (FastTreeRegressor, DecisionTreeRegressor, Y, "predict"),
        (FastTreeClassifier, DecisionTreeClassifier, LABELS, "predict_proba"),
    ]:
        model = ours(max_bins=1000, **limit).fit(X, y, weight)
        peer = theirs(random_state=0, **limit).fit(X, y, weight)
        np.testing.assert_allclose(getattr(model, method)(X), getattr(peer, method)(X))
        np.testing.assert_allclose(model.feature_importances_, peer.feature_importances_)


@pytest.mark.parametrize(
    ("ours", "theirs", "load"),
    [
        (FastForestClassifier, RandomForestClassifier, load_digits),
        (FastForestRegressor, RandomForestRegressor, load_diabetes),
    ],
)
def test_a_forest_scores_like_scikit_learns(ours, theirs, load):
    data = load(return_X_y=True)
    model, peer = (cls(100, oob_score=True, random_state=0).fit(*data) for cls in (ours, theirs))
    assert model.oob_score_ == pytest.approx(peer.oob_score_, abs=0.025)


def test_out_of_bag_predictions_come_from_the_trees_that_missed_the_row():
    model = FastForestRegressor(20, max_samples=0.5, oob_score=True, random_state=7).fit(X, Y)
    trees, leaves = model_of(model).ensemble.trees, model.apply(X)
    of_tree = [trees.select(t, t + 1) for t in range(20)]
    each = [20 * tree.value[tree.column < 0, 0][leaves[:, t]] for t, tree in enumerate(of_tree)]
    missed = [draws(7, t, len(Y), len(Y) // 2) == 0 for t in range(20)]
    np.testing.assert_allclose(model.oob_prediction_, np.average(each, 0, missed))
    assert model.oob_score_ == pytest.approx(r2_score(Y, model.oob_prediction_))
    model.set_params(oob_score=mean_absolute_error).fit(X, Y)
    assert model.oob_score_ == pytest.approx(np.abs(Y - model.oob_prediction_).mean())
    assert not hasattr(model.set_params(oob_score=False).fit(X, Y), "oob_prediction_")


def test_rows_in_every_bag_are_left_out_of_the_score():
    with pytest.warns(UserWarning, match="Every tree drew"):
        model = FastForestClassifier(2, oob_score=accuracy_score).fit(X, LABELS)
    shares = model.oob_decision_function_
    is_known = ~np.isnan(shares[:, 0])
    assert 0.5 < is_known.mean() < 0.7
    np.testing.assert_allclose(shares[is_known].sum(axis=1), 1)
    assert model.oob_score_ == np.mean((model.classes_[shares.argmax(axis=1)] == LABELS)[is_known])


def test_rows_of_weight_zero_are_absent_and_out_of_every_bag():
    kept = np.arange(len(Y)) % 3 > 0
    model = FastForestRegressor(40, oob_score=True).fit(X, Y, 0.1 * kept)
    expected = FastForestRegressor(40, oob_score=True).fit(X[kept], Y[kept])
    assert model.oob_score_ == expected.oob_score_
    np.testing.assert_array_equal(model.oob_prediction_[kept], expected.oob_prediction_)
    np.testing.assert_array_equal(model.oob_prediction_[~kept], expected.predict(X[~kept]))


@pytest.mark.parametrize("unit", [2.0**-1000, 2.0**1010])
def test_the_units_of_targets_and_weights_do_not_matter(unit):
    weight = 1.0 + np.arange(len(Y)) % 5
    expected = FastForestRegressor(32, oob_score=True).fit(X, Y, weight)
    model = FastForestRegressor(32, oob_score=True).fit(X, Y * unit, weight * unit)
    np.testing.assert_array_equal(model.predict(X) / unit, expected.predict(X))
    np.testing.assert_allclose(model.feature_importances_, expected.feature_importances_)
    assert model.oob_score_ == pytest.approx(expected.oob_score_)


@pytest.mark.parametrize("extreme", ["target", "weight", "offset"])
def test_one_extreme_does_not_blur_the_other_rows(extreme):
    x = np.linspace(0, 1, 200)[:, None]
    y, weight = 1.0 * (x[:, 0] > 0.3), np.ones(200)
    if extreme == "offset":
        y += 1e15
    else:
        {"target": y, "weight": weight}[extreme][-1] = 1e30
    model = FastTreeRegressor(max_depth=2).fit(x, y, weight)
    np.testing.assert_array_equal(model.predict(x), y)


def test_a_tree_splits_even_where_no_split_gains():
    corners = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]})
    for data in (corners, corners.astype(str)):
        assert FastTreeClassifier().fit(data, [0, 1, 1, 0]).predict(data).tolist() == [0, 1, 1, 0]


def test_constant_columns_leave_the_prior():
    model = FastTreeClassifier().fit(np.ones((4, 2)), ["a", "b", "b", "b"])
    assert model.predict_proba([[0, 5]]).tolist() == [[0.25, 0.75]]


@pytest.mark.parametrize("like", [0, 1])
def test_missing_values_learn_their_side_or_join_the_heavier(like):
    x = np.array([[0.0], [1], [2], [3], [4], [np.nan]])
    y = np.array([like, like, like, 1 - like, 1 - like, 1])
    stump = FastTreeClassifier(max_depth=1)
    assert stump.fit(x, y).predict(x).tolist() == y.tolist()
    assert stump.fit(x[:5], y[:5]).predict(x[5:]) == like
    assert stump.fit(x, np.isnan(x[:, 0])).predict([[1e9], [np.nan]]).tolist() == [False, True]


def test_one_split_divides_thousands_of_levels():
    rng = np.random.default_rng(0)
    level = rng.integers(0, 3000, 20_000)
    y = (rng.random(3000) < 0.3)[level]
    model = FastTreeClassifier(max_depth=1).fit(frame := pd.DataFrame({"c": level.astype(str)}), y)
    assert model.score(frame, y) == 1
    assert not model.predict(pd.DataFrame({"c": ["new"]}))[0]


def test_a_column_of_names_does_not_crowd_out_the_signal():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=4000), "id": rng.integers(0, 2000, 4000)})
    y = frame["x"] + rng.normal(size=4000) > 0
    model = FastForestClassifier(10, max_features=2, max_depth=3, categorical_features=["id"])
    assert model.fit(frame, y).feature_importances_[0] > 0.9


def test_a_sparse_matrix_too_large_to_be_dense():
    rng = np.random.default_rng(0)
    y = rng.random(100_000) < 0.5
    rows = np.flatnonzero(y)
    data = scipy.sparse.csr_array((y[rows] * 1.0, (rows, 999_990 + rows % 9)), (len(y), 10**6))
    assert FastForestClassifier(3).fit(data, y).score(data, y) == 1


@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample", {"a": 9, "b": 1}])
def test_class_weights_move_the_shares(class_weight):
    model = FastForestClassifier(class_weight=class_weight)
    model.fit(np.ones((500, 1)), ["a"] * 50 + ["b"] * 450)
    assert model.predict_proba([[1]])[0] == pytest.approx(0.5, abs=0.02)


def test_costs_at_fit_and_at_predict():
    data, y = load_wine(return_X_y=True)
    model = FastForestClassifier(20, max_depth=1, cost_matrix=[[0, 1, 1], [1, 0, 1], [1e3, 1e3, 0]])
    shares = model.fit(data, y).predict_proba(data)
    assert np.array_equal(model.predict(data), (shares @ model.cost_matrix).argmin(axis=1))
    assert np.array_equal(model.predict(data, 1 - np.eye(3)), shares.argmax(axis=1))
    assert np.sum(model.predict(data) == 2) > np.sum(shares.argmax(axis=1) == 2)


@pytest.mark.parametrize(("spelling", "count"), [("sqrt", 3), ("log2", 3), (0.55, 5), (None, 10)])
def test_spellings_of_max_features(spelling, count):
    one, same, other = (
        FastForestRegressor(2, max_features=each).fit(X, Y).predict(X)
        for each in (spelling, count, count - 1)
    )
    assert np.array_equal(one, same) and not np.array_equal(one, other)


@pytest.mark.parametrize(
    "parameters",
    [
        {"n_estimators": 0},
        {"max_features": 11},
        {"max_features": "auto"},
        {"max_samples": 443},
        {"max_samples": 0.5, "bootstrap": False},
        {"oob_score": True, "bootstrap": False},
        {"min_samples_leaf": 0},
        {"class_weight": "even"},
        {"cost_matrix": [[0, 1], [1, 0]]},
    ],
)
def test_a_bad_parameter_is_named_and_leaves_the_model(parameters):
    model = FastForestClassifier(2).fit(X, Y > 150)
    before = model.predict(X)
    with pytest.raises(ValueError, match=next(iter(parameters))):
        model.set_params(**parameters).fit(X, LABELS)
    np.testing.assert_array_equal(model.predict(X), before)


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_ctrl_c_stops_a_long_fit(n_jobs, any_thread_count):
    data = np.random.default_rng(0).normal(size=(20_000, 20))
    model = FastForestRegressor(10**5, n_jobs=n_jobs, min_samples_leaf=50)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, _thread.interrupt_main).start()
        model.fit(data, data[:, 0])
    assert not hasattr(model, "n_features_in_")


def test_verbose_shows_progress_and_changes_nothing(capsys):
    shown = FastForestRegressor(6, verbose=True).fit(X, Y).predict(X)
    assert "6/6" in capsys.readouterr().err
    np.testing.assert_array_equal(shown, FastForestRegressor(6).fit(X, Y).predict(X))
