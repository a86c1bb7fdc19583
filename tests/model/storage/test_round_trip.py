import copy
import datetime as dt
import decimal
import enum
import fractions
import pickle
import pickletools
import zoneinfo

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from reference.mixed_data import rich_frame
from scipy.special import expit
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold

import fastmargin
from fastmargin import FastMarginClassifier, FastMarginRegressor, losses
from fastmargin._estimators.tree_estimator import model_of
from fastmargin._model.storage import container

X, SIGNAL = rich_frame()
SMALL = {"n_estimators": 4, "n_jobs": 1}


@pytest.fixture
def reloaded(tmp_path):
    def save_and_load(model):
        model.save(tmp_path / "model")
        return fastmargin.load(tmp_path / "model")

    return save_and_load


@pytest.fixture(params=["file", "pickle", "protocol 0", "joblib", "deepcopy"])
def restored(request, tmp_path, reloaded):
    def mapped(model):
        joblib.dump(model, tmp_path / "model.joblib")
        return joblib.load(tmp_path / "model.joblib", mmap_mode="r")

    return {
        "file": reloaded,
        "pickle": lambda model: pickle.loads(pickle.dumps(model)),
        "protocol 0": lambda model: pickle.loads(pickle.dumps(model, 0)),
        "joblib": mapped,
        "deepcopy": copy.deepcopy,
    }[request.param]


@pytest.fixture(scope="module")
def regressor():
    return FastMarginRegressor(**SMALL).fit(X, SIGNAL)


def squared_error(y, scores):
    return scores - y, np.ones_like(scores)


class Subclass(FastMarginRegressor):
    def __init__(self, required):
        super().__init__(**SMALL)
        self.required = required


class Colour(enum.Enum):
    RED = 1
    BLUE = 2


def test_the_whole_classifier_comes_back(restored):
    y = np.array(["low", "mid", "high"])[np.digitize(SIGNAL, [-1, 1])]
    costs = np.column_stack([1 - np.eye(3), [0.55] * 3])
    model = FastMarginClassifier(**SMALL, margin_width=2.5, cost_matrix=costs)
    model.fit(X, y, X_val=X, y_val=y)
    back, shuffled = restored(model), X[X.columns[::-1]]
    assert type(back) is type(model)
    assert vars(back).keys() == vars(model).keys()
    np.testing.assert_equal(back.get_params(), model.get_params())
    assert (back.history_, back.loss_) == (model.history_, model.loss_)
    for part in ("schema", "link", "trees_per_round", "parameters"):
        assert getattr(model_of(back), part) == getattr(model_of(model), part)
    assert model_of(back).parameters["fastmargin"]["n_estimators"] == 4
    assert back.predict_proba(shuffled).tobytes() == model.predict_proba(X).tobytes()
    assert back.predict(X).tolist() == model.predict(X).tolist()
    assert "abstain" in back.predict(X)


def test_a_restored_model_goes_on_training(restored):
    model = FastMarginRegressor(**SMALL, warm_start=True, loss="quantile", quantile=(0.1, 0.9))
    back = restored(model.fit(X, SIGNAL))
    for each in (model, back):
        each.set_params(n_estimators=7).fit(X, SIGNAL)
    np.testing.assert_array_equal(back.predict(X), model.predict(X))


@pytest.mark.parametrize(
    "loss", ["boosting", "exponential", "hinge", "squared_hinge", "squared", "savage"]
)
def test_each_loss_comes_back(reloaded, loss):
    model = FastMarginClassifier(**SMALL, loss=loss).fit(X, SIGNAL > 0)
    assert reloaded(model).loss_ == model.loss_


def test_a_designed_loss_is_saved_as_its_table(reloaded):
    loss = losses.design_loss(inverse_link=lambda v: expit(3 * v), name="steep")
    model = FastMarginClassifier(**SMALL, loss=loss).fit(X, SIGNAL > 0)
    back = reloaded(model)
    assert back.loss == loss
    np.testing.assert_array_equal(back.predict_proba(X), model.predict_proba(X))
    np.testing.assert_array_equal(back.fit(X, SIGNAL > 0).predict_proba(X), model.predict_proba(X))


LABELS = {
    "text": ["", "a\x00\n\ud800\U0001f600"],
    "bytes": [b"", b"\xff\x00"],
    "huge": [-(10**30), 2**64 + 1],
    "booleans": [False, True],
    "mixed": [1, "1"],
    "dates": [dt.date(2020, 1, 1), dt.date(1, 2, 3)],
    "zoned": [pd.Timestamp(2020, 1, day, tz="Europe/Oslo") for day in (1, 2)],
    "durations": [dt.timedelta(-3, 5, 7), dt.timedelta(1)],
    "tuples": [("a", (1, b"x")), (2.5, dt.datetime(2020, 1, 1))],
}


@pytest.mark.parametrize("labels", LABELS.values(), ids=LABELS)
def test_labels_and_names_come_back_as_given(reloaded, labels):
    pair = np.fromiter(labels, object, 2)
    y = pair[np.arange(80) % 2]
    frame = pd.DataFrame({0: pd.Series(y, dtype=object), 1: 0.0})
    frame.columns = pd.Index(pair, object, tupleize_cols=False)
    model = FastMarginClassifier(**SMALL, categorical_features=[True, False]).fit(frame, y)
    back = reloaded(model)
    assert model_of(back).schema == model_of(model).schema
    assert back.classes_.dtype == model.classes_.dtype
    assert list(map(type, back.classes_)) == list(map(type, model.classes_))
    np.testing.assert_array_equal(back.predict(frame), model.predict(frame))
    assert len(set(back.predict(frame))) == 2


