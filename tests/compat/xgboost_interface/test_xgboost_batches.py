import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import xgboost
from numpy.testing import assert_array_equal
from reference.xgboost_models import BOTH, SIGNAL, X, as_codes, without_missing

from fastmargin.compat import xgboost as xgb

PARTS = slice(0, 90), slice(90, 91), slice(91, 400)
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


def model_of(matrix, **params):
    return xgb.train({"nthread": 1} | params, matrix, 3).save_raw()


@pytest.mark.parametrize("base", [xgb.DataIter, xgboost.DataIter])
@pytest.mark.parametrize(
    "form",
    [
        lambda frame: frame,
        as_codes,
        lambda frame: without_missing(as_codes(frame)),
        lambda frame: pl.DataFrame(as_codes(frame), list(X)),
        lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
    ],
)
def test_batches_give_the_model_of_all_rows(form, base):
    fields = {"label": BOTH, "weight": 1 + SIGNAL**2, "base_margin": BOTH / 2}
    batches = [{"data": form(X[k])} | {f: v[k] for f, v in fields.items()} for k in PARTS]
    expected = model_of(xgb.QuantileDMatrix(form(X), **fields))
    assert model_of(xgb.QuantileDMatrix(iterator(batches, base))) == expected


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
    ("kind", "options"), [(xgb.ExtMemQuantileDMatrix, {}), (xgb.DMatrix, {"cache_prefix": "cache"})]
)
def test_external_memory_is_not_silently_internal(kind, options):
    with pytest.warns(UserWarning, match="in memory"):
        assert kind(iterator([{"data": MATRIX}] * 2, **options)).num_row() == 800


@pytest.mark.parametrize(
    ("batches", "cause"),
    [
        ([], "no batch"),
        ([{"data": MATRIX, "label": SIGNAL}, {"data": MATRIX}], "Batch 1 has"),
        ([{"data": MATRIX}, {"data": MATRIX[:, 1:]}], "other columns"),
        ([{"data": X}, {"data": X[X.columns[::-1]]}], "other columns"),
        ([{"data": pd.DataFrame({"a": pd.Categorical([k])})} for k in (1, 2)], "same categories"),
        ([{"data": MATRIX, "labels": SIGNAL}], "Keyword"),
        (
            [{"data": MATRIX[:n], "label": SIGNAL[: 5 - n]} for n in (2, 3)],
            "label has the shape",
        ),
    ],
)
def test_batches_that_do_not_fit_are_refused(batches, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        xgb.DMatrix(iterator(batches))
