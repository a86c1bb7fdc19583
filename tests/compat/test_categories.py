"""Categories mean in the drop-ins what they mean in the peers."""

import datetime as dt
import pickle

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import xgboost
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastmargin.compat import lightgbm as lgb
from fastmargin.compat import xgboost as xgb

QUIET = {"verbose": -1, "num_threads": 1, "learning_rate": 0.5}
EFFECTS = np.array([0.0, 6, -3, 9, 2])
LEVEL = np.arange(1000) % 5
Y = EFFECTS[LEVEL]
LABELS = [list("edcba"), [30, 10, 20, 50, 40], [1, 2, 3, 4, 0], [0.5, -1.0, 7.0, 2.5, 3.0]]


def frame_of(labels, level=LEVEL, ordered=False):
    return pd.DataFrame({"c": pd.Categorical.from_codes(level, labels, ordered)})


def fitted(library, X, y=Y, **options):
    if library in (lgb, lightgbm):
        return library.LGBMRegressor(n_estimators=40, **QUIET).fit(X, y, **options)
    return library.XGBRegressor(n_estimators=40, enable_categorical=True, **options).fit(X, y)


def kinds_of_split(booster):
    nodes = booster.trees_to_dataframe().dropna(subset="split_feature")
    return set(zip(nodes.split_feature, nodes.decision_type, strict=True))


@pytest.mark.parametrize("library", [lgb, xgb, lightgbm, xgboost])
@pytest.mark.parametrize("labels", LABELS, ids=str)
def test_an_array_holds_codes_and_a_frame_holds_labels(library, labels):
    if library is xgboost and isinstance(labels[0], float):
        labels = list(map(str, labels))
    model = fitted(library, frame_of(labels))
    assert_allclose(model.predict(np.arange(5)[:, None]), EFFECTS, atol=0.01)
    mirrored = frame_of(labels[::-1], np.arange(5))
    assert_allclose(model.predict(mirrored), EFFECTS[::-1], atol=0.01)


@pytest.mark.parametrize("library", [lgb, xgb])
@pytest.mark.parametrize("labels", [*LABELS, [dt.date(2020, 1, d) for d in range(5, 0, -1)]])
@pytest.mark.parametrize("ordered", [False, True])
def test_our_own_estimator_of_the_same_trees_goes_by_label(library, labels, ordered):
    level = np.where(np.arange(1000) % 7, LEVEL, -1)
    X = frame_of(labels, level, ordered)
    model = fitted(library, X, np.where(level < 0, 6, Y))
    native = model.to_fastmargin()
    assert_allclose(native.predict(X), model.predict(X), atol=1e-5)
    assert_allclose(native.predict(np.array(labels)[:, None]), EFFECTS, atol=0.01)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


@pytest.mark.parametrize("library", [lgb, xgb, lightgbm, xgboost])
def test_after_a_fit_on_codes_a_frame_gives_its_own_codes(library):
    model = fitted(library, LEVEL[:, None] * 1.0)
    asked = frame_of([30, 10, 20, 50, 40], np.arange(5))
    assert_allclose(model.predict(asked), EFFECTS, atol=0.01)


@pytest.mark.parametrize(
    ("declared", "params"),
    [("auto", {}), (["plain"], {}), (["b"], {}), ([0, 2], {}), ([], {}), (None, {})]
    + [(each, {"categorical_feature": "2"}) for each in ("auto", [], ["a"])],
)
def test_the_categorical_columns_are_lightgbms(declared, params):
    rng = np.random.default_rng(0)
    a, b, plain = rng.integers(5, size=(3, 3000))
    X = pd.DataFrame({"a": pd.Categorical(a), "b": pd.Categorical(b, ordered=True), "plain": plain})
    y = EFFECTS[a] + EFFECTS[b] + EFFECTS[plain]
    ours, theirs = (
        library.train(QUIET | params, library.Dataset(X, y, categorical_feature=declared), 5)
        for library in (lgb, lightgbm)
    )
    assert kinds_of_split(ours) == kinds_of_split(theirs)


def test_feature_types_can_make_a_number_of_a_category():
    model = fitted(xgb, frame_of(LABELS[0]), feature_types=["q"])
    assert model.get_booster().trees_to_dataframe().Category.isna().all()
    assert_allclose(model.predict(frame_of(LABELS[0])), Y, atol=0.01)


