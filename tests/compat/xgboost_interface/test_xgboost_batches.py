import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import xgboost
from numpy.testing import assert_array_equal
from reference.fits import bits_of
from reference.xgboost_models import BOTH, SIGNAL, X, as_codes, without_missing

from fastmargin._data import sampling
from fastmargin.compat import xgboost as xgb

PARTS = slice(0, 90), slice(90, 91), slice(91, 91), slice(91, 400)
MATRIX = as_codes(X)


def iterator(batches, base=xgb.DataIter, **options):
    class Batches(base):
        def reset(self):
            self.rest = list(batches)

        def next(self, input_data):
            if not self.rest:
                return False
            input_data(**self.rest.pop(0))
            return True

    return Batches(**options)


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 150)


def in_parts(data, **fields):
    return [{"data": data[k]} | {name: v[k] for name, v in fields.items()} for k in PARTS]


def trained(matrix, params=(), **options):
    return xgb.train({"nthread": 1, "subsample": 0.8, **dict(params)}, matrix, 3, **options)


def model_of(matrix, **params):
    return trained(matrix, params).save_raw()


LATE_TEXT = X.assign(
    city=X["city"].astype(object).where(np.arange(400) > 95), day=2**60 + np.arange(400)
)
FORMS = {
    "pandas": (X, {}),
    "text and ranks": (LATE_TEXT, {}),
    "array": (MATRIX, {}),
    "marked": (np.nan_to_num(MATRIX, nan=-7), {"missing": -7}),
    "sparse": (without_missing(MATRIX), {}),
    "polars": (pl.DataFrame(MATRIX, list(X)), {}),
    "arrow": (pa.Table.from_pandas(X, preserve_index=False), {}),
}
KINDS = xgb.DMatrix, xgb.QuantileDMatrix, xgb.ExtMemQuantileDMatrix


@pytest.mark.parametrize("kind", KINDS[:2])
@pytest.mark.parametrize("form", FORMS)
def test_batches_give_the_model_and_the_answers_of_all_rows(form, kind):
    (data, options), fields = (
        FORMS[form],
        {"label": BOTH, "weight": 1 + SIGNAL**2, "base_margin": BOTH / 2},
    )
    pair = kind(iterator(in_parts(data, **fields)), **options), kind(data, **fields, **options)

    def answers(matrix):
        first = trained(matrix)
        later = trained(matrix, {"booster": "dart", "rate_drop": 0.5}, xgb_model=first)
        yield from (
            bits_of(first._model),
            bits_of(later._model),
            first.eval(matrix),
            first.predict(matrix),
        )
        yield from (first.predict(matrix, **{f"pred_{how}": True}) for how in ("leaf", "contribs"))
        yield from (*matrix.get_quantile_cut(), matrix.get_data().toarray())
        yield from (matrix.num_nonmissing(), matrix.feature_types, matrix.get_categories().labels)

    np.testing.assert_equal(*(list(answers(matrix)) for matrix in pair))


