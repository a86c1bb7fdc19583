"""Whole fits with vector leaves, beside every other capability of the booster."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse
import xgboost
from reference import exported, sessions
from reference.fits import assert_same_model, awkward_frame, bits_of
from sklearn.metrics import log_loss

import fastmargin
from fastmargin import FastMarginClassifier, FastMarginRegressor
from fastmargin._estimators.tree_estimator import model_of
from fastmargin._training.rounds.settings import RoundSettings

X, TARGETS = awkward_frame(1200)
X = X[["x", "gaps", "late", "shade", "flag"]]
X_NEW, NEW = awkward_frame(400, seed=1)
X_NEW = X_NEW[X.columns]
SETTINGS = replace(sessions.SETTINGS, vector_leaves=True)
ROUNDS = {
    "plain": {},
    "sampled": {"subsample": 0.6, "max_features": 0.6, "max_features_per_tree": 0.8},
    "bagged": {"subsample": 0.6, "subsample_every": 2},
    "goss": {"subsample": 0.5, "sampling": "goss"},
    "gradient": {"subsample": 0.5, "sampling": "gradient"},
    "dart": {"boosting": "dart", "drop_rate": 0.4},
    "forest": {"boosting": "forest", "subsample": 0.6, "learning_rate": 0.1},
    "parallel": {"parallel_trees": 3, "subsample": 0.6},
}


def classifier(**parameters):
    usual = {"n_estimators": 8, "max_leaf_nodes": 8, "learning_rate": 0.4, "vector_leaves": True}
    return FastMarginClassifier(**usual | parameters)


@pytest.fixture(scope="module")
def fitted():
    return classifier().fit(X, TARGETS["many"], sample_weight=TARGETS["weight"])


@pytest.mark.parametrize("name", ROUNDS)
def test_every_kind_of_round_learns_and_keeps_true_scores(name):
    options = {"metric": "log_loss", "early_stopping": False, **ROUNDS[name]}
    model, other = (
        classifier(n_jobs=n, **options).fit(X, TARGETS["many"], X_val=X_NEW, y_val=NEW["many"])
        for n in (1, 2)
    )
    assert_same_model(model, other)
    trees = model_of(model).ensemble.trees
    assert (len(trees), trees.value.shape[1]) == (8 * model.parallel_trees, 3)
    for part, rows, y in [("training", X, TARGETS["many"]), ("validation", X_NEW, NEW["many"])]:
        loss = log_loss(y, model.predict_proba(rows))
        assert model.history_[part]["log_loss"][-1] == pytest.approx(loss)
        assert loss < 0.7  # the classes' shares alone give 0.98


@pytest.mark.parametrize("name", ["plain", "sampled", "dart", "forest", "parallel"])
def test_a_continued_fit_is_the_whole_fit(name):
    whole = classifier(**ROUNDS[name]).fit(X, TARGETS["many"])
    parts = classifier(n_estimators=3, warm_start=True, **ROUNDS[name]).fit(X, TARGETS["many"])
    parts.set_params(n_estimators=8).fit(X, TARGETS["many"])
    np.testing.assert_allclose(parts.predict_proba(X_NEW), whole.predict_proba(X_NEW), atol=1e-6)


def test_the_kind_of_leaves_stays_in_a_continued_fit():
    model = classifier(n_estimators=2, warm_start=True).fit(X, TARGETS["many"])
    with pytest.raises(ValueError, match="trees a round"):
        model.set_params(n_estimators=4, vector_leaves=False).fit(X, TARGETS["many"])
    model = classifier(n_estimators=2, warm_start=True, vector_leaves=False).fit(X, TARGETS["many"])
    model.set_params(n_estimators=4, vector_leaves=True, parallel_trees=3, subsample=0.5)
    with pytest.raises(ValueError, match="vector_leaves"):
        model.fit(X, TARGETS["many"])


def test_early_stopping_keeps_the_best_round():
    model = classifier(n_estimators=60, learning_rate=1.0, n_iter_no_change=2)
    model.fit(X, TARGETS["many"], X_val=X_NEW, y_val=NEW["many"])
    losses = model.history_["validation"]["log_loss"]
    assert model.n_iter_ == np.argmin(losses) + 1 < 50
    assert log_loss(NEW["many"], model.predict_proba(X_NEW)) == pytest.approx(min(losses))


def test_whole_weights_are_repeated_rows():
    rng = np.random.default_rng(0)
    rows, weight = rng.integers(0, 9, (400, 3)), rng.integers(1, 4, 400)
    y = (rows[:, 0] // 3 + (rng.random(400) < rows[:, 1] / 20)) % 3
    model = classifier(min_samples_leaf=1, l2_regularization=1.0, max_leaf_nodes=4)
    weighted = model.fit(rows, y, sample_weight=weight).predict_proba(rows)
    repeated = model.fit(rows.repeat(weight, axis=0), y.repeat(weight)).predict_proba(rows)
    np.testing.assert_allclose(weighted, repeated, atol=1e-6)


def test_sparse_data_gives_the_dense_model():
    rows = scipy.sparse.random(1500, 30, 0.08, "csr", random_state=0)
    y = np.digitize(rows @ np.linspace(-1, 1, 30), [-0.2, 0, 0.2])
    sparse, dense = (model_of(classifier().fit(each, y)) for each in (rows, rows.toarray()))
    assert bits_of(sparse) == bits_of(dense)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"l1_regularization": 2.0, "min_child_weight": 3.0, "max_depth": 3},
        {"subsample": 0.7, "max_features": 0.5, "feature_weights": [1, 5, 1, 3]},
        {"feature_gain_factors": [0.1, 0, 2, 1], "min_split_gain": 3.0},
        {"interaction_cst": [[0, 1], [2, 3]]},
        {"max_categories_one_hot": 20},
        {"max_categories_in_split": 2, "category_l2": 30.0},
        {"min_samples_category": 150, "category_smoothing": 0.0},
    ],
    ids=lambda options: next(iter(options), "defaults"),
)
def test_one_output_gets_the_usual_trees(options):
    rng = np.random.default_rng(0)
    rows = rng.integers(0, 12, (1500, 4))
    y = rng.normal(size=(12, 4))[rows, range(4)].sum(axis=1) + rng.normal(size=1500)
    shared = {"n_estimators": 3, "max_leaf_nodes": 6, "categorical_features": [3], **options}
    vector, plain = (FastMarginRegressor(vector_leaves=v, **shared) for v in (True, False))
    np.testing.assert_allclose(vector.fit(rows, y).predict(rows), plain.fit(rows, y).predict(rows))


def test_several_labels():
    y = np.column_stack([X["x"] > 0, X["gaps"].isna(), X["shade"].cat.codes % 2])
    model = classifier().fit(X, y)
    assert len(model_of(model).ensemble.trees) == 8
    assert model.score(X, y) > 0.98


def test_renewed_leaves_hold_each_quantile():
    model = FastMarginRegressor(loss="quantile", quantile=[0.2, 0.8], vector_leaves=True)
    predicted = (
        model.set_params(n_estimators=40, max_leaf_nodes=6).fit(X, TARGETS["value"]).predict(X)
    )
    below = TARGETS["value"].to_numpy()[:, None] < predicted
    np.testing.assert_allclose(below.mean(axis=0), [0.2, 0.8], atol=0.03)
    assert np.corrcoef(predicted[:, 0], TARGETS["value"])[0, 1] > 0.6


@pytest.mark.parametrize("boosting", ["plain", "dart"])
@pytest.mark.parametrize("name", ["classes", "quantiles"])
def test_a_round_can_be_taken_back(name, boosting):
    problem, rounds = sessions.Problem(name), RoundSettings(boosting=boosting)
    session, shorter = (problem.session(n, SETTINGS, rounds) for n in (5, 4))
    session.undo()
    np.testing.assert_allclose(session.training.scores, shorter.training.scores, atol=1e-12)


def test_shap_values_add_up(fitted):
    scores = fitted.decision_function(X_NEW)
    np.testing.assert_allclose(fitted.contributions(X_NEW).sum(axis=2), scores, atol=1e-9)
    np.testing.assert_allclose(fitted.interactions(X_NEW).sum(axis=(2, 3)), scores, atol=1e-9)


def test_saving(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    for copy in fastmargin.load(tmp_path / "model"), pickle.loads(pickle.dumps(fitted)):
        assert copy.vector_leaves
        assert bits_of(model_of(copy)) == bits_of(model_of(fitted))


def test_other_tools_predict_the_same(fitted, tmp_path):
    expected = fitted.predict_proba(X_NEW)
    np.testing.assert_allclose(exported.in_lightgbm(fitted.to_lightgbm(), X_NEW), expected)
    fitted.to_xgboost(path := tmp_path / "model.json")
    rows = xgboost.DMatrix(X_NEW, enable_categorical=True)
    np.testing.assert_allclose(xgboost.Booster(model_file=path).predict(rows), expected, atol=1e-5)
    outputs = exported.in_onnxruntime(fitted.to_onnx(), X_NEW)
    np.testing.assert_allclose(outputs["probabilities"], expected, atol=1e-5)


def test_the_trees_are_xgboosts_own():
    rng = np.random.default_rng(0)
    rows = rng.integers(0, 12, (800, 4)).astype(float)
    y = np.sin(rows) @ rng.normal(size=(4, 3)) + rng.normal(size=(800, 3))
    shared = {"n_estimators": 5, "learning_rate": 0.3, "max_depth": 3}
    ours = FastMarginRegressor(
        vector_leaves=True, min_samples_leaf=1, l2_regularization=1.0, **shared
    )
    theirs = xgboost.XGBRegressor(multi_strategy="multi_output_tree", n_jobs=1, **shared)
    np.testing.assert_allclose(
        ours.fit(rows, y).predict(rows), theirs.fit(rows, y).predict(rows), atol=1e-4
    )


@pytest.mark.parametrize(
    "refused",
    [
        {"monotonic_cst": {"x": 1}},
        {"linear_leaves": True},
        {"path_smoothing": 1.0},
        {"random_cuts": True},
        {"max_categories_in_split": 40, "categorical_features": ["many"]},
    ],
    ids=lambda refused: next(iter(refused)),
)
def test_what_cannot_be_combined_is_named(refused):
    model = FastMarginRegressor(vector_leaves=True, **refused)
    with pytest.raises(ValueError, match=f"{next(iter(refused))}.*vector_leaves"):
        model.fit(X.assign(many=np.arange(len(X)) % 100), TARGETS[["value", "count"]])
