"""Pipelines that end in our estimators, converted by skl2onnx and run by onnxruntime."""

import importlib

import lightgbm
import numpy as np
import onnx
import pandas as pd
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference.exported import in_onnxruntime
from reference.trees import random_ensemble, random_table
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

import fastmargin as fm
from fastmargin._data.schema import numeric_schema
from fastmargin._estimators.boosting.imported import estimator_for
from fastmargin._model.exchange.onnx import trees as onnx_trees
from fastmargin._model.link import Link
from fastmargin._model.model import Model
from fastmargin.compat import lightgbm as lgb
from fastmargin.compat import sklearn as hist
from fastmargin.compat import xgboost as xgb

onnxruntime = pytest.importorskip("onnxruntime")  # it lags behind the newest Python
skl2onnx = pytest.importorskip("skl2onnx", exc_type=ImportError)  # and this, scikit-learn
importlib.import_module("fastmargin.compat.skl2onnx")

RNG = np.random.default_rng(0)
X = pd.DataFrame({"city": RNG.choice(list("abcde"), 300), "age": RNG.normal(size=300)})
X["rooms"] = RNG.integers(4, size=300).astype(float)
SIGNAL = X["age"] + X["city"].isin(["b", "d"]) * 2 + (X["rooms"] == 0) - 1
X.loc[::9, "age"] = np.nan
WORDS = np.array(["low", "mid", "high"])[np.digitize(SIGNAL, [-0.5, 0.5])]
NUMBERS = X[["age", "rooms"]].to_numpy()
FEW, PLAIN = {"n_estimators": 5}, {"zipmap": False}


def run(model, X, **options):
    graph = skl2onnx.to_onnx(model, X[:1], **options)
    onnx.checker.check_model(graph, full_check=True)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph.SerializeToString(), settings)
    is_frame = isinstance(X, pd.DataFrame)
    return session.run(None, {c: X[[c]].to_numpy() for c in X} if is_frame else {"X": X})


def assert_agrees(model, X, atol=1e-6, options=None):
    if is_classifier(model):
        label, probabilities = run(model, X, options=PLAIN | (options or {}))
        assert_array_equal(label, model.predict(X))
        assert_allclose(probabilities, model.predict_proba(X), rtol=0, atol=atol)
    else:
        expected = model.predict(X).reshape(len(X), -1)
        assert_allclose(run(model, X, options=options)[0], expected, rtol=0, atol=atol)


def after(encoder, model, **options):
    columns = (encoder, ["city"]), ("passthrough", ["age", "rooms"])
    return make_pipeline(make_column_transformer(*columns, **options), clone(model))


