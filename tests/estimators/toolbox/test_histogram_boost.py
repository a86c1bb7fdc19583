import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from reference.histogram_boosting import boost
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastmargin
from fastmargin import HistogramBoostClassifier
from fastmargin._estimators.toolbox.histogram_boost import PAPER_WIDTHS
from fastmargin._estimators.tree_estimator import model_of
from fastmargin._kernels.runtime.team import Team


@pytest.fixture(scope="module")
def discrete():
    """Few enough values that each has a bin of its own, in any fold."""
    rng = np.random.default_rng(0)
    X = rng.integers(5, size=(300, 4))
    return X, (np.sin(X[:, 0]) + 0.4 * X[:, 1] + rng.normal(size=300) > 1).astype(int)


@pytest.fixture(scope="module")
def mixed():
    rng = np.random.default_rng(1)
    X = pd.DataFrame(
        {
            "size": rng.normal(size=400),
            "kind": rng.choice(["a", "b", "c", None], 400),
            "flat": 1.0,
            "noise": rng.choice([-np.inf, 0, 1, np.inf], 400),
        }
    )
    signal = X["size"] + 2 * (X["kind"] == "b") + rng.normal(size=400)
    X.loc[signal > 2.5, "size"] = np.nan
    return X, np.where(signal > 0.5, "yes", "no")


@parametrize_with_checks(
    [HistogramBoostClassifier(margin_width="cv", cv=2, n_estimators=10)],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "bins are quantiles of unweighted rows"
        for kind in ("dense", "sparse")
    },
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("loss", "width"), [("logistic", 1), ("logistic", 0.25), ("boosting", 5), ("exponential", None)]
)
def test_every_round_matches_the_plain_algorithm(discrete, loss, width):
    X, y = discrete
    weight = np.random.default_rng(0).uniform(1e5, 3e5, len(y))
    model = HistogramBoostClassifier(
        loss=loss, margin_width=width, n_estimators=12, learning_rate=0.7
    ).fit(X, y, weight)
    expected = list(boost(X.T, 2 * y - 1, weight, model.loss_, 12, 0.7))
    np.testing.assert_allclose(list(model.staged_decision_function(X)), expected, atol=1e-5)


def test_the_width_is_the_one_that_a_grid_search_chooses(discrete):
    folds = KFold(3)
    model = HistogramBoostClassifier(margin_width="cv", cv=folds, n_estimators=8).fit(*discrete)
    grid = GridSearchCV(
        HistogramBoostClassifier(n_estimators=8),
        {"margin_width": PAPER_WIDTHS},
        cv=folds,
        scoring={"score": "neg_log_loss", "accuracy": "accuracy"},
        refit="score",
    ).fit(*discrete)
    ours, theirs = model.cv_results_, grid.cv_results_
    for key in ("mean_test_score", "std_test_score", "rank_test_score", "split1_test_score"):
        np.testing.assert_allclose(ours[key], theirs[key])
    np.testing.assert_allclose(ours["mean_test_error_rate"], 1 - theirs["mean_test_accuracy"])
    assert model.margin_width_ == model.loss_.margin_width == grid.best_params_["margin_width"]
    np.testing.assert_array_equal(model.predict_proba(discrete[0]), grid.predict_proba(discrete[0]))


def test_widths_in_batches_score_as_they_do_together(discrete, monkeypatch):
    together = HistogramBoostClassifier(margin_width="cv").fit(*discrete).cv_results_
    monkeypatch.setattr("fastmargin._training.histogram_boosting._MOST_SCORES_AT_ONCE", 2000)
    apart = HistogramBoostClassifier(margin_width="cv").fit(*discrete).cv_results_
    np.testing.assert_array_equal(apart["mean_test_score"], together["mean_test_score"])


@pytest.mark.parametrize("loss", ["logistic", "boosting"])
@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
def test_real_data_is_learned(load, loss):
    X, y = load(return_X_y=True)
    model = HistogramBoostClassifier(loss=loss, margin_width="cv").fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.88


def test_sparse_input_gives_the_dense_model(discrete):
    X, y = discrete[0] - 1.0, discrete[1]
    dense, sparse = (
        HistogramBoostClassifier(margin_width="cv").fit(data, y).decision_function(X)
        for data in (X, scipy.sparse.csr_array(X))
    )
    np.testing.assert_allclose(sparse, dense, atol=1e-6)


def test_shape_functions_add_up_to_the_score(mixed):
    X, y = mixed
    model = HistogramBoostClassifier().fit(X, y)
    model_of(model).ensemble.validate()
    total = np.zeros(len(X))
    for name, values in X.items():
        shape = model.shape_function(name)
        if shape.levels is None:
            scores = shape.scores[np.searchsorted(shape.edges, values.fillna(0))]
        else:
            scores = values.map(dict(zip(shape.levels, shape.scores, strict=True)))
        total += np.where(values.isna(), shape.missing, scores)
    np.testing.assert_allclose(
        model.decision_function(X) - total, model_of(model).ensemble.base_scores[0]
    )
    assert model.shape_function("size").missing > 1
    assert model.shape_function("flat").scores.tolist() == [0]
    assert model.feature_importances_[:2].sum() > 0.9


def test_shap_values_are_the_centred_shape_functions(discrete):
    X, y = discrete
    model = HistogramBoostClassifier().fit(X, y)
    shape = model.shape_function(0)
    scores = shape.scores[np.searchsorted(shape.edges, X[:, 0])]
    values = model_of(model).ensemble.contributions(model._encode(X), Team(1))
    np.testing.assert_allclose(values[:, 0, 0], scores - scores.mean(), atol=1e-9)


def test_constant_columns_predict_the_prior():
    model = HistogramBoostClassifier(margin_width="cv").fit(np.ones((20, 2)), [0] * 15 + [1] * 5)
    np.testing.assert_allclose(model.predict_proba(np.ones((1, 2))), [[0.75, 0.25]])


def test_a_saved_model_predicts_the_same(mixed, tmp_path):
    model = HistogramBoostClassifier(margin_width="cv", cost_matrix=[[0, 1], [9, 0]]).fit(*mixed)
    model.save(tmp_path / "model")
    loaded = fastmargin.load(tmp_path / "model")
    expected = np.where(model.predict_proba(mixed[0])[:, 1] > 0.1, "yes", "no")
    np.testing.assert_array_equal(loaded.predict(mixed[0]), expected)


@pytest.mark.parametrize(
    ("params", "error", "message"),
    [
        ({"loss": "exponential", "margin_width": "cv"}, ValueError, "has no width"),
        ({"margin_width": "auto"}, ValueError, "margin_width must be"),
        ({"loss": "hinge", "cost_matrix": 1 - np.eye(2)}, ValueError, "needs probabilities"),
        ({"loss": "exponential", "learning_rate": 1e3}, FloatingPointError, "diverged"),
    ],
)
def test_bad_settings_are_named(discrete, params, error, message):
    with pytest.raises(error, match=message):
        HistogramBoostClassifier(**params).fit(*discrete)


def test_folds_without_a_choice_warn(discrete):
    with pytest.warns(UserWarning, match="no effect"):
        HistogramBoostClassifier(cv=3).fit(*discrete)
