"""A DMatrix whose rows we took is the one that XGBoost would have built."""

import json
import pickle

import numpy as np
import pytest
import scipy.sparse
from reference.accelerated_xgboost import (  # noqa: F401
    RELEASE,
    X,
    accelerated,
    frame_with_categories,
    is_hollow,
    rounds_by_engine,
    score,
    switched_off,
    xgb,
    y,
)

from fastmargin import accel
from fastmargin.accel import _kept_rows

pd = pytest.importorskip("pandas")


def in_polars(frame):
    if RELEASE < (3, 1):
        pytest.skip("XGBoost does not read the categories of polars")
    pl = pytest.importorskip("polars")
    words = pl.Enum(list(frame["word"].cat.categories))
    return pl.from_pandas(frame.drop(columns="number")).cast({"word": words})


def with_accents(frame):
    return frame.assign(word=frame["word"].cat.rename_categories({"red": "rouge foncé"}))


FORMS = {
    "array": lambda: X,
    "strided": lambda: np.asfortranarray(X, np.float32)[::-1],
    "integers": lambda: np.nan_to_num(X * 10).astype(np.int16),
    "objects": lambda: X.astype(object),
    "list": lambda: X.tolist(),
    "csr": lambda: scipy.sparse.csr_matrix(np.where(X > -1.5, X, 0)),
    "csc": lambda: scipy.sparse.csc_array(np.where(X > -1.5, X, 0)),
    "frame": lambda: pd.DataFrame(X).astype({1: "float16", 2: "Float64", 3: "Sparse[float]"}),
    "categories": lambda: frame_with_categories()[0],
    "accents": lambda: with_accents(frame_with_categories("int64")[0]),
    "polars": lambda: in_polars(frame_with_categories()[0]),
}


def described(matrix):
    entries = matrix.get_data()
    fields = [matrix.get_label(), matrix.get_weight(), matrix.get_base_margin(), matrix.get_group()]
    arrays = [entries.data, entries.indices, entries.indptr, *fields]
    return [each.tolist() for each in arrays], matrix.feature_names, matrix.feature_types


def categories_in(booster):
    return json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"].get("cats")


@pytest.mark.filterwarnings("ignore:Sparse arrays")
@pytest.mark.parametrize("kind", ["DMatrix", "QuantileDMatrix"])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_data(form, kind):
    data, label = FORMS[form](), frame_with_categories()[1]

    def make(kind=kind):
        options = {"weight": y + 1, "missing": 0, "enable_categorical": True}
        return getattr(xgb, kind)(data, label, **options)

    matrix, history = make(), {}
    booster = xgb.train({}, matrix, 3, evals=[(matrix, "a")], evals_result=history, verbose_eval=0)
    ours = booster.inplace_predict(data, missing=0)
    assert is_hollow(matrix) and rounds_by_engine() == {"fastmargin": 3}
    assert (booster.predict(matrix) == ours).all()
    with switched_off():
        assert described(matrix) == described(make())
        assert (booster.predict(make("DMatrix")) == ours).all()
        loss = float(booster.eval(make("DMatrix")).split(":")[1])
        assert loss == pytest.approx(history["a"]["rmse"][-1])
        assert categories_in(booster) == categories_in(xgb.train({}, make(), 1))


def test_small_matrices_and_files_give_the_same_model(tmp_path):
    def model(matrix):
        return xgb.train({}, matrix, 3).save_raw()

    xgb.DMatrix(X, y).save_binary(tmp_path / "rows.buffer")
    assert model(xgb.DMatrix(tmp_path / "rows.buffer")) == model(xgb.DMatrix(X, y))
    assert model(xgb.DMatrix(X[:99], y[:99])) == model(xgb.DMatrix(X, y).slice(range(99)))
    assert rounds_by_engine() == {"fastmargin": 12}


def test_fields_may_change_between_rounds():
    matrix = xgb.DMatrix(X, score)
    booster = xgb.Booster({"eta": 1}, [matrix])
    booster.update(matrix, 0)
    matrix.set_label(score + 100)
    booster.update(matrix, 1)
    assert booster.predict(matrix).mean() == pytest.approx(100, abs=1) and is_hollow(matrix)


def test_a_slice_has_its_rows_and_fields():
    frame, label = frame_with_categories()

    def part():
        matrix = xgb.DMatrix(frame, label, base_margin=score, enable_categorical=True)
        return matrix.slice([5, 3, 17, 3])

    assert is_hollow(ours := part())
    with switched_off():
        assert described(ours) == described(part())


