"""Each kind of round, linear leaves and the bins' options work with all that a booster does."""

import functools
import pickle

import numpy as np
import pytest
import scipy.sparse
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from reference.exported import in_lightgbm, in_onnxruntime
from reference.fits import assert_same_model
from reference.mixed_data import plain_frame
from sklearn.metrics import log_loss

import fastmargin
from fastmargin import FastMarginClassifier, FastMarginRegressor

DART = {"boosting": "dart", "drop_rate": 0.4, "skip_drop": 0.2}
FOREST = {"boosting": "forest", "subsample": 0.6, "learning_rate": 0.1}
GOSS, LINEAR = {"sampling": "goss", "subsample": 0.5}, {"linear_leaves": True, "linear_l2": 1.0}
WAYS = {
    "dart": DART,
    "forest": FOREST,
    "goss": GOSS,
    "gradient": {"sampling": "gradient", "subsample": 0.5},
    "by class": {"subsample": {0: 0.4}},
    "every third": {"subsample": 0.6, "subsample_every": 3},
    "parallel": {"parallel_trees": 2, "subsample": 0.6},
    "linear": LINEAR,
    "zeros missing": {"missing": "zero"},
    "none missing": {"missing": "none"},
    "coarse bins": {"max_bins": {0: 4, 2: 300}, "min_samples_bin": 12},
    "dart, goss, linear": DART | GOSS | LINEAR,
    "dart, parallel, zeros": DART | {"parallel_trees": 2, "max_features": 0.7, "missing": "zero"},
    "dart, goss, vectors": DART | GOSS | {"vector_leaves": True},
    "forest, gradient, vectors": FOREST | {"sampling": "gradient", "vector_leaves": True},
    "forest, gradient, linear": FOREST | LINEAR | {"sampling": "gradient", "parallel_trees": 2},
}
every_way = pytest.mark.parametrize("way", WAYS)


def rows(n_rows, seed):
    """With zeros, missing values and a rare category; and three classes."""
    X, signal = plain_frame(n_rows, seed)
    X["age"] = X["age"].mask(X.index % 4 == 0, 0).astype(np.float32)
    X["size"] = X["size"].astype(np.float32)
    X["shop"] = X["shop"].cat.add_categories([99]).mask(X.index % 200 == 0, 99)
    return X, np.digitize(signal, [-0.5, 0.8])


(X, Y), (NEW, NEW_Y) = rows(1000, 0), rows(400, 1)
WEIGHT = np.random.default_rng(0).uniform(0.5, 2, len(Y))


def booster(way, **options):
    small = {"n_estimators": 8, "learning_rate": 0.4, "max_leaf_nodes": 6, "n_jobs": 1}
    return FastMarginClassifier(**small | WAYS.get(way, {}) | options)


@functools.cache
def fitted(way):
    validation = {"X_val": NEW, "y_val": NEW_Y}
    return booster(way, early_stopping=False, metric="log_loss").fit(X, Y, WEIGHT, **validation)


@every_way
def test_it_changes_the_model_which_predicts_what_the_fit_measured(way):
    model = fitted(way)
    training, validation = (history["log_loss"][-1] for history in model.history_.values())
    assert log_loss(Y, model.predict_proba(X), sample_weight=WEIGHT) == pytest.approx(training)
    assert log_loss(NEW_Y, model.predict_proba(NEW)) == pytest.approx(validation)
    assert validation < 0.65
    assert not np.array_equal(model.predict_proba(NEW), fitted("plain").predict_proba(NEW))


@every_way
def test_threads_do_not_change_it(way):
    many_rows = rows(9000, 2)
    assert_same_model(*(booster(way, n_estimators=4, n_jobs=n).fit(*many_rows) for n in (1, 3)))


@every_way
def test_sparse_data_gives_the_same_model(way):
    dense = X.assign(city=X["city"].cat.codes.clip(0)).to_numpy(np.float64)
    sparse, options = scipy.sparse.csr_array(dense), {"categorical_features": [1]}
    model = booster(way, **options).fit(sparse, Y)
    assert_same_model(model, booster(way, **options).fit(dense, Y))
    for method in (model.decision_function, model.contributions, model.apply):
        assert_array_equal(method(sparse[:50]), method(dense[:50]))


