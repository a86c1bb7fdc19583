import copy
import dataclasses
import datetime as dt

import lightgbm
import numpy as np
import onnx
import pandas as pd
import pytest
import scipy.sparse
import shap
from numpy.testing import assert_allclose, assert_array_equal
from reference.exported import in_lightgbm, in_onnxruntime, in_treelite, predictions
from reference.mixed_data import plain_frame, rich_frame
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine

import fastmargin
from fastmargin import FastMarginClassifier, FastMarginRegressor
from fastmargin._estimators.tree_estimator import model_of

SMALL = {"n_estimators": 8, "n_jobs": 1, "learning_rate": 0.4}
X, SIGNAL = plain_frame()
NEW = plain_frame(200, seed=1)[0]
NEW["city"] = NEW["city"].cat.rename_categories({"Oslo": "unseen"})
NEW["shop"] = NEW["shop"].cat.rename_categories({3: 5, 77: 1000})
TARGETS = {2: SIGNAL > 0, 3: np.digitize(SIGNAL, [-1, 1])}


def assert_close(actual, expected):
    assert_allclose(actual, expected, rtol=1e-9, atol=1e-11)


def assert_onnx_agrees(model, X):
    outputs = in_onnxruntime(model.to_onnx(), X)
    if "predictions" in outputs:
        assert_close(outputs["predictions"], model.predict(X))
        return
    assert_array_equal(outputs["label"], model.predict(X))
    assert ("probabilities" in outputs) == hasattr(model, "predict_proba")
    if "probabilities" in outputs:
        assert_close(outputs["probabilities"], model.predict_proba(X))


@pytest.fixture
def assert_all_agree(tmp_path):
    def check(model, X):
        text, expected = model.to_lightgbm(), predictions(model, X)
        assert_close(in_lightgbm(text, X), expected)
        assert_allclose(in_treelite(text, X, tmp_path), expected, rtol=1e-6, atol=1e-6)
        assert_close(predictions(fastmargin.from_lightgbm(text), X), expected)
        assert_onnx_agrees(model, X)

    return check


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine, load_diabetes])
def test_real_data_with_categories_missing_values_and_a_margin(assert_all_agree, load):
    X, y = load(return_X_y=True, as_frame=True)
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.1)
    for name in X.columns[::2]:
        X[name] = pd.qcut(X[name], 3, labels=list("cab")).cat.as_unordered()
    if load is load_diabetes:
        model = FastMarginRegressor(**SMALL).fit(X, y)
    else:
        model = FastMarginClassifier(**SMALL, margin_width=3.0, min_samples_leaf=5)
        model.fit(X, y)
    assert any(model.tree_table()["categories"])
    assert_all_agree(model, X)


@pytest.mark.parametrize(
    "loss", ["squared_error", "huber", "quantile", "poisson", "gamma", "tweedie"]
)
def test_regression_losses(assert_all_agree, loss):
    assert_all_agree(FastMarginRegressor(**SMALL, loss=loss).fit(X, np.exp(SIGNAL / 2)), NEW)


@pytest.mark.parametrize("loss", ["logistic", "exponential", "savage"])
def test_sigmoid_links(assert_all_agree, loss):
    assert_all_agree(FastMarginClassifier(**SMALL, loss=loss).fit(X, SIGNAL > 0), NEW)


@pytest.mark.parametrize(
    ("loss", "width", "n_classes"),
    [
        *[(loss, 0.4, n) for loss in ("boosting", "gaussian", "laplace") for n in (2, 3)],
        *[(loss, None, n) for loss in ("hinge", "squared", "squared_hinge") for n in (2, 3)],
        ("exponential", None, 3),
    ],
)
def test_other_links_go_to_onnx_and_only_as_raw_scores_to_lightgbm(
    loss, width, n_classes, tmp_path
):
    model = FastMarginClassifier(**SMALL, loss=loss, margin_width=width).fit(X, TARGETS[n_classes])
    assert_onnx_agrees(model, NEW)
    with pytest.raises(ValueError, match=f"no link like that of the {loss} loss.*raw_score=True"):
        model.to_lightgbm()
    text, scores = model.to_lightgbm(raw_score=True), model.decision_function(NEW)
    assert_close(in_lightgbm(text, NEW), scores)
    if n_classes == 2:  # treelite takes several outputs only under LightGBM's own links
        assert_close(in_treelite(text, NEW, tmp_path), scores)
    assert_close(in_onnxruntime(model.to_onnx(raw_score=True), NEW)["predictions"], scores)