@given(
    seed=st.integers(0, 99),
    layout=st.sampled_from([np.asarray, scipy.sparse.csr_matrix, pd.DataFrame]),
    spacing=st.sampled_from([1, 3, 70_000]),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_lightgbm_reads_any_code_as_our_model_does(seed, layout, spacing, dtype):
    rng = np.random.default_rng(seed)
    level = rng.integers(seed % 2, 12, size=1500)
    codes = np.where(
        rng.random(1500) < 0.15, rng.choice([np.nan, -2], 1500), level * spacing + 0.25
    )
    X = np.column_stack([codes, rng.normal(size=1500)]).astype(dtype)
    y = np.where(codes >= 0, rng.normal(size=12)[level], rng.normal()) + X[:, 1]
    ours = lgb.train(QUIET, lgb.Dataset(layout(X), y, categorical_feature=[0]), 8)
    odd = [0, 1, 1.9, 2, 5, -1, np.nan, 3 * spacing, 11 * spacing + 0.5, 12 * spacing, 2**30]
    asked = layout(np.vstack([X[:200], np.column_stack([odd, np.zeros(len(odd))])]))
    text = ours.model_to_string()
    assert_allclose(lightgbm.Booster(model_str=text).predict(asked), ours.predict(asked), atol=1e-9)
    assert_allclose(lgb.Booster(model_str=text).predict(asked), ours.predict(asked), atol=1e-9)
    assert np.var(ours.predict(layout(X)) - y) < 0.1 * np.var(y)


@pytest.mark.parametrize("library", [lgb, xgb])
def test_unused_and_empty_categories_keep_their_places(library, tmp_path):
    X = frame_of(list("zedcba"), LEVEL + 1).assign(
        never=pd.Categorical([None] * 1000, ["x"]), none=pd.Categorical([None] * 1000), gap=np.nan
    )
    model = fitted(library, X)
    assert_allclose(model.predict(np.c_[1:6, np.zeros((5, 3))]), EFFECTS, atol=0.01)
    if library is lgb:
        loaded = lightgbm.Booster(model_str=model.booster_.model_to_string())
    else:
        model.save_model(tmp_path / "model.json")
        (loaded := xgb.XGBRegressor()).load_model(tmp_path / "model.json")
    assert_allclose(loaded.predict(X), model.predict(X), atol=1e-9)


@pytest.mark.parametrize("library", [lgb, xgb])
@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table, lambda X: X.astype(str)])
def test_text_and_other_libraries_columns_are_categories_too(library, convert):
    X = frame_of(LABELS[0])
    model = fitted(library, convert(X))
    assert_allclose(model.predict(X), Y, atol=0.01)
    assert_allclose(model.predict(convert(X[:3])), Y[:3], atol=0.01)
    assert_allclose(model.predict(X.to_numpy()), Y, atol=0.01)
    with pytest.raises(ValueError, match="'c'"):
        model.predict(pd.DataFrame({"c": [1, 2]}))


def test_identifiers_too_large_for_codes_are_labels_in_a_frame_and_refused_in_an_array():
    X = pd.DataFrame({"id": 2**60 + LEVEL})
    assert_allclose(fitted(lgb, X, categorical_feature=["id"]).predict(X), Y, atol=0.01)
    with pytest.raises(ValueError, match="category codes as large"):
        fitted(lgb, 2.0**40 + LEVEL[:, None], categorical_feature=[0])


def test_arrow_chunks_may_each_have_a_dictionary():
    indices = pa.array(np.arange(3000) % 100, pa.int8())
    chunks = [
        pa.DictionaryArray.from_arrays(indices, [f"{p}{k}" for k in range(100)]) for p in "ab"
    ]
    table, y = pa.table({"c": pa.chunked_array(chunks)}), np.repeat([0.0, 1], 3000)
    assert_allclose(fitted(lgb, table, y).predict(table), y, atol=0.01)


@pytest.mark.parametrize("library", [lgb, lightgbm])
def test_a_reference_passes_on_its_columns_and_labels(library):
    X = frame_of(LABELS[0]).assign(plain=np.arange(1000) % 4)
    y = Y + 5 * (X.plain % 2)
    whole = library.Dataset(X, y, categorical_feature=["c", "plain"], params=QUIET).construct()
    part = X[:600].assign(c=X.c[:600].cat.reorder_categories(list("abcde")))
    booster = library.train(QUIET, library.Dataset(part, y[:600], reference=whole), 40)
    assert kinds_of_split(booster) == {("c", "=="), ("plain", "==")}
    assert_allclose(booster.predict(np.c_[:5, [0] * 5]), EFFECTS, atol=0.01)


@pytest.mark.parametrize("library", [xgb, xgboost])
@pytest.mark.parametrize("marker", [-1, 0, -999.9, 3])
@pytest.mark.parametrize("types", [["c"], ["q"]])
def test_the_missing_marker_is_nan_in_any_column(library, marker, types):
    X = np.where(LEVEL == 0, marker, LEVEL + 3)[:, None].astype(np.float32)
    model = fitted(library, X, missing=marker, feature_types=types)
    assert_allclose(model.predict(np.array([[marker], [np.nan], [4]])), [0, 0, 6], atol=0.01)


def test_the_zeros_of_a_frames_sparse_columns_are_values():
    dense = pd.get_dummies(pd.Series(LEVEL), "k", dtype=float)
    dense.iloc[::9, 1] = np.nan
    sparse, y = dense.astype(pd.SparseDtype(float, 0)), Y + 20 * dense.k_1.isna()
    models = [fitted(xgb, X, y) for X in (dense, sparse)]
    for model in (*models, models[0].to_fastmargin()):
        for X in (dense, sparse):
            assert_allclose(model.predict(X), y, atol=0.05)
