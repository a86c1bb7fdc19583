import json
import pickle

import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_array_equal
from reference.exported import in_onnxruntime, predictions
from reference.xgboost_models import (
    BOTH,
    CLASSES,
    CODES,
    NEW,
    POSITIVE,
    RECODED,
    SIGNAL,
    TRAINABLE,
    X,
    as_codes,
    assert_close,
    in_treelite,
    loaded,
    without_missing,
)
from store_xgboost_models import FOLDER, ROWS

import fastmargin
from fastmargin import from_xgboost
from fastmargin.compat import xgboost as xgb

VECTORS = {"multi_strategy": "multi_output_tree"}
PRUNED = {"tree_method": "exact", "gamma": 12, "max_depth": 5}
OTHERS = [
    (SIGNAL > 0, {"objective": "binary:hinge"}),
    *[(SIGNAL > 0, {"objective": f"rank:{name}"}) for name in ("ndcg", "map", "pairwise")],
    *[(POSITIVE, {"objective": f"survival:{name}"}) for name in ("cox", "aft")],
    (SIGNAL, {"booster": "dart", "rate_drop": 0.5}),
    (SIGNAL, {"grow_policy": "lossguide", "max_leaves": 9}),
    (SIGNAL, PRUNED),
    (CLASSES, {"objective": "multi:softprob", "num_class": 3, "num_parallel_tree": 2}),
    (BOTH, VECTORS),
    (CLASSES, {"objective": "multi:softprob", "num_class": 3, **VECTORS}),
    (0 * SIGNAL + 2, {}),
]


def train(y=SIGNAL, data=X, n_rounds=4, **params):
    bounds = {"label_lower_bound": POSITIVE, "label_upper_bound": POSITIVE}
    matrix = xgboost.DMatrix(data, y, enable_categorical=True, **bounds)
    return xgboost.train({"nthread": 1, "max_depth": 4} | params, matrix, n_rounds)


def answers(model, data, objective):
    gives_classes = objective in ("binary:hinge", "multi:softmax")
    return model.predict(data) if gives_classes else predictions(model, data)