@pytest.mark.parametrize("form", ["array", "sparse"])
def test_names_codes_and_queries_of_xgboosts_own_iterator(form):
    data, columns = FORMS[form][0], {"feature_names": list("abcd"), "feature_types": list("qcqc")}
    fields = {"label": SIGNAL > 0, "qid": np.arange(400) // 35}
    batches = iterator([each | columns for each in in_parts(data, **fields)], xgboost.DataIter)
    pair = xgb.ExtMemQuantileDMatrix(batches), xgb.QuantileDMatrix(data, **fields, **columns)
    ours, expected = (model_of(matrix, objective="rank:ndcg") for matrix in pair)
    assert ours == expected


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("form", ["pandas", "array"])
def test_training_and_validation_need_the_source_no_more(kind, form):
    def script(make, kind):
        bins = {} if kind is xgb.DMatrix else {"max_bin": 16}
        train = kind(**make(SIGNAL), **bins)
        valid, history = kind(**make(-SIGNAL), **bins, **(bins and {"ref": train})), {}
        for batches in sources:
            batches.clear()
        options = {"evals": [(train, "a"), (valid, "b")], "evals_result": history}
        return trained(train, {"max_bin": 16}, **options, verbose_eval=False).save_raw(), history

    def streamed(y):
        sources.append(in_parts(data, label=y))
        return {"data": iterator(sources[-1])}

    data, sources = FORMS[form][0], []
    assert script(streamed, kind) == script(
        lambda y: {"data": data, "label": y}, KINDS[kind != KINDS[0]]
    )


@pytest.mark.parametrize("form", ["text and ranks", "array", "sparse"])
def test_folds_and_slices_are_those_of_all_rows(form):
    data, params = FORMS[form][0], {"nthread": 1, "subsample": 0.8}
    pair = xgb.QuantileDMatrix(iterator(in_parts(data, label=SIGNAL))), xgb.DMatrix(data, SIGNAL)
    ours, expected = (xgb.cv(params, matrix, 3, nfold=2, as_pandas=False) for matrix in pair)
    assert ours == expected
    booster = trained(pair[1])
    ours, expected = (matrix.slice([300, 5, 200, 7]).slice([2, 0, 1]) for matrix in pair)
    assert_array_equal(booster.predict(ours), booster.predict(expected))
    assert_array_equal(ours.get_data().toarray(), expected.get_data().toarray())
    with pytest.raises(ValueError, match="a row twice"):
        pair[0].slice([1, 1])


@pytest.mark.parametrize("kind", KINDS)
def test_the_raw_values_are_never_all_in_memory(kind, tmp_path):
    class Drawn(xgb.DataIter):
        def reset(self):
            self.rng, self.left = np.random.default_rng(0), 40

        def next(self, input_data):
            self.left -= 1
            rows = self.rng.normal(size=(500, 100))
            input_data(data=rows, label=rows[:, 0])
            return self.left >= 0

    tracemalloc.start()
    try:
        matrix = kind(Drawn(tmp_path / "cache"))
        assert trained(matrix, {"max_depth": 2}).predict(matrix).shape == (20_000,)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 20_000 * 100 * 8 / 2


def test_a_source_that_changes_is_refused():
    batches = in_parts(MATRIX, label=SIGNAL)
    matrix = xgb.QuantileDMatrix(iterator(batches))
    booster = trained(matrix)
    batches[1]["data"] = MATRIX[:1]
    with pytest.raises(ValueError, match=r"Batch 1 .*other values"):
        booster.predict(matrix)
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(matrix)


def test_dense_batches_keep_their_zeros_beside_sparse_ones():
    first, second = np.array([[0.0, np.nan]]), scipy.sparse.csr_matrix([[0.0, 2.0]])
    values = xgb.DMatrix(iterator([{"data": first}, {"data": second}])).get_data()
    assert (values.indices.tolist(), values.data.tolist()) == ([0, 1], [0, 2])


def test_a_buffer_may_be_filled_again():
    class Refilling(xgb.DataIter):
        buffer = np.zeros((1, 1))

        def reset(self):
            self.buffer[:] = 0

        def next(self, input_data):
            self.buffer += 1
            if has_more := self.buffer.item() < 4:
                input_data(data=self.buffer, label=self.buffer[0], qid=self.buffer[0] // 2)
            return has_more

    matrix = xgb.DMatrix(Refilling())
    assert_array_equal(matrix.get_data().toarray().ravel(), [1, 2, 3])
    assert (matrix.get_label().tolist(), matrix.get_group().tolist()) == ([1, 2, 3], [1, 2])


@pytest.mark.parametrize(
    ("batches", "cause"),
    [
        ([], "no batch"),
        ([{"data": MATRIX, "label": SIGNAL}, {"data": MATRIX}], "Batch 1 .*same arguments"),
        ([{"data": MATRIX}, {"data": MATRIX[:, 1:]}], "Batch 1 .*number of columns"),
        ([{"data": X}, {"data": X[X.columns[::-1]]}], "Batch 1 .*column names"),
        ([{"data": pd.DataFrame({"a": pd.Categorical([k])})} for k in (1, 2)], "same categories"),
        ([{"data": MATRIX, "labels": SIGNAL}], "Keyword"),
        (
            [{"data": MATRIX[:n], "label": SIGNAL[: 5 - n]} for n in (2, 3)],
            "Batch 0 .*label has the shape",
        ),
    ],
)
def test_batches_that_do_not_fit_are_refused(batches, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        xgb.DMatrix(iterator(batches))
