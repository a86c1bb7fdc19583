"""The rules of HistGradientBoosting for rows, levels, classes and names, beside its own."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble as theirs
from sklearn.model_selection import train_test_split

import fastmargin.compat.sklearn as ours

RNG, N_ROWS = np.random.default_rng(0), 1500
SHARES = np.arange(1, 26) ** -1.5  # the last levels have a handful of rows
LEVELS = RNG.choice(25, N_ROWS, p=SHARES / SHARES.sum())
X = np.column_stack([RNG.integers(0, 30, (N_ROWS, 2)), LEVELS]).astype(float)
Y = X[:, 0] / 10 + np.sin(X[:, 1]) + RNG.normal(size=25)[LEVELS] + RNG.normal(0, 0.3, N_ROWS)
CLASSES = np.digitize(Y, np.quantile(Y, [0.3, 0.5]))
WEIGHT = RNG.exponential(size=N_ROWS)
FRAME = pd.DataFrame(X, columns=list("abc")).astype({"c": int}).astype({"c": "category"})


def fit(library, X, y, weight=None, **params):
    kind = "Regressor" if y.dtype == float else "Classifier"
    usual = {"max_iter": 4, "max_leaf_nodes": 6, "random_state": 0}
    return getattr(library, f"HistGradientBoosting{kind}")(**usual | params).fit(X, y, weight)


def raw_scores(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def assert_agree(X, y, weight=None, new=None, **params):
    models = [fit(library, X, y, weight, **params) for library in (ours, theirs)]
    assert_allclose(*(raw_scores(m, X if new is None else new) for m in models), atol=1e-6)
    assert_allclose(*(m.train_score_ for m in models), atol=1e-6)
    assert_allclose(*(m.validation_score_ for m in models), atol=1e-6)


@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("n_rows", [300, 250_000])  # the bins of the second come from a sample
def test_a_fraction_is_the_same_split_by_hand(layout, n_rows):
    rng = np.random.default_rng(1)
    X, weight = rng.normal(size=(n_rows, 2)), rng.exponential(size=n_rows)
    X, y = layout(X), X.prod(axis=1)
    by_fraction = fit(ours, X, y, weight, early_stopping=True)
    seed = np.random.RandomState(0).randint(2**32 - 1, dtype="u8")
    parts = train_test_split(X, y, weight, test_size=0.1, random_state=seed)
    held = dict(zip(["X_val", "y_val", "sample_weight_val"], parts[1::2], strict=True))
    by_hand = sklearn.clone(by_fraction).fit(*parts[::2], **held)
    assert_array_equal(by_hand.predict(X), by_fraction.predict(X))
    assert_array_equal(by_hand.validation_score_, by_fraction.validation_score_)


@pytest.mark.parametrize("y", [Y, CLASSES > 1, CLASSES], ids=["real", "two", "three"])
@pytest.mark.parametrize("weight", [None, WEIGHT], ids=["plain", "weighted"])
def test_sets_of_levels_are_scikit_learns(y, weight):
    new = X.copy()
    new[::3, 2], new[1::9, 2] = 99, np.nan
    assert_agree(X, y, weight, new, categorical_features=[2])


@pytest.mark.parametrize("n_rare", [3, 9, 11, 30])
def test_a_rare_level_among_few_stays_with_the_rest(n_rare):
    codes = np.repeat([0.0, 1, 2, -1], [300, 280, 250, n_rare])[:, None]
    y = np.repeat([0.0, 1, 0.2, 9], [300, 280, 250, n_rare])
    new = np.array([[-1], [0], [1], [2], [7], [np.nan]])
    assert_agree(codes, y, new=new, categorical_features=[0], min_samples_leaf=1)


def test_weightless_rows_count_towards_a_leaf():
    assert_agree(X, Y, WEIGHT * (np.arange(N_ROWS) % 2), min_samples_leaf=150)


def test_weightless_rows_place_no_edge():
    x, y, weight = np.repeat([[0, 1, 10], [0, 0, 1], [1, 0, 1]], 30, axis=1).astype(float)
    model = fit(ours, x[:, None], y, weight, max_iter=1, learning_rate=1)
    assert_allclose(model.predict([[4.9], [5.1]]), [0, 1], atol=1e-6)


@pytest.mark.parametrize("fraction", [0.1, None])
@pytest.mark.parametrize(("y", "scoring"), [(Y, "r2"), (CLASSES, "neg_log_loss")])
def test_a_scorer_sees_the_same_ten_thousand_rows(y, scoring, fraction):
    assert_agree(np.tile(X, (8, 1)), np.tile(y, 8), scoring=scoring, validation_fraction=fraction)


@pytest.mark.parametrize("declared", ["from_dtype", None, ["a"], ["c"], [False, False, True]])
def test_an_explicit_list_overrules_the_dtypes(declared):
    assert_agree(FRAME, Y, categorical_features=declared)
    assert FRAME["c"].dtype == "category"


def test_class_weights_go_by_label_or_else_by_position():
    assert_agree(X, CLASSES + 1, class_weight={0: 1, 1: 5, 2: 2})
    expected = fit(theirs, X, CLASSES, class_weight={0: 5}).predict_proba(X)
    with pytest.warns(UserWarning, match="taken as labels"):
        model = fit(ours, X, CLASSES + 1, class_weight={1: 5})
    assert_allclose(model.predict_proba(X), expected, atol=1e-6)


@pytest.mark.parametrize(("fitted_on", "given"), [(FRAME, X), (X, FRAME)])
def test_names_on_one_side_only_give_a_warning(fitted_on, given):
    model = fit(ours, fitted_on, Y)
    with pytest.warns(UserWarning, match="by position") as caught:
        assert_array_equal(model.predict(given), model.predict(fitted_on))
    assert [each.filename for each in caught] == [__file__]


@pytest.mark.parametrize("y", [Y, CLASSES], ids=["real", "three"])
def test_a_warm_start_is_one_long_fit(y):
    options = {"early_stopping": True, "max_features": 0.5, "categorical_features": [2]}
    warm = fit(ours, X, y, warm_start=True, **options).set_params(max_iter=8).fit(X, y)
    whole = fit(ours, X, y, max_iter=8, **options)
    assert_allclose(raw_scores(warm, X), raw_scores(whole, X), atol=1e-9)
    assert_allclose(warm.validation_score_, whole.validation_score_)
