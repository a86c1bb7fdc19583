"""Several targets and several labels, with a tree for each."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.exceptions import DataConversionWarning
from sklearn.model_selection import cross_val_predict, cross_val_score

import fastmargin
from fastmargin import FastMarginClassifier, FastMarginRegressor, MinimumCostClassifier

rng = np.random.default_rng(0)
X = rng.uniform(-1, 1, (900, 4))
Y = np.column_stack([X[:, 0], X[:, 1] * X[:, 2], X[:, 0] + X[:, 3]]) + rng.normal(0, 0.2, (900, 3))
LABELS, WEIGHT = (Y > 0.1).astype(int), rng.uniform(0.5, 2, 900)
SMALL = {"n_estimators": 10, "learning_rate": 0.3, "max_leaf_nodes": 4, "n_jobs": 1}


def regressor(**options):
    return FastMarginRegressor(**SMALL | options)


def classifier(**options):
    return FastMarginClassifier(**SMALL | options)


def assert_alike(together, apart):
    """The rounding of each tree's derivatives is drawn by the tree's number."""
    assert together.shape == apart.shape
    assert np.abs(together - apart).mean() < 0.03 * apart.std()


@pytest.mark.parametrize(
    "loss", ["squared_error", "huber", "expectile", "poisson", "gamma", "cross_entropy"]
)
def test_each_target_is_fitted_as_if_alone(loss):
    y, offset = 1 / (1 + np.exp(-2 * Y)), Y[::-1] / 10
    together = regressor(loss=loss).fit(X, y, WEIGHT, offset=offset)
    apart = [regressor(loss=loss).fit(X, y[:, k], WEIGHT, offset=offset[:, k]) for k in range(3)]
    assert_alike(together.predict(X), np.column_stack([each.predict(X) for each in apart]))


@pytest.mark.parametrize("loss", ["absolute_error", "quantile", "relative_error"])
def test_each_target_starts_from_its_own_median(loss):
    model = regressor(loss=loss).fit(X, Y / 4)
    assert_allclose(model.predict(X[:1], n_iter=0)[0], np.median(Y / 4, axis=0))
    assert model.score(X, Y / 4) > 0.5


@pytest.mark.parametrize("loss", ["logistic", "boosting", "savage", "hinge"])
def test_each_label_is_fitted_as_if_alone(loss):
    together = classifier(loss=loss).fit(X, LABELS, WEIGHT)
    apart = [classifier(loss=loss).fit(X, y, WEIGHT) for y in LABELS.T]
    scores = together.decision_function(X)
    assert_alike(scores, np.column_stack([each.decision_function(X) for each in apart]))
    assert_array_equal(together.predict(X), (scores > 0).astype(np.int64), strict=True)
    if loss != "hinge":
        assert_array_equal(together.predict_proba(X), together.loss_.inverse_link(scores))


@pytest.mark.parametrize(
    "form",
    [scipy.sparse.csr_array, pd.DataFrame, pl.DataFrame, np.ndarray.tolist, lambda y: y > 0],
)
def test_labels_in_any_form_give_the_same_model(form):
    expected = classifier().fit(X, LABELS).predict_proba(X)
    assert_array_equal(classifier().fit(X, form(LABELS)).predict_proba(X), expected)


@pytest.mark.parametrize(("make", "y"), [(regressor, Y), (classifier, LABELS)])
def test_one_column_is_one_target(make, y):
    with pytest.warns(DataConversionWarning):
        model = make().fit(X, y[:, :1])
    assert_array_equal(model.predict(X), make().fit(X, y[:, 0]).predict(X), strict=True)


def test_the_metrics_are_means_over_the_columns():
    def largest(y_true, y_pred, sample_weight):
        return np.abs(y_true - y_pred).max()

    model = regressor(metric=["loss", "mae", largest]).fit(X, Y, WEIGHT)
    found, given = model.history_["training"], (Y, model.predict(X))
    mae = metrics.mean_absolute_error(*given, sample_weight=WEIGHT)
    assert_allclose([found["mae"][-1], found["largest"][-1]], [mae, largest(*given, None)])

    model = classifier(metric=["loss", "error_rate", "auc"]).fit(X, LABELS)
    chances = model.predict_proba(X)
    expected = [
        metrics.log_loss(LABELS.ravel(), chances.ravel()),
        metrics.hamming_loss(LABELS, model.predict(X)),
        metrics.roc_auc_score(LABELS, chances),
    ]
    assert_allclose([each[-1] for each in model.history_["training"].values()], expected)


@pytest.mark.parametrize("n_labels", [2, 3])
def test_scikit_learn_scores_the_probabilities_of_every_label(n_labels):
    y = LABELS[:, :n_labels]
    assert cross_val_score(classifier(), X, y, cv=2, scoring="roc_auc").min() > 0.75
    assert cross_val_predict(classifier(), X, y, cv=2, method="predict_proba").shape == y.shape


@pytest.mark.parametrize(("make", "y"), [(regressor, Y), (classifier, LABELS)])
def test_stopping_continuing_explaining_and_saving(make, y, tmp_path):
    stopped = make(n_estimators=300, max_leaf_nodes=31, early_stopping=True).fit(X, y)
    assert stopped.n_iter_ == 1 + np.argmin(*stopped.history_["validation"].values()) < 100

    model = make(n_estimators=4, warm_start=True).fit(X, y).set_params(n_estimators=10).fit(X, y)
    scores = getattr(model, "decision_function", model.predict)(X)
    assert_allclose(model.predict(X), make().fit(X, y).predict(X), atol=1e-6)
    assert_allclose(model.contributions(X).sum(axis=2), scores, atol=1e-9)
    assert model.refit_leaves(X, y).score(X, y) == pytest.approx(model.score(X, y), abs=0.01)
    model.save(tmp_path / "model")
    assert_array_equal(fastmargin.load(tmp_path / "model").predict(X), model.predict(X))


@pytest.mark.parametrize(("make", "y"), [(regressor, Y), (classifier, LABELS)])
def test_the_exports_predict_the_same(make, y):
    lightgbm, xgboost = map(pytest.importorskip, ("lightgbm", "xgboost"))
    onnxruntime = pytest.importorskip("onnxruntime")
    model = make().fit(X, y)
    expected = getattr(model, "predict_proba", model.predict)(X)
    assert_allclose(lightgbm.Booster(model_str=model.to_lightgbm()).predict(X), expected)
    booster = xgboost.Booster(model_file=model.to_xgboost())
    assert_allclose(booster.inplace_predict(X), expected, atol=1e-5)
    graph = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    assert_allclose(graph.run(["predictions"], {"X": X})[0], expected, atol=1e-9)


def test_a_custom_loss_gets_targets_shaped_like_the_scores():
    model = regressor(loss=lambda y, scores: (scores - y, np.ones_like(y))).fit(X, Y)
    assert model.score(X, Y) > 0.6


@pytest.mark.parametrize(
    ("model", "y", "further", "message"),
    [
        (regressor(loss="quantile", quantile=[0.2, 0.8]), Y, {}, "one score each"),
        (regressor(), Y, {"X_val": X, "y_val": Y[:, :2]}, "y_val has 2 columns, but 3"),
        (regressor(), Y * [1, 1, np.nan], {}, r"y \(column 2\) contains NaN"),
        (classifier(), 2 * LABELS, {}, "0 or 1 in each column"),
        (classifier(class_weight="balanced"), LABELS, {}, "class_weight has no meaning"),
        (classifier(cost_matrix=1 - np.eye(2)), LABELS, {}, "cost_matrix has no meaning"),
        (MinimumCostClassifier(classifier()), LABELS, {}, "one column of labels"),
    ],
)
def test_what_has_no_meaning_is_refused(model, y, further, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y, **further)


def test_a_model_of_labels_takes_neither_costs_nor_classes_later():
    model = classifier(warm_start=True).fit(X, LABELS)
    with pytest.raises(ValueError, match="cost_matrix has no meaning"):
        model.predict(X, 1 - np.eye(2))
    with pytest.raises(ValueError, match="y must stay as it was: several labels"):
        model.fit(X, LABELS.sum(axis=1))
    with pytest.raises(ValueError, match="has 3 outputs, and these give 2"):
        model.fit(X, LABELS[:, :2])