@every_way
def test_early_stopping_keeps_the_model_of_the_best_round(way):
    noisy = np.where(np.arange(len(Y)) % 3, Y, Y[::-1])
    model = booster(way, n_estimators=60, n_iter_no_change=2, max_leaf_nodes=20, metric="log_loss")
    model.fit(X, noisy, X_val=NEW, y_val=NEW_Y)
    losses = model.history_["validation"]["log_loss"]
    assert model.n_iter_ == np.argmin(losses) + 1 < len(losses)
    shorter = booster(way, n_estimators=model.n_iter_, max_leaf_nodes=20).fit(X, noisy)
    assert_array_equal(model.predict_proba(NEW), shorter.predict_proba(NEW))


@every_way
def test_a_saved_model_goes_on_as_one_fit_would(way, tmp_path):
    booster(way, n_estimators=4, warm_start=True).fit(X, Y, WEIGHT).save(tmp_path / "model")
    model = pickle.loads(pickle.dumps(fastmargin.load(tmp_path / "model")))
    model.set_params(n_estimators=8).fit(X, Y, WEIGHT)
    assert_allclose(model.decision_function(NEW), fitted(way).decision_function(NEW), atol=1e-5)


@every_way
def test_stages(way):
    model = fitted(way)
    stages = list(model.staged_decision_function(NEW))
    assert_array_equal(stages[-1], model.decision_function(NEW))
    assert_allclose(stages[2], model.decision_function(NEW, n_iter=3), atol=1e-12)
    if model.boosting != "dart":  # whose later rounds have shrunk the first ones
        shorter = booster(way, n_estimators=3).fit(X, Y, WEIGHT)
        assert_allclose(stages[2], shorter.decision_function(NEW), atol=1e-12)


@every_way
def test_shap_values_add_up(way):
    model, few = fitted(way), NEW[:60]
    values = model.contributions(few)
    assert_allclose(values.sum(axis=2), model.decision_function(few), atol=1e-11)
    assert_allclose(model.interactions(few).sum(axis=3), values, atol=1e-11)
    assert_allclose(model.contributions(few, sparse=True)[1].toarray(), values[:, 1])


@every_way
def test_onnx_and_lightgbm_read_it(way):
    model = fitted(way)
    expected, text = model.predict_proba(NEW), model.to_lightgbm()
    assert_allclose(in_onnxruntime(model.to_onnx(), NEW)["probabilities"], expected, atol=1e-12)
    assert_allclose(in_lightgbm(text, NEW), expected, atol=1e-12)
    assert_allclose(fastmargin.from_lightgbm(text).predict_proba(NEW), expected, atol=1e-12)


@every_way
def test_xgboost_reads_it_or_the_error_says_why(way):
    model = fitted(way)
    if model.linear_leaves or model.missing == "zero":
        with pytest.raises(ValueError, match="linear leaves" if model.linear_leaves else "zero"):
            model.to_xgboost()
        return
    expected, content = model.predict_proba(X), model.to_xgboost(category_labels=False)
    codes = X.assign(city=X["city"].cat.codes.replace(-1, np.nan)).to_numpy(np.float64)
    assert_allclose(xgboost.Booster(model_file=content).inplace_predict(codes), expected, atol=1e-5)
    assert_allclose(fastmargin.from_xgboost(content).predict_proba(codes), expected, atol=1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {"linear_leaves": True},
        {"parallel_trees": 3},
        {"parallel_trees": 2, "loss": "absolute_error"},
        {"boosting": "forest", "learning_rate": 0.1, "linear_leaves": True},
        {"vector_leaves": True, "loss": "quantile", "quantile": (0.3, 0.6)},
    ],
)
def test_a_refit_to_the_same_rows_changes_nothing(options):
    frame, signal = plain_frame(1000)
    settings = {"n_estimators": 5, "learning_rate": 0.4, "max_features": 0.6, "max_leaf_nodes": 6}
    model = FastMarginRegressor(**settings | options).fit(frame, signal)
    refitted = model.refit_leaves(frame, signal, decay=0)
    assert_allclose(refitted.predict(frame), model.predict(frame), atol=1e-3)


