"""Training on from an earlier model."""

import pickle
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal

import fastmargin
from fastmargin.compat import lightgbm as lgb
from fastmargin.compat import sklearn
from fastmargin.compat import xgboost as xgb

QUIET = {"verbose": -1, "num_threads": 1, "learning_rate": 0.3}
EFFECTS = np.array([0.0, 4, -4, 8, -8, 2])
BATCHES = np.arange(900) % 3 + 2, np.arange(900) % 6
X = np.random.default_rng(0).normal(size=(600, 3))
SIGNAL = X @ [2, 1, 0]


def as_codes(level):
    return 100_000 * level[:, None]


def as_labels(level):
    """Each batch lists only its own labels, so the same code means another label in each."""
    return pd.DataFrame({"c": pd.Categorical(np.array(list("uvwxyz"))[level])})


def reloaded(booster, path):
    booster.save_model(path)
    return path


@pytest.mark.parametrize("layout", [as_codes, as_labels])
@pytest.mark.parametrize("source", ["memory", "file", "lightgbm"])
def test_lightgbm_learns_the_levels_of_a_later_batch(layout, source, tmp_path):
    def train(library, level, earlier):
        rows = library.Dataset(layout(level), EFFECTS[level], categorical_feature=[0])
        return library.train(QUIET, rows, 40, init_model=earlier)

    first = train(lightgbm if source == "lightgbm" else lgb, BATCHES[0], None)
    model = train(lgb, BATCHES[1], reloaded(first, tmp_path / "m") if source == "file" else first)
    asked = layout(np.arange(6))
    assert_allclose(model.predict(asked), EFFECTS, atol=0.01)
    assert_allclose(model.predict(asked, num_iteration=40), first.predict(asked), atol=1e-9)
    theirs = lightgbm.Booster(model_str=model.model_to_string())
    assert_allclose(theirs.predict(asked), EFFECTS, atol=0.01)
    assert_allclose(model.to_fastmargin().predict(asked), EFFECTS, atol=0.01)


@pytest.mark.parametrize("layout", [as_codes, as_labels])
@pytest.mark.parametrize("source", ["memory", "file"])
def test_xgboost_learns_the_levels_of_a_later_batch(layout, source, tmp_path):
    model = None
    for level in BATCHES:
        matrix = xgb.DMatrix(layout(level), EFFECTS[level], feature_types=["c"])
        booster = xgb.train({}, matrix, 40, xgb_model=model)
        model = reloaded(booster, tmp_path / "m.json") if source == "file" else booster
    assert_allclose(booster.inplace_predict(layout(np.arange(6))), EFFECTS, atol=0.01)


@pytest.mark.parametrize(
    ("kind", "rounds"),
    [
        (fastmargin.FastMarginRegressor, "n_estimators"),
        (sklearn.HistGradientBoostingRegressor, "max_iter"),
    ],
)
@pytest.mark.parametrize("missing_effect", [-20, 20])
def test_a_warm_start_learns_new_levels_and_columns_that_were_empty(kind, rounds, missing_effect):
    def batch(level, late):
        frame = as_labels(level).assign(late=late)
        frame.loc[::10, "c"] = None
        return frame, np.where(frame.c.isna(), missing_effect, EFFECTS[level]) + 3 * (
            frame.late == "b"
        )

    model = kind(warm_start=True, learning_rate=0.3, **{rounds: 30}).fit(*batch(BATCHES[0], None))
    later, y = batch(BATCHES[1], np.repeat(["a", "b"], 450))
    before = model.predict(later)
    model.set_params(**{rounds: 90}).fit(later, y)
    assert_allclose(model.predict(later), y, atol=0.05)
    assert_array_equal(list(model.staged_predict(later))[29], before)
    with pytest.raises(ValueError, match="held categories"):
        model.set_params(**{rounds: 91}).fit(later.assign(c=1.5), y)


def test_a_column_cannot_turn_from_numbers_to_categories():
    first = lgb.train(QUIET, lgb.Dataset(BATCHES[1][:, None], EFFECTS[BATCHES[1]]), 2)
    rows = lgb.Dataset(BATCHES[1][:, None], EFFECTS[BATCHES[1]], categorical_feature=[0])
    with pytest.raises(ValueError, match="Column 0 is categorical"):
        lgb.train(QUIET, rows, 2, init_model=first)