@pytest.mark.parametrize(("y", "params"), TRAINABLE + OTHERS)
def test_an_import_predicts_explains_exports_and_saves(y, params, tmp_path):
    has_sets = not params.keys() & {"tree_method", "multi_strategy"}
    booster, objective = train(y, X if has_sets else as_codes(X), **params), params.get("objective")
    matrix = xgboost.DMatrix(NEW if has_sets else CODES, enable_categorical=True)
    expected, leaves = booster.predict(matrix), booster.predict(matrix, pred_leaf=True)
    for suffix in ("json", "ubj"):
        booster.save_model(path := tmp_path / f"model.{suffix}")
        model, ours = from_xgboost(path, n_jobs=1), xgb.Booster(model_file=path)
        for data in (CODES, without_missing(CODES), *(NEW, RECODED)[: 2 * has_sets]):
            assert_close(answers(model, data, objective), expected)
            assert_close(ours.inplace_predict(data), expected)
        again = loaded(model.to_xgboost())
        for each in (again, loaded(ours.save_raw(suffix))):
            assert_close(each.predict(matrix), expected)
            assert_array_equal(each.predict(matrix, pred_leaf=True), leaves)
        if objective not in ("multi:softmax", "binary:hinge") and "multi_strategy" not in params:
            model.to_xgboost(path, category_labels=False)
            assert_close(in_treelite(path, CODES), expected)
    rows = xgb.DMatrix(NEW if has_sets else CODES)
    assert_array_equal(ours.predict(rows, pred_leaf=True), leaves)
    if "multi_strategy" not in params:
        assert_close(model.contributions(CODES), booster.predict(matrix, pred_contribs=True))
    outputs = in_onnxruntime(model.to_onnx(), CODES)
    name = "predict" if objective == "binary:hinge" or "label" not in outputs else "predict_proba"
    assert_close([*outputs.values()][-1], getattr(model, name)(CODES))
    model.save(tmp_path / "model")
    for back in (fastmargin.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_close(answers(back, CODES, objective), expected)


def test_pruned_trees_keep_their_numbers_in_a_slice():
    booster = train(data=as_codes(X), **PRUNED)
    trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
    assert all(int(tree["tree_param"]["num_deleted"]) for tree in trees[1:3])
    part = xgb.Booster(model_file=booster.save_raw())[1:3]
    expected = booster[1:3].predict(xgboost.DMatrix(CODES), pred_leaf=True)
    assert_array_equal(part.predict(xgb.DMatrix(CODES), pred_leaf=True), expected)


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*_*")), ids=lambda path: path.name)
def test_the_files_of_other_versions(path):
    expected = json.loads((FOLDER / "predictions.txt").read_text("utf-8"))[path.name]
    model = from_xgboost(path)
    assert_close(predictions(model, ROWS), expected)
    assert_close(loaded(model.to_xgboost()).inplace_predict(ROWS), expected)
    assert any(model.tree_table()["categories"]) == ("categories" in path.name)


@pytest.mark.parametrize("library", [xgboost, xgb])
def test_every_kind_of_source(library, tmp_path):
    peer = library.XGBClassifier(enable_categorical=True, early_stopping_rounds=3, eta=1, n_jobs=1)
    peer.fit(X[:200], CLASSES[:200], eval_set=[(X[200:], CLASSES[200:])], verbose=False)
    peer.save_model(path := tmp_path / "model.json")
    for source in (peer, path, str(path), path.read_bytes(), "\ufeff\n" + path.read_text("utf-8")):
        model = from_xgboost(source)
        assert model.n_iter_ == peer.best_iteration + 1
        assert_close(model.predict_proba(NEW), peer.predict_proba(NEW))
    booster = peer.get_booster()
    for source in (booster, booster.save_raw()):
        assert from_xgboost(source).n_iter_ == peer.best_iteration + 4


def test_an_estimator_says_what_kind_it_is():
    labels = np.where(SIGNAL > 0, "yes", "no")
    peer = xgb.XGBClassifier(n_estimators=2).fit(X, labels)
    assert_array_equal(from_xgboost(peer).predict(NEW), peer.predict(NEW))
    peer = xgboost.XGBRegressor(n_estimators=2, objective="binary:logistic").fit(
        CODES, CLASSES[:200] / 2
    )
    assert_close(from_xgboost(peer).predict(CODES), peer.predict(CODES))
    peer = xgboost.XGBClassifier(n_estimators=2, objective="reg:logistic").fit(
        CODES, labels[:200] == "no"
    )
    assert_close(from_xgboost(peer).predict_proba(CODES), peer.predict_proba(CODES))
    with pytest.raises(ValueError, match="missing=0"):
        from_xgboost(peer.set_params(missing=0))


def test_the_classes_that_xgboost_1_listed():
    booster = train(SIGNAL > 0, objective="binary:logistic")
    booster.set_attr(
        scikit_learn=json.dumps({"_estimator_type": "classifier", "classes_": ["a", "b"]})
    )
    assert from_xgboost(booster).classes_.tolist() == ["a", "b"]


@pytest.mark.parametrize("version", [[3, 3, 0], [3, 4, 0]])
def test_labels_outside_ascii_are_trusted_from_3_4(version):
    words = ["Bern", "Zürich", "東京"]
    frame = pd.DataFrame({"city": pd.Categorical.from_codes(CLASSES, words)})
    booster = train(CLASSES, frame)
    document = json.loads(booster.save_raw("json")) | {"version": version}
    text = np.frombuffer("".join(words).encode(), np.int8).tolist()
    listed = {"offsets": [0, 4, 11, 17], "values": text}
    document["learner"]["gradient_booster"]["model"]["cats"]["enc"] = [listed]
    if version < [3, 4]:  # the frame's own codes count
        with pytest.warns(UserWarning, match="Column 0 has categories outside ASCII"):
            model, rows = from_xgboost(json.dumps(document)), frame
    else:
        model = from_xgboost(json.dumps(document))
        rows = frame.assign(city=frame["city"].cat.reorder_categories(words[::-1]))
    assert_close(model.predict(rows), booster.inplace_predict(frame))


def test_a_field_of_a_later_version_warns():
    document = json.loads(train().save_raw("json"))
    document["learner"]["gradient_booster"]["model"]["tree_scales"] = [2.0]
    with pytest.warns(UserWarning, match="'tree_scales' is from a later XGBoost"):
        from_xgboost(json.dumps(document))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.int64])
def test_labels_of_any_integer_type(dtype):
    labels = np.array([np.iinfo(dtype).max, 0, np.iinfo(dtype).min + 1], dtype)
    frame = pd.DataFrame({"c": pd.Categorical.from_codes(CLASSES, labels)})
    booster = train(data=frame)
    for raw_format in ("json", "ubj"):
        model = from_xgboost(booster.save_raw(raw_format))
        assert_close(model.predict(frame), booster.inplace_predict(frame))