def test_several_quantiles_are_sorted_in_onnx_and_refused_for_lightgbm():
    model = FastMarginRegressor(**SMALL, loss="quantile", quantile=[0.45, 0.5, 0.55]).fit(X, SIGNAL)
    raw = in_lightgbm(model.to_lightgbm(raw_score=True), NEW)
    assert (np.diff(raw) < 0).any()
    assert_close(np.sort(raw), model.predict(NEW))
    assert_onnx_agrees(model, NEW)
    with pytest.raises(ValueError, match="several quantiles"):
        model.to_lightgbm()


@pytest.mark.parametrize("y", [*TARGETS.values(), SIGNAL], ids=["two", "three", "regression"])
def test_forests(assert_all_agree, y):
    kind = fastmargin.FastForestRegressor if y is SIGNAL else fastmargin.FastForestClassifier
    model = kind(n_estimators=3, min_samples_leaf=3, n_jobs=1).fit(X, y)
    if y is SIGNAL:
        assert_all_agree(model, NEW)
    else:
        assert_close(in_lightgbm(model.to_lightgbm(), NEW), model.predict_proba(NEW))
        assert_onnx_agrees(model, NEW)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_contributions_and_leaves_match_lightgbm(n_classes):
    model = FastMarginClassifier(**SMALL, margin_width=2.0).fit(X, TARGETS[n_classes])
    ours = model.contributions(NEW).reshape(len(NEW), -1)
    assert_close(in_lightgbm(model.to_lightgbm(raw_score=True), NEW, pred_contrib=True), ours)
    assert_close(in_lightgbm(model.to_lightgbm(), NEW, pred_contrib=True), ours / 2)
    assert_array_equal(in_lightgbm(model.to_lightgbm(), NEW, pred_leaf=True), model.apply(NEW))


def test_shap_and_lightgbm_can_inspect_an_export():
    model = FastMarginRegressor(**SMALL).fit(X, SIGNAL)
    booster = lightgbm.Booster(model_str=model.to_lightgbm())
    assert booster.params == {"objective": "regression", "num_class": 1}
    assert_close(shap.TreeExplainer(booster).shap_values(NEW), model.contributions(NEW)[:, :-1])
    assert len(booster.trees_to_dataframe()) == len(model.tree_table()["node"])
    assert_allclose(booster.feature_importance("gain"), model.importances("gain"), rtol=1e-5)


def test_infinities_and_splits_on_missing_alone(assert_all_agree):
    column = np.tile([-np.inf, -1e308, -1, 0, 1, 1e308, np.inf, np.nan], 25)[:, np.newaxis]
    for y in (np.tile(np.arange(8.0), 25), np.isnan(column[:, 0]) * 1.0):
        model = FastMarginRegressor(**SMALL).fit(column, y)
        assert_all_agree(model, column)
    assert np.isinf(model.tree_table()["threshold"]).any()


def test_trees_that_never_split(assert_all_agree):
    assert_all_agree(FastMarginRegressor(**SMALL).fit(X, np.full(len(X), 3.0)), NEW)


def test_sparse_rows():
    sparse = scipy.sparse.random(300, 5, density=0.5, format="csr", random_state=0)
    model = FastMarginRegressor(**SMALL).fit(sparse, SIGNAL[:300])
    assert_close(in_lightgbm(model.to_lightgbm(), sparse), model.predict(sparse))
    ensemble = dataclasses.replace(model_of(model).ensemble, absent_is_missing=True)
    model._model = dataclasses.replace(model_of(model), ensemble=ensemble)
    with pytest.raises(ValueError, match="absent sparse entries"):
        model.to_lightgbm()


@pytest.mark.parametrize(
    "names",
    [
        ["a b", "a_b", "x=1\nTree=0", '{"[,:]"}\\'],
        ["", "label", "v1", "größe\u2028"],
        [0, "0", ("a", 1), None],
    ],
)
def test_any_column_name(assert_all_agree, names):
    index = pd.Index(names, object, tupleize_cols=False)
    model = FastMarginClassifier(**SMALL).fit(X.set_axis(index, axis=1), SIGNAL > 0)
    assert len(lightgbm.Booster(model_str=model.to_lightgbm()).dump_model()["feature_names"]) == 4
    assert_close(
        in_lightgbm(model.to_lightgbm(), NEW), predictions(model, NEW.set_axis(index, axis=1))
    )
    assert_onnx_agrees(model, NEW.set_axis(index, axis=1))