@pytest.mark.parametrize("library", [xgb, xgboost])
@pytest.mark.parametrize("source", ["memory", "file"])
def test_a_booster_brings_its_parameters_and_a_file_its_objective(library, source, tmp_path):
    matrix, history = library.DMatrix(X, np.exp(SIGNAL / 3)), {}
    params = {"objective": "reg:tweedie", "tweedie_variance_power": 1.2, "max_depth": 1}
    first = library.train(params | {"learning_rate": 0.5}, matrix, 2)
    first.set_attr(note="kept")
    earlier = reloaded(first, tmp_path / "m.json") if source == "file" else first
    options = {"evals": [(matrix, "v")], "evals_result": history, "xgb_model": earlier}
    model = library.train({"eta": 1e-4}, matrix, 1, **options)
    assert list(history["v"]) == ["tweedie-nloglik@1.2"]
    assert_allclose(model.predict(matrix), first.predict(matrix), rtol=1e-2)
    assert (model.get_dump()[-1].count("leaf") == 2) == (source == "memory")
    assert model.attr("note") == "kept"


@pytest.mark.filterwarnings("ignore:init_model takes the place")
@pytest.mark.parametrize("library", [lgb, lightgbm])
def test_init_model_takes_the_place_of_init_score(library):
    first = library.train(QUIET, library.Dataset(X, SIGNAL), 3)
    with_scores, without = (
        library.train(QUIET, library.Dataset(X, SIGNAL, init_score=each), 3, init_model=first)
        for each in (SIGNAL, None)
    )
    assert_array_equal(with_scores.predict(X), without.predict(X))


@pytest.mark.parametrize(
    ("kind", "key"), [(lgb.LGBMClassifier, "init_model"), (xgb.XGBClassifier, "xgb_model")]
)
@pytest.mark.parametrize("labels", [[0, 1], [1, 2], ["no", "yes"], [0, 1, 2], ["a", "b", "c"]])
@pytest.mark.parametrize("as_booster", [False, True])
def test_a_batch_that_lacks_a_class_keeps_the_classes(kind, key, labels, as_booster):
    y = np.array(labels)[np.digitize(SIGNAL, [0, 1.5][: len(labels) - 1])]
    first, kept = kind(n_estimators=3).fit(X, y), y != labels[0]
    earlier = getattr(first, "booster_", None) or first.get_booster() if as_booster else first
    model = kind(n_estimators=5).fit(X[kept], y[kept], **{key: earlier})
    assert model.classes_.tolist() == labels
    before, after = (each.predict_proba(X[kept])[:, 0].mean() for each in (first, model))
    assert after <= before


def test_classes_that_cannot_be_matched_are_refused(tmp_path):
    y = np.where(SIGNAL > 0, 2, 1)
    first = lgb.LGBMClassifier(n_estimators=3).fit(X, y)
    with pytest.raises(ValueError, match=r"the classes \[1, 2\]"):
        lgb.LGBMClassifier().fit(X, y + 1, init_model=first)
    with pytest.raises(ValueError, match="2 classes"):
        lgb.LGBMClassifier().fit(X, y * 0 + 1, init_model=reloaded(first.booster_, tmp_path / "m"))


STORED = Path(__file__).parents[1] / "saving" / "categories_1.pickle"


@pytest.mark.parametrize("name", ["lightgbm", "lightgbm_fractions", "xgboost"])
def test_a_model_of_format_1_reads_categories_as_it_did_and_can_be_continued(name):
    model, rows, y, expected = pickle.loads(STORED.read_bytes())[name]
    frame = pd.DataFrame(rows, columns=["text", "listed", "declared"])
    frame = frame.astype({"text": "category", "listed": "category"})
    assert_allclose(model.predict(frame), expected, rtol=1e-12)
    assert_allclose(model.predict(np.array(rows, object)), expected, rtol=1e-12)
    assert_allclose(model.to_fastmargin().predict(frame), expected, rtol=1e-6)
    further = type(model)().fit(
        frame, y, **{"xgb_model" if name == "xgboost" else "init_model": model}
    )
    assert np.var(further.predict(frame) - y) < 0.05 * np.var(np.subtract(expected, y))
    if name != "xgboost":
        theirs = lightgbm.Booster(model_str=further.booster_.model_to_string())
        assert_allclose(theirs.predict(frame), further.predict(frame), atol=1e-9)
