import datetime as dt
import enum
import json

import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_array_equal
from reference.mixed_data import plain_frame, rich_frame
from reference.xgboost_models import (
    BOTH,
    CLASSES,
    CODES,
    IS_XGBOOST_3_2,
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

from fastmargin.compat import xgboost as xgb

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def train(library=xgb, y=SIGNAL, data=X, n_rounds=4, xgb_model=None, **params):
    matrix = library.DMatrix(data, y, enable_categorical=True)
    return library.train({"nthread": 1} | params, matrix, n_rounds, xgb_model=xgb_model)


def thresholds_of(booster):
    return np.nextafter(booster.trees_to_dataframe()["Split"].to_numpy(), -np.inf)


@pytest.mark.parametrize(("y", "params"), TRAINABLE)
@pytest.mark.parametrize("suffix", ["json", "ubj"])
def test_a_saved_model_is_the_model_in_memory(y, params, suffix, tmp_path):
    booster, path = train(y=y, **params), tmp_path / f"model.{suffix}"
    booster.save_model(path)
    assert booster.save_raw(suffix) == path.read_bytes()
    for library in (xgboost, xgb):
        back = library.Booster(model_file=path)
        for data in (X, RECODED, CODES, without_missing(CODES)):
            assert_close(back.inplace_predict(data), booster.inplace_predict(data))
        for kind in ("pred_leaf", "pred_contribs", "output_margin"):
            actual = back.predict(library.DMatrix(NEW, enable_categorical=True), **{kind: True})
            assert_close(actual, booster.predict(xgb.DMatrix(NEW), **{kind: True}))
        assert back.get_score(importance_type="gain") == pytest.approx(
            booster.get_score(importance_type="gain"), 1e-5
        )
        assert (back.feature_names, back.feature_types) == (list(X), booster.feature_types)
    assert back.attributes() == {}
    ties = np.column_stack([thresholds_of(booster)] * 4)
    for data in (NEW, ties):
        assert_array_equal(back.inplace_predict(data), booster.inplace_predict(data))
    assert back.save_raw(suffix) == path.read_bytes()
    if params["objective"] != "multi:softmax":
        # treelite refuses the labels of a frame, in XGBoost's own files too.
        matrix = xgb.DMatrix(as_codes(X), y, feature_types=["q", "c", "q", "c"])
        (booster := xgb.train(params, matrix, 4)).save_model(path)
        assert_close(in_treelite(path, CODES), booster.inplace_predict(CODES))


def test_a_single_base_score_is_written_as_every_version_reads_it():
    shape = json.loads(train(base_score=-2.5).save_raw("json"))["learner"]["learner_model_param"]
    assert shape["base_score"] == "-2.5E0"


def test_attributes_and_an_empty_model():
    booster = train(y=SIGNAL > 0, n_rounds=0, objective="binary:logistic")
    booster.set_attr(note='é "\\ \n', best_iteration=0)
    for raw_format in ("json", "ubj"):
        content = booster.save_raw(raw_format)
        for back in (loaded(content), xgb.Booster(model_file=bytes(content))):
            assert back.attributes().items() >= booster.attributes().items()
            assert_close(back.inplace_predict(NEW), booster.inplace_predict(NEW))
    peer = train(xgboost, y=SIGNAL > 0, n_rounds=0, objective="binary:logistic")
    back = xgb.Booster(model_file=peer.save_raw())
    assert_close(back.inplace_predict(NEW), peer.inplace_predict(NEW))


@pytest.mark.parametrize(("writer", "reader"), [(xgb, xgb), (xgb, xgboost), (xgboost, xgb)])
@pytest.mark.parametrize("start", [{}, {"base_score": 0.3}])
def test_a_file_of_no_rounds_goes_on_like_a_new_model(writer, reader, start):
    for y, params in ((SIGNAL > 1, {"objective": "binary:logistic"}), (CLASSES, {"num_class": 3})):
        blank = train(writer, y, n_rounds=0, **params | start).save_raw()
        pair = train(reader, y, xgb_model=blank), train(reader, y, **params | start)
        assert_close(*(each.inplace_predict(NEW, predict_type="margin") for each in pair))


GRADED = {"label": CLASSES, "group": [20] * 20}
LIVES = {"label_lower_bound": POSITIVE, "label_upper_bound": np.where(CLASSES, POSITIVE, np.inf)}


@pytest.mark.parametrize(("writer", "reader"), [(xgb, xgb), (xgb, xgboost), (xgboost, xgb)])
@pytest.mark.parametrize(
    ("fields", "params"),
    [
        (GRADED, {"objective": "rank:ndcg", "lambdarank_unbiased": True, "ndcg_exp_gain": False}),
        (GRADED, {"objective": "rank:pairwise", "lambdarank_pair_method": "mean"}),
        (GRADED | {"label": SIGNAL > 0}, {"objective": "rank:map"}),
        ({"label": np.where(CLASSES, POSITIVE, -POSITIVE)}, {"objective": "survival:cox"}),
        (LIVES, {"objective": "survival:aft", "aft_loss_distribution": "extreme"}),
        ({"label": SIGNAL > 0}, {"objective": "binary:hinge"}),
        ({"label": abs(BOTH)}, {"objective": "count:poisson"}),
        ({"label": BOTH}, {"multi_strategy": "multi_output_tree", "num_parallel_tree": 2}),
        ({"label": BOTH}, {"booster": "dart", "rate_drop": 0.5, "num_parallel_tree": 2}),
        ({"label": CLASSES}, {"num_class": 3, "num_parallel_tree": 2, "subsample": 0.5}),
    ],
    ids=lambda each: "-".join(each),
)
def test_every_way_of_boosting_is_read_and_trained_further(fields, params, writer, reader):
    rows, params = as_codes(X), params | {"nthread": 1}
    written = writer.train(params, writer.DMatrix(rows, **fields), 3)
    read = reader.Booster(model_file=written.save_raw())
    assert_close(read.inplace_predict(CODES), written.inplace_predict(CODES))
    blocks = [json.loads(each.save_config())["learner"]["objective"] for each in (read, written)]
    for name in ("ti+", "tj-"):
        assert_close(*(block.pop(name, 1.0) for block in blocks))
    for block in blocks:
        block.pop("lambda_rank_param", None)  # which we add for XGBoost 1
    assert blocks[0] == blocks[1] or not IS_XGBOOST_3_2
    longer = reader.train(params, reader.DMatrix(rows, **fields), 2, xgb_model=read)
    back = writer.Booster(model_file=longer.save_raw())
    assert back.num_boosted_rounds() == 5
    assert_close(back.inplace_predict(CODES), longer.inplace_predict(CODES))


@pytest.mark.parametrize(("writer", "reader"), [(xgb, xgboost), (xgboost, xgb)])
def test_estimators_load_each_other(writer, reader, tmp_path):
    model = writer.XGBClassifier(enable_categorical=True, early_stopping_rounds=2, eta=1, n_jobs=1)
    model.fit(X[:200], CLASSES[:200], eval_set=[(X[200:], CLASSES[200:])], verbose=False)
    model.save_model(path := tmp_path / "model.ubj")
    (back := reader.XGBClassifier()).load_model(path)
    assert_close(back.predict_proba(NEW), model.predict_proba(NEW))
    assert_close(back.intercept_, model.intercept_)
    assert (back.best_iteration, back.n_classes_) == (model.best_iteration, 3)
    assert back.get_booster().attr("scikit_learn") is None
    with pytest.raises(TypeError, match="classifier"):
        reader.XGBRegressor().load_model(path)


@pytest.mark.parametrize(
    "labels", [["é", "b\\u", "c"], [-1, 2, 7], [dt.date(2024, 1, day) for day in (1, 2, 3)]]
)
def test_labels_of_any_type_survive_even_a_trip_through_xgboost(labels, tmp_path):
    model = xgb.XGBClassifier(n_estimators=2).fit(X, np.array(labels)[CLASSES])
    model.save_model(tmp_path / "ours.json")
    xgboost.Booster(model_file=tmp_path / "ours.json").save_model(tmp_path / "theirs.json")
    (back := xgb.XGBClassifier()).load_model(tmp_path / "theirs.json")
    assert_array_equal(back.predict(NEW), model.predict(NEW), strict=True)


def test_labels_that_only_pickle_keeps_are_refused(tmp_path):
    labels = np.array(list(enum.Enum("Grade", "A B C")))
    model = xgb.XGBClassifier(n_estimators=1).fit(X, labels[CLASSES])
    with pytest.raises(TypeError, match="Grade"):
        model.save_model(tmp_path / "model.json")


def test_text_and_odd_categories_survive():
    frame = plain_frame()[0].astype({"city": object})
    frame["shop"] = frame["shop"].cat.rename_categories([0.5, "x", (1, 2), dt.date(2024, 1, 1)])
    booster = train(data=frame)
    back = xgb.Booster(model_file=booster.save_raw())
    assert_close(back.inplace_predict(frame[::-1]), booster.inplace_predict(frame[::-1]))


@pytest.mark.parametrize(
    ("data", "y", "types"), [(*rich_frame(), None), (2.0**25 * CLASSES[:, None], SIGNAL, ["c"])]
)
def test_what_the_format_cannot_hold_goes_in_ours(data, y, types, tmp_path):
    model = xgb.XGBRegressor(n_estimators=3, feature_types=types).fit(data, y)
    with pytest.warns(UserWarning, match="fastmargin's format"):
        model.save_model(tmp_path / "model.json")
    (back := xgb.XGBRegressor()).load_model(tmp_path / "model.json")
    assert_array_equal(back.predict(data), model.predict(data))
    with pytest.raises(ValueError, match="Cannot export"):
        model.get_booster().save_raw()


def test_timestamps_warn_and_survive():
    seconds = pd.DataFrame({"time": 1_700_000_000 + np.arange(400)})
    booster = train(data=seconds)
    with pytest.warns(UserWarning, match="too coarse for column 'time'"):
        back = xgb.Booster(model_file=booster.save_raw())
    assert_close(back.inplace_predict(seconds), booster.inplace_predict(seconds))


@pytest.mark.parametrize("source", ["booster", "estimator", "file", "bytes"])
def test_training_goes_on_from_xgboosts_model(source, tmp_path):
    options = {"objective": "reg:quantileerror", "quantile_alpha": 0.9, "max_depth": 2}
    peer = xgboost.XGBRegressor(n_estimators=2, enable_categorical=True, **options).fit(X, SIGNAL)
    peer.save_model(path := tmp_path / "model.json")
    earlier = {"booster": peer.get_booster(), "estimator": peer, "file": path}
    booster = train(n_rounds=30, xgb_model=earlier.get(source, path.read_bytes()))
    assert_close(booster.inplace_predict(NEW, iteration_range=(0, 2)), peer.predict(NEW))
    assert np.mean(booster.inplace_predict(X) > SIGNAL - 0.01) == pytest.approx(0.9, abs=0.08)
    assert_close(loaded(booster.save_raw()).inplace_predict(NEW), booster.inplace_predict(NEW))
    # A booster in memory brings all its parameters, and a file only the objective's.
    assert (booster.get_dump()[2].count("leaf") <= 4) == (source in ("booster", "estimator"))


def test_xgboost_goes_on_from_our_model():
    ours = train()
    booster = train(xgboost, xgb_model=loaded(ours.save_raw()))
    assert_close(booster.inplace_predict(NEW, iteration_range=(0, 4)), ours.inplace_predict(NEW))
    for changed in (booster, booster[:2], booster[1:]):  # each still has our attribute
        back = xgb.Booster(model_file=changed.save_raw())
        assert_close(back.inplace_predict(NEW), changed.inplace_predict(NEW))


@pytest.mark.parametrize(
    "params", [{"booster": "dart", "rate_drop": 0.5}, {"num_parallel_tree": 2}]
)
def test_a_file_goes_on_as_the_kind_of_model_that_it_is(params):
    peer = train(xgboost, verbosity=0, **params)
    booster = train(xgb_model=peer.save_raw())
    assert len(booster.get_dump()) == 2 * len(peer.get_dump())
    assert_close(booster[:4].inplace_predict(NEW), peer.inplace_predict(NEW))
    assert_close(loaded(booster.save_raw()).inplace_predict(NEW), booster.inplace_predict(NEW))


def test_dumps_number_nodes_as_xgboost_does():
    peer = train(xgboost, max_depth=3)
    theirs = peer.trees_to_dataframe()
    ours = (
        xgb.Booster(model_file=peer.save_raw()).trees_to_dataframe().sort_values(["Tree", "Node"])
    )
    for name in ("ID", "Feature", "Yes", "No", "Missing"):
        assert ours[name].fillna("").tolist() == theirs[name].fillna("").tolist()
    assert_array_equal(ours["Split"].astype(np.float32), theirs["Split"].astype(np.float32))


@pytest.mark.skipif(not IS_XGBOOST_3_2, reason="a configuration suits only its own release")
def test_configurations_go_both_ways():
    params = {"eta": 0.1, "max_depth": 3, "lambda": 2, "seed": 7, "eval_metric": ["mae", "rmse"]}
    params |= {"monotone_constraints": (0, 0, 1, 0), "objective": "reg:pseudohubererror"}
    ours, theirs = (train(library, huber_slope=2, **params) for library in (xgb, xgboost))
    mine, expected = (json.loads(each.save_config())["learner"] for each in (ours, theirs))
    of_trees = mine["gradient_booster"]["tree_train_param"]
    assert of_trees.items() <= expected["gradient_booster"]["tree_train_param"].items()
    for key in ("objective", "learner_train_param"):
        assert mine[key] == expected[key]

    (peer := loaded(ours.save_raw())).load_config(ours.save_config())
    assert (
        json.loads(peer.save_config())["learner"]["gradient_booster"]
        == expected["gradient_booster"]
    )
    for config in (ours.save_config(), theirs.save_config()):
        (back := xgb.Booster(model_file=ours.save_raw())).load_config(config)
        assert back.save_config() == ours.save_config()
        further = [train(xgb_model=each).inplace_predict(X) for each in (back, ours)]
        assert_close(*further)


def test_a_failed_load_leaves_the_model():
    booster = train()
    before = booster.save_raw(), booster.save_config()
    with pytest.raises(xgb.core.XGBoostError, match="truncated"):
        booster.load_model(before[0][:-5])
    with pytest.raises(ValueError, match="learner is missing"):
        booster.load_config("{}")
    with pytest.raises(NotImplementedError, match="count:poisson"):
        booster.load_config(before[1].replace("reg:squarederror", "count:poisson"))
    assert (booster.save_raw(), booster.save_config()) == before