@pytest.mark.parametrize(
    "labels",
    [["a=b=c", "\n", "é"], [-5, 0, 10**9], [0.5, 1.0, 2.5], [0.0, 7.0, 300.0], [False, True]],
)
def test_categories_of_a_frame_are_found_by_label(assert_all_agree, labels):
    frame = pd.DataFrame({"c": pd.Categorical([*labels, None] * 60)})
    model = FastMarginRegressor(**SMALL).fit(frame, frame["c"].cat.codes % 2)
    assert len(set(model.predict(frame))) > 1
    assert_all_agree(model, frame.assign(c=frame["c"].cat.reorder_categories(labels[::-1])))


def test_categories_of_an_array_keep_their_own_numbers(assert_all_agree):
    array = X[["size", "shop"]].to_numpy(float)
    array[::9, 1] = np.nan
    model = FastMarginRegressor(**SMALL, categorical_features=[1]).fit(array, SIGNAL)
    assert_all_agree(model, np.vstack([array, [[0, 5], [0, -1], [0, 1e6]]]))
    model.fit(array - 20, SIGNAL)
    assert_onnx_agrees(model, array - 20)
    with pytest.raises(ValueError, match="column 1 of an array as codes"):
        model.to_lightgbm()


def test_many_categories_in_deep_trees(assert_all_agree):
    rng = np.random.default_rng(0)
    array = rng.integers(0, 150, (6000, 3)).astype(float)
    y = rng.normal(size=150)[array.astype(int)].prod(axis=1)
    model = FastMarginRegressor(**SMALL, categorical_features=[0, 1, 2]).fit(array, y)
    assert_all_agree(model, array[:500])


@pytest.mark.parametrize("export", ["to_lightgbm", "to_onnx"])
def test_columns_that_only_we_can_encode_are_refused(export, tmp_path):
    rich, y = rich_frame()
    rich["when"] = pd.Categorical([dt.date(2020, 1, 1 + (v > 0)) for v in y])
    for name, cause in [("day", "dates"), ("serial", "too fine"), ("when", "the category")]:
        model = FastMarginRegressor(**SMALL).fit(rich[["age", name]], y)
        with pytest.raises(ValueError, match=f"column '{name}'.*{cause}"):
            getattr(model, export)(tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_tiny_units_are_refused_for_lightgbm_which_reads_them_as_zero():
    tiny = X[["age"]] * 1e-40
    model = FastMarginRegressor(**SMALL).fit(tiny, SIGNAL)
    assert_onnx_agrees(model, tiny)
    with pytest.raises(ValueError, match=r"'age'.*1e-35"):
        model.to_lightgbm()


def test_onnx_decides_by_costs():
    y = np.array(["low", "mid", "high"])[TARGETS[3]]
    costs = np.column_stack([1 - np.eye(3), [0.2] * 3])
    model = FastMarginClassifier(**SMALL, cost_matrix=costs).fit(X, y)
    assert "abstain" in model.predict(NEW)
    assert_onnx_agrees(model, NEW)
    with pytest.raises(ValueError, match="labels must be all strings"):
        copy.copy(model).fit(X, TARGETS[3]).to_onnx()


def test_float32_goes_where_it_does_here():
    """The rows are the float32 values on each side of every threshold."""
    rng = np.random.default_rng(0)
    table = np.column_stack([1 + 1e-6 * rng.random(500), rng.choice([0.1, 0.5, 3], 500)])
    y = np.sin(1e7 * table[:, 0]) + table[:, 1]
    model = FastMarginRegressor(**SMALL, categorical_features=[1]).fit(table, y)
    steps = 1 + np.arange(-2, 12) * 2.0**-23
    rows = np.array([[x, c] for x in [*steps, np.nan] for c in (0.1, 0.5, 3)], np.float32)
    predicted = in_onnxruntime(model.to_onnx(dtype=np.float32), rows)["predictions"]
    assert predicted.dtype == np.float32
    assert_allclose(predicted, model.predict(rows), rtol=1e-7)
    with pytest.raises(ValueError, match="dtype must be float32 or float64"):
        model.to_onnx(dtype="float16")


def test_float32_goes_beside_text():
    model = FastMarginClassifier(**SMALL).fit(X, TARGETS[3])
    narrow = NEW.astype(dict.fromkeys(NEW.select_dtypes(float), np.float32))
    outputs = in_onnxruntime(model.to_onnx(dtype="float32"), narrow)
    assert_array_equal(outputs["label"], model.predict(narrow))
    assert_allclose(outputs["probabilities"], model.predict_proba(narrow), rtol=1e-7)


def test_exports_are_written_to_a_path(tmp_path):
    model = FastMarginRegressor(**SMALL).fit(X, SIGNAL)
    assert model.to_lightgbm(tmp_path / "model.txt") == (tmp_path / "model.txt").read_text("utf-8")
    assert model.to_onnx(tmp_path / "model.onnx") == onnx.load(tmp_path / "model.onnx")