@pytest.mark.parametrize("sampling", ["goss", "gradient"])
def test_drawing_rows_by_their_errors_does_not_bias_a_quantile(sampling):
    frame, signal = plain_frame(3000)
    options = {"sampling": sampling, "subsample": 0.3, "learning_rate": 0.3, "max_leaf_nodes": 6}
    model = FastMarginRegressor(loss="quantile", quantile=0.8, n_estimators=40, **options)
    assert np.mean(signal <= model.fit(frame, signal).predict(frame)) == pytest.approx(
        0.8, abs=0.02
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"drop_rate": 0.3}, "drop_rate has no effect without boosting='dart'"),
        ({"boosting": "dart", "skip_drop": 1}, "boosting has no effect with skip_drop=1"),
        ({"boosting": "dart", "drop_rate": 0}, "boosting has no effect with drop_rate=0"),
        ({"sampling": "goss"}, "sampling has no effect with subsample=1"),
        ({"subsample_every": 2}, "subsample_every has no effect with subsample=1"),
        ({"subsample": 0.5, "top_share": 0.1}, "top_share has no effect"),
        (FOREST | {"learning_rate": 0.3}, "learning_rate has no effect with boosting='forest'"),
        (FOREST | {"subsample": 1.0}, "n_estimators has no effect unless subsample"),
        ({"parallel_trees": 2}, "parallel_trees has no effect unless subsample"),
        ({"linear_l2": 1}, "linear_l2 has no effect"),
    ],
)
def test_a_parameter_without_effect_warns(options, message):
    with pytest.warns(UserWarning, match=message):
        booster("plain", n_estimators=2, **options).fit(X, Y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (LINEAR | {"loss": "absolute_error"}, "cannot fit the absolute error"),
        (LINEAR | {"monotonic_cst": {"age": 1}}, "cannot keep monotonic constraints"),
        (LINEAR | {"missing": "zero"}, "needs zeros to be numbers"),
        (LINEAR | {"vector_leaves": True}, "linear_leaves and vector_leaves"),
        ({"subsample": {0: 0.5}}, "targets have no classes"),
        ({"sampling": "query", "subsample": 0.5}, "needs a query for each row"),
    ],
)
def test_a_combination_without_a_meaning_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        FastMarginRegressor(**options).fit(X, Y)


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ({}, FOREST, "only continue a forest"),
        ({}, WAYS["parallel"], "has 3 trees a round, not 6"),
        ({}, WAYS["parallel"] | {"parallel_trees": 3, "vector_leaves": True}, "must stay as it"),
        ({"missing": "zero"}, {"missing": "nan"}, "takes zeros as missing values"),
        (
            LINEAR | {"missing": "none"},
            {"linear_leaves": False, "linear_l2": 0, "missing": "zero"},
            "tells zeros",
        ),
        ({}, {"missing": "zero"}, "tells zeros from missing values"),
    ],
)
def test_a_model_that_cannot_go_on_so_is_left_as_it_was(first, second, message):
    model = booster("plain", warm_start=True, **first).fit(X, Y)
    before = model.predict_proba(NEW)
    with pytest.raises(ValueError, match=message):
        model.set_params(n_estimators=9, **second).fit(X, Y)
    assert_array_equal(model.predict_proba(NEW), before)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("plain", "dart"),
        ("dart", "plain"),
        ("forest", "dart"),
        ("linear", "dart"),
        ("dart", "linear"),
    ],
)
def test_one_way_can_continue_another(first, second):
    model = booster(first, n_estimators=4).fit(X, Y)
    later = booster(second, warm_start=True, metric="log_loss").get_params()
    model.set_params(**later).fit(X, Y)
    assert log_loss(Y, model.predict_proba(X)) == pytest.approx(
        model.history_["training"]["log_loss"][-1]
    )