VALUES = [
    {(1, 2): -0.0, None: float("inf"), b"k": [True, 1, 1.0], "tuple": {"dict": []}},
    [{1, 2}, frozenset("a"), (), decimal.Decimal("1.10"), fractions.Fraction(1, 3)],
    [np.float32(0.1), np.str_("é"), np.bool_(True), np.uint64(2**64 - 1), np.timedelta64(3, "D")],
    [dt.time(1, 2), pd.Timedelta(5), pd.Timestamp(1), dt.datetime(2020, 1, 1, tzinfo=dt.UTC)],
    dt.datetime(2020, 10, 25, 2, 30, fold=1, tzinfo=zoneinfo.ZoneInfo("Europe/Oslo")),
    np.arange(6.0).reshape(2, 3).T,
    np.array(["2020-01-01", "NaT"], "M8[D]"),
    np.empty((0, 2)),
    np.ma.array([None, "a", 3], mask=[0, 1, 0]),
    pd.DataFrame([[0, 1.5], [2, 0.0]], index=[("a", 1), ("b", 2)], columns=[3, "skip"]),
    pd.Series([1, -1], index=["size", "age"]),
    pl.DataFrame({"truth": ["a", "b"], "a": [0, 1], "b": [2.0, 0.0]}),
    pa.table({"truth": ["a", "b"], "a": [0, 1]}),
    FastMarginClassifier(loss=losses.Boosting(2.0)),
]


@pytest.mark.parametrize("value", VALUES, ids=lambda value: type(value).__name__)
def test_parameters_keep_their_types_and_values(reloaded, regressor, value):
    back = reloaded(copy.copy(regressor).set_params(monotonic_cst=value)).monotonic_cst
    assert (type(back), repr(back)) == (type(value), repr(value))


@pytest.mark.parametrize("bits", ["MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"])
@pytest.mark.parametrize("kind", [np.random.RandomState, np.random.Generator])
def test_a_random_generator_goes_on_where_it_was(reloaded, regressor, kind, bits):
    generator = kind(getattr(np.random, bits)(5))
    generator.standard_normal(3)
    back = reloaded(copy.copy(regressor).set_params(random_state=generator)).random_state
    np.testing.assert_array_equal(back.standard_normal(5), generator.standard_normal(5))


def test_a_callable_is_saved_by_name_and_a_refit_asks_for_it(reloaded):
    model = FastMarginRegressor(**SMALL, loss=squared_error).fit(X, SIGNAL)
    back = reloaded(reloaded(model))
    with pytest.raises(ValueError, match=r"by name only, as squared_error.*set_params\(loss="):
        clone(back).fit(X, SIGNAL)
    np.testing.assert_array_equal(back.predict(X), model.predict(X))
    back.set_params(loss=squared_error).fit(X, SIGNAL)
    np.testing.assert_array_equal(back.predict(X), model.predict(X))
    assert pickle.loads(pickle.dumps(model)).loss is squared_error


def test_a_splitter_is_saved_by_name(reloaded, regressor):
    model = copy.copy(regressor)
    model.cv = KFold(3)
    with pytest.raises(ValueError, match="cv was saved by name only, as KFold"):
        reloaded(model).cv.split(X)


@pytest.mark.parametrize("labels", [list(Colour), [int, str]])
@pytest.mark.parametrize("place", ["class", "category", "name"])
def test_other_labels_are_refused_by_name(tmp_path, labels, place):
    odd = np.array(labels * 20, object)
    name = labels[0] if place == "name" else "x"
    frame = pd.DataFrame(odd if place == "category" else np.ones(40), columns=[name])
    model = FastMarginClassifier(**SMALL).fit(frame, odd if place == "class" else [0, 1] * 20)
    with pytest.raises(TypeError, match=f"label or column name .* {type(labels[0]).__name__}"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).classes_, model.classes_)


def test_metadata_requests_do_not_stop_a_save(reloaded, regressor):
    with config_context(enable_metadata_routing=True):
        model = copy.copy(regressor).set_fit_request(sample_weight=True)
    np.testing.assert_array_equal(reloaded(model).predict(X), model.predict(X))


def test_unfitted_and_subclassed_estimators_pickle_but_do_not_save(tmp_path):
    unfitted = FastMarginClassifier(max_depth=3)
    assert pickle.loads(pickle.dumps(unfitted)).get_params() == unfitted.get_params()
    with pytest.raises(NotFittedError):
        unfitted.save(tmp_path / "model")
    model = Subclass("x").fit(X, SIGNAL)
    model.me = model
    for back in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert (type(back), back.required, back.me) == (Subclass, "x", back)
        np.testing.assert_array_equal(back.predict(X), model.predict(X))
    assert clone(model).required == "x"
    with pytest.raises(TypeError, match=r"subclass Subclass\. Use pickle"):
        model.save(tmp_path / "model")


def test_a_pickle_names_no_private_module():
    model = FastMarginClassifier(**SMALL, cost_matrix=[[0, 1], [2, 0]]).fit(X, SIGNAL > 0)
    named = {
        arg for op, arg, _ in pickletools.genops(pickle.dumps(model, 2)) if op.name == "GLOBAL"
    }
    assert {name for name in named if "fastmargin" in name} == {"fastmargin _restore"}


def test_a_newer_pickle_says_so(regressor, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(container, "VERSION", container.VERSION + 1)
        content = pickle.dumps(regressor)
    with pytest.raises(ValueError, match="newer release"):
        pickle.loads(content)


def test_a_parameter_that_a_stored_model_lacks_gets_its_default(restored, regressor):
    older = copy.copy(regressor)
    del older.huber_delta
    assert restored(older).get_params() == regressor.get_params()