def test_a_change_to_the_array_does_not_reach_the_matrix(monkeypatch):
    monkeypatch.setattr(_kept_rows, "_MOST_BYTES_TO_COPY", 0)
    rows = X.astype(np.float32)
    copied, shared = xgb.DMatrix(rows, y), xgb.QuantileDMatrix(rows, y)
    rows[:] = 0
    assert xgb.train({}, copied, 1).save_raw() == xgb.train({}, xgb.DMatrix(X, y), 1).save_raw()
    with pytest.raises(RuntimeError, match="changed in place"):
        xgb.train({}, shared, 1)
    with pytest.warns(UserWarning, match="changed in place"):
        accel.uninstall()


def test_values_that_float32_merges_are_not_split():
    times = 1.7e9 + np.arange(len(X), dtype=float)[:, None] / 10
    model = xgb.XGBRegressor(n_estimators=5)
    model.fit(times, times - times[0], eval_set=[(times, times - times[0])], verbose=False)
    error = np.sqrt(np.mean((model.predict(times) - (times - times[0]).ravel()) ** 2))
    assert model.evals_result()["validation_0"]["rmse"][-1] == pytest.approx(error)


@pytest.mark.skipif(RELEASE < (3, 1), reason="XGBoost goes by a frame's own codes")
def test_categories_are_matched_by_label():
    frame, label = frame_with_categories()
    reordered = frame.assign(
        word=frame["word"].cat.reorder_categories(sorted(frame["word"].cat.categories))
    )
    model = xgb.XGBRegressor(n_estimators=4, enable_categorical=True)
    model.fit(frame, label, eval_set=[(frame, label), (reordered, label)], verbose=False)
    assert model.evals_result()["validation_0"] == model.evals_result()["validation_1"]
    assert (model.predict(reordered) == model.predict(frame)).all()
    earlier = model.get_booster()
    further = [
        model.fit(each, label, xgb_model=earlier).predict(frame) for each in (frame, reordered)
    ]
    assert (further[0] == further[1]).all() and rounds_by_engine() == {"fastmargin": 12}
    with pytest.raises(xgb.core.XGBoostError, match="not in the training set"):
        model.predict(frame.assign(word=frame["word"].cat.rename_categories({"red": "yellow"})))


def test_xgboost_does_not_predict_our_splits_from_its_own_bins():
    matrix = xgb.QuantileDMatrix(X, score, max_bin=16)
    booster = xgb.train({"max_bin": 16}, matrix, 3)
    leaves = booster.predict(xgb.DMatrix(X), pred_leaf=True)
    assert (booster.predict(matrix, pred_leaf=True) == leaves).all()
    assert booster.eval(matrix) == booster.eval(xgb.DMatrix(X, score))


def test_an_iterator_trains_on_xgboost():
    class Batches(xgb.DataIter):
        done = 0

        def next(self, input_data):
            if self.done < 2:
                input_data(data=X[self.done :: 2], label=y[self.done :: 2])
            self.done += 1
            return self.done <= 2

        def reset(self):
            self.done = 0

    xgb.train({}, xgb.QuantileDMatrix(Batches()), 2)
    [entry] = accel.report()
    assert (entry.engine, entry.rounds) == ("xgboost", 2) and "iterator" in entry.reason


@pytest.mark.parametrize("kind", ["DMatrix", "QuantileDMatrix"])
@pytest.mark.parametrize(
    "use",
    [
        lambda kind: kind(np.where(X > 3, np.inf, X)),
        lambda kind: kind(X * 1e300),
        lambda kind: kind(X, feature_names=["a"] * 8),
        lambda kind: kind(X, group=[5000], qid=y),
        lambda kind: kind(X, weight=-score),
        lambda kind: kind(X, nonsense=1),
        lambda kind: kind(frame_with_categories()[0], enable_categorical=False),
        lambda kind: pickle.dumps(kind(X)),
        lambda kind: xgb.train({}, kind(X, y, feature_types=["c"] * 8), 1),
        lambda kind: xgb.train({"max_bin": 9}, xgb.QuantileDMatrix(X, y, ref=kind(X, y)), 1),
    ],
)
def test_a_mistake_raises_what_it_does_without_us(use, kind):
    def error():
        with pytest.raises((ValueError, TypeError)) as caught:
            use(getattr(xgb, kind))
        return caught.type, str(caught.value).partition("] ")[2].partition("Stack trace")[0]

    ours = error()
    with switched_off():
        assert ours == error()