@given(
    seed=st.integers(0, 2**32),
    n_leaves=st.sampled_from([1, 2, 4, 30]),
    shape=st.sampled_from([(1, 1), (3, 1), (3, 3)]),
    most_sets=st.sampled_from([2, 256]),
)
def test_any_trees_keep_the_precision_of_float64(seed, n_leaves, shape, most_sets):
    rng, levels = np.random.default_rng(seed), [0, 4, 0, 90]
    ensemble = random_ensemble(rng, 3, n_leaves, levels, *shape)
    model = estimator_for(Model(numeric_schema(4, None), ensemble, Link(), 1), 1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(onnx_trees, "MOST_SETS", most_sets)
        assert_agrees(model, random_table(rng, 100, levels), atol=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "model",
    [
        fm.FastMarginClassifier(**FEW),
        fm.FastMarginClassifier(**FEW, cost_matrix=np.column_stack([1 - np.eye(3), [0.2] * 3])),
        fm.FastMarginRegressor(**FEW, categorical_features=[0]),
        fm.FastMarginRegressor(**FEW, loss="quantile", quantile=[0.2, 0.8]),
        fm.FastMarginRegressorCV(fm.FastMarginRegressor(**FEW), cv=2),
        fm.FastForestClassifier(**FEW),
        fm.FastTreeRegressor(),
        lgb.LGBMClassifier(**FEW),
        lgb.LGBMRegressor(**FEW),
        xgb.XGBClassifier(**FEW),
        xgb.XGBClassifier(**FEW, objective="multi:softmax"),
        xgb.XGBRegressor(**FEW),
        hist.HistGradientBoostingClassifier(max_iter=5, categorical_features=[0]),
        hist.HistGradientBoostingRegressor(max_iter=5),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_pipeline_predicts_the_same(model, dtype):
    frame = X.astype({"age": dtype, "rooms": dtype})
    is_exact = dtype == np.float64 and not isinstance(model, xgb.XGBModel)
    for encoder in OrdinalEncoder(dtype=dtype), OneHotEncoder(sparse_output=False, dtype=dtype):
        pipeline = after(encoder, model).fit(frame, WORDS if is_classifier(model) else SIGNAL)
        assert_agrees(pipeline, frame, atol=1e-11 if is_exact else 1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("y", [WORDS, SIGNAL > 0, (SIGNAL > 0) * 5, (SIGNAL > 0) * 2.0])
def test_a_zipmap_is_the_default(y, dtype):
    rows = NUMBERS.astype(dtype)
    model = make_pipeline(fm.FastMarginClassifier(**FEW)).fit(rows, y)
    label, maps = run(model, rows)
    assert_array_equal(label, model.predict(rows))
    assert set(maps[0]) == set(model.classes_)
    assert_allclose([[m[c] for c in model.classes_] for m in maps], model.predict_proba(rows), 1e-6)


@pytest.mark.parametrize(("loss", "raw"), [("hinge", False), ("logistic", True)])
def test_raw_scores_take_the_place_of_probabilities(loss, raw):
    model = fm.FastMarginClassifier(**FEW, loss=loss).fit(NUMBERS, SIGNAL > 0)
    _, scores = run(model, NUMBERS, options=PLAIN | {"raw_scores": raw})
    assert_allclose(scores, np.outer(model.decision_function(NUMBERS), [-1, 1]), atol=1e-12)


def test_the_other_options_of_a_classifier():
    model = fm.FastMarginClassifier(**FEW).fit(NUMBERS, WORDS)
    _, *columns = run(model, NUMBERS, options={"zipmap": "columns"})
    assert_allclose(np.transpose(columns), model.predict_proba(NUMBERS), atol=1e-12)
    *_, classes = run(model, NUMBERS, options=PLAIN | {"output_class_labels": True})
    assert_array_equal(classes, model.classes_)
    places, _ = run(model, NUMBERS, options={"nocl": True})
    assert_array_equal(model.classes_[places], model.predict(NUMBERS))


def test_a_frame_with_text_is_read_by_name():
    model = fm.FastMarginRegressor(**FEW).fit(X, SIGNAL)
    assert_agrees(model, X.replace("a", "unseen")[["rooms", "city", "age"]], atol=1e-12)
    with pytest.raises(ValueError, match="column 'city' must hold strings"):
        run(model, X.assign(city=1.0))


def test_imports_and_grid_searches_convert():
    peer = lightgbm.LGBMClassifier(**FEW, verbose=-1, n_jobs=1, min_data_per_group=5)
    peer.fit(NUMBERS, SIGNAL > 0, categorical_feature=[1])
    assert_agrees(fm.from_lightgbm(peer.booster_.model_to_string()), NUMBERS, atol=1e-12)
    search = GridSearchCV(fm.FastMarginClassifier(**FEW), {"learning_rate": [0.1]}, cv=2)
    assert_agrees(search.fit(NUMBERS, SIGNAL > 0), NUMBERS)


def test_an_import_from_xgboost_keeps_its_categories_and_missing_values():
    rows = NUMBERS.astype(np.float32)
    rows[SIGNAL.to_numpy() > 1.5, 1] = np.nan
    kinds = {"enable_categorical": True, "feature_types": ["q", "c"]}
    peer = xgboost.XGBClassifier(**FEW, **kinds, n_jobs=1).fit(rows, SIGNAL > 0)
    model = fm.from_xgboost(peer)
    rows[:3, 1] = 9, 2.5, -1
    assert_agrees(model, rows)
    alone = in_onnxruntime(model.to_onnx(dtype="float32"), rows)["probabilities"]
    assert_allclose(alone, model.predict_proba(rows), rtol=1e-6)


def test_xgboost_must_be_told_whether_its_input_is_sparse():
    for threshold in 0, 1:
        pipeline = after(OneHotEncoder(), xgb.XGBRegressor(**FEW), sparse_threshold=threshold)
        pipeline.fit(X, SIGNAL)
        assert pipeline[0].sparse_output_ == threshold
        with pytest.raises(ValueError, match="an earlier step may give one"):
            run(pipeline, X)
        assert_agrees(pipeline, X, options={id(pipeline[-1]): {"sparse": bool(threshold)}})
    native = after(OneHotEncoder(), fm.FastMarginRegressor(**FEW), sparse_threshold=1)
    assert_agrees(native.fit(X, SIGNAL), X)


@pytest.mark.parametrize(
    "model",
    [
        xgb.XGBRegressor(**FEW, objective="binary:logistic"),
        xgb.XGBRegressor(**FEW, objective="reg:logistic"),
        lgb.LGBMRegressor(**FEW, objective="cross_entropy"),
        lgb.LGBMRegressor(**FEW, objective="binary"),
        xgb.XGBRegressor(**FEW, objective="count:poisson"),
    ],
    ids=lambda model: model.objective,
)
def test_a_regressor_keeps_its_link(model):
    model.fit(NUMBERS, (SIGNAL > 0) * 1)
    assert_agrees(model, NUMBERS)


def test_a_classifier_without_a_link_is_refused():
    model = xgb.XGBClassifier(**FEW, objective="binary:logitraw").fit(NUMBERS, SIGNAL > 0)
    with pytest.raises(ValueError, match="under its objective"):
        run(model, NUMBERS)


def test_old_opsets_and_other_widths_are_refused():
    model = fm.FastMarginRegressor(**FEW).fit(NUMBERS, SIGNAL)
    run(model, NUMBERS, target_opset=13)
    for opset in 12, {"": 15, "ai.onnx.ml": 2}:
        with pytest.raises(ValueError, match="target_opset must be at least"):
            run(model, NUMBERS, target_opset=opset)
    with pytest.raises(ValueError, match=r"reads 2 columns, but its inputs have \[1\]"):
        run(model, NUMBERS[:, :1])
