import itertools
import pickle
import re

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from reference.exported import in_lightgbm, in_onnxruntime, in_treelite, lightgbm_codes, predictions
from reference.mixed_data import plain_frame

import fastmargin
from fastmargin import from_lightgbm
from fastmargin.compat import lightgbm as lgb

X, SIGNAL = plain_frame()
X.loc[::5, "age"] = 0.0
NEW = plain_frame(200, seed=1)[0]
NEW["city"] = NEW["city"].cat.rename_categories({"Oslo": "unseen"})
NEW.loc[:8, "age"] = [0, np.nan, 1e-36, -1e-36, 2e-35, -2e-35, -np.float32(1e-35), np.inf, -np.inf]
CLASSES = np.digitize(SIGNAL, [-1, 1])
POSITIVE = np.exp(SIGNAL / 2)


def train(y=SIGNAL, X=X, **options):
    common = {"verbose": -1, "num_threads": 1, "min_data_per_group": 10, "num_leaves": 12}
    return lightgbm.train(common | options, lightgbm.Dataset(X, y), 6)


def assert_close(actual, expected):
    assert_allclose(actual, expected, rtol=1e-12, atol=1e-12)


@pytest.fixture(scope="module")
def text():
    return train().model_to_string()


@pytest.mark.parametrize(
    ("y", "options"),
    [
        *[(POSITIVE, {"objective": name}) for name in ("l2", "l1", "huber", "fair", "quantile")],
        *[(POSITIVE, {"objective": name}) for name in ("mape", "poisson", "gamma", "tweedie")],
        (SIGNAL > 0, {"objective": "binary", "sigmoid": 0.37}),
        (SIGNAL > 0, {"objective": "cross_entropy"}),
        (CLASSES, {"objective": "multiclass", "num_class": 3}),
        (CLASSES, {"objective": "multiclassova", "num_class": 3, "sigmoid": 2}),
        (SIGNAL, {"objective": lambda f, data: (f - data.get_label(), np.ones_like(f))}),
        (SIGNAL, {"use_missing": False}),
        (SIGNAL, {"zero_as_missing": True}),
        (SIGNAL, {"boosting": "dart"}),
        (SIGNAL, {"boosting": "rf", "feature_fraction": 0.7}),
        (
            CLASSES,
            {"boosting": "rf", "feature_fraction": 0.7, "objective": "multiclass", "num_class": 3},
        ),
        (0 * SIGNAL + 2, {}),
    ],
)
def test_an_import_predicts_explains_exports_and_saves(y, options, tmp_path):
    booster = train(y, **options)
    text, expected = booster.model_to_string(), booster.predict(NEW)
    model, codes = from_lightgbm(text, n_jobs=1), lightgbm_codes(text, NEW)
    for data in (NEW, NEW[NEW.columns[::-1]], codes, scipy.sparse.csr_array(codes)):
        assert_close(predictions(model, data), expected)
    assert_array_equal(model.apply(NEW), booster.predict(NEW, pred_leaf=True))
    rounds = model.n_iter_ if options.get("boosting") == "rf" else 1
    contributions = model.contributions(NEW).reshape(len(NEW), -1)
    assert_close(contributions, booster.predict(NEW, pred_contrib=True) / rounds)

    assert_close(in_lightgbm(model.to_lightgbm(), NEW), expected)
    if "objective" in options and not callable(options["objective"]):
        for each in (text, model.to_lightgbm()):
            assert_allclose(in_treelite(each, X, tmp_path), booster.predict(X), 1e-6, 1e-6)
    outputs = in_onnxruntime(model.to_onnx(), codes)
    exported = outputs.get("probabilities", outputs.get("predictions"))
    assert_close(exported[:, 1] if exported.shape[1:] == (2,) else exported, expected)
    model.save(tmp_path / "model")
    for back in (fastmargin.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_close(predictions(back, NEW), expected)


@pytest.mark.parametrize("library", [lightgbm, lgb])
def test_every_kind_of_source(library):
    labels = np.array(["low", "mid", "top"])[CLASSES]
    peer = library.LGBMClassifier(learning_rate=1, n_jobs=1, verbose=-1)
    stop = library.early_stopping(2, verbose=False)
    peer.fit(X[:200], labels[:200], eval_set=[(X[200:], labels[200:])], callbacks=[stop])
    for source in (peer.booster_.model_to_string().encode(), peer.booster_, peer):
        model = from_lightgbm(source)
        assert model.n_iter_ == peer.best_iteration_
        assert_close(model.predict_proba(NEW), peer.predict_proba(NEW))
    assert_array_equal(model.predict(NEW), peer.predict(NEW))
    peer = library.LGBMRegressor(objective="cross_entropy", n_estimators=2, verbose=-1).fit(
        X, CLASSES / 2
    )
    model = from_lightgbm(peer)
    assert_close(model.predict(NEW), peer.predict(NEW))
    assert_close(in_lightgbm(model.to_lightgbm(), NEW), peer.predict(NEW))


def test_ordered_categories_and_names_with_spaces():
    def renamed(frame):
        return frame.assign(shop=frame["shop"].cat.as_ordered()).rename(columns={"age": "the age"})

    booster, new = train(X=renamed(X)), renamed(NEW)
    new.loc[::3, "shop"] = np.nan
    assert_close(from_lightgbm(booster.model_to_string()).predict(new), booster.predict(new))


def test_a_model_of_arrays_takes_codes():
    array = X[["size", "shop"]].to_numpy(float)
    data = lightgbm.Dataset(array, SIGNAL, categorical_feature=[1])
    booster = lightgbm.train({"verbose": -1, "num_threads": 1}, data, 5)
    model = from_lightgbm(booster.model_to_string())
    new = np.vstack([array, [[0, code] for code in (np.nan, -1, 10.7, 5, 1e6)]])
    assert_close(model.predict(new), booster.predict(new))
    assert_close(model.predict(pl.DataFrame(new)), booster.predict(new))
    assert_close(model.predict(new, n_iter=2), booster.predict(new, num_iteration=2))
    assert not hasattr(model, "feature_names_in_")


@pytest.mark.parametrize(
    "options", [{}, {"linear_tree": True, "objective": "multiclass", "num_class": 3}]
)
def test_odd_values_go_as_in_lightgbm(options, tmp_path):
    rng = np.random.default_rng(0)
    array = np.column_stack([rng.normal(size=(400, 2)), rng.choice([0, 1, 2, -0.5, -1], 400)])
    y = np.digitize(array[:, 0] + array[:, 1] + 2 * (abs(array[:, 2]) < 1), [0, 1.5])
    numbers = [0.3, -1.2, np.inf, -np.inf, np.nan, 1e308]
    codes = [0, 0.5, -0.0, -1e-40, -0.5, np.nextafter(-1, 0), -1, -1.5, 1.9, 2**31, np.inf, np.nan]
    new = np.array(list(itertools.product(numbers, numbers, codes)))
    params = {"verbose": -1, "num_threads": 1, "num_leaves": 4, **options}
    peer, ours = (
        each.train(params, each.Dataset(array, y, categorical_feature=[2]), 3)
        for each in (lightgbm, lgb)
    )
    expected, text = peer.predict(new, raw_score=True), peer.model_to_string()
    loaded = pickle.loads(pickle.dumps(lgb.Booster(model_str=text)))
    for rows in (new, scipy.sparse.csr_matrix(new)):
        assert_close(loaded.predict(rows, raw_score=True), expected)
    assert_close([loaded.predict(row[None], raw_score=True)[0] for row in new], expected)
    from_lightgbm(text).save(tmp_path / "model")
    model = fastmargin.load(tmp_path / "model")
    assert_close(getattr(model, "decision_function", model.predict)(new), expected)
    assert_array_equal(model.apply(new), peer.predict(new, pred_leaf=True))
    (scores,) = in_onnxruntime(model.to_onnx(raw_score=True), new).values()
    assert_close(scores.reshape(expected.shape), expected)

    # What the drop-in trains reads them in the same way, in its fit too.
    exported = lightgbm.Booster(model_str=ours.model_to_string())
    assert_close(ours.predict(new, raw_score=True), exported.predict(new, raw_score=True))
    whole = np.column_stack([array[:, :2], np.trunc(array[:, 2])])
    again = lgb.train(params, lgb.Dataset(whole, y, categorical_feature=[2]), 3)
    assert_array_equal(ours.predict(whole), again.predict(whole))


def test_a_frame_needs_the_same_categorical_columns(text):
    with pytest.raises(ValueError, match=r"X has 1 categorical columns.* a frame with 2"):
        from_lightgbm(text).predict(NEW.astype({"shop": int}))


def test_the_table_shows_labels(text):
    table = pd.DataFrame(from_lightgbm(text).tree_table())
    assert set(table.query("feature == 'city'")["categories"].sum()) <= set(
        X["city"].cat.categories
    )


def test_what_an_import_cannot_do():
    model = from_lightgbm(train(boosting="rf", feature_fraction=0.7).model_to_string())
    with pytest.raises(TypeError, match="cannot be fitted"):
        model.fit(X, SIGNAL)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_a_path_or_text(text, tmp_path, encoding, newline):
    path = tmp_path / "model.txt"
    path.write_text(text, encoding, newline=newline)
    for source in (path, str(path), path.read_bytes().decode()):
        assert_close(from_lightgbm(source).predict(NEW), in_lightgbm(text, NEW))


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("objective", "listnet", "listnet is not supported"),
        ("objective", "binary sigmoid:-1", "sigmoid"),
        ("objective", "multiclass num_class:3", "cannot have num_class=1"),
        ("version", "v9", "version"),
        ("max_feature_idx", "2000000000", "names 4 of its"),
        ("tree_sizes", "1 2 3 4 5 6 7", "6 of its 7 trees"),
        ("num_leaves", "2000000000", "leaf_value has"),
        ("num_leaves", "1e99", "not a number"),
        ("split_feature", "4", "one of the 4 columns"),
        ("split_feature", "-1", "negative"),
        ("left_child", "0", "not after its parent"),
        ("left_child", "-99", "not in the tree"),
        ("threshold", "nan", "not a number"),
        ("threshold", "1,5", "not a number"),
        ("leaf_value", "inf", "not finite"),
        ("decision_type", "77", "decision_type"),
        ("cat_boundaries", "-5", "cat_boundaries"),
        ("cat_threshold", "-1", "32 bits"),
    ],
)
def test_damage_is_named(text, key, value, cause):
    replaced = ".*" if key in ("objective", "tree_sizes") else r"\S*"
    damaged = re.sub(f"(?m)^{key}={replaced}", f"{key}={value}", text, count=1)
    with pytest.raises(ValueError, match=f"Cannot import this LightGBM model: .*{cause}"):
        from_lightgbm(damaged)


def test_a_cut_model_is_truncated(text):
    for length in (*range(5, text.index("end of trees"), 211), len(text) - 5):
        with pytest.raises(ValueError, match="truncated"):
            from_lightgbm(text[:length])
