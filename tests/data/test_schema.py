import datetime as dt
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

from fastmargin._data.reading import categories
from fastmargin._data.schema import learn_schema
from fastmargin._kernels.binning.columns import Columns

NAN = np.nan


def meaning(table, schema):
    if scipy.sparse.issparse(table):
        return table.toarray()
    Columns(table)
    matrix = np.column_stack(table).astype(float) if isinstance(table, list) else table * 1.0
    matrix[(matrix < 0) & schema.is_categorical] = NAN
    return matrix


def learned(X, *args, **kwargs):
    schema, table = learn_schema(X, *args, **kwargs)
    np.testing.assert_equal(meaning(schema.encode(X), schema), meaning(table, schema))
    return meaning(table, schema)


def arrow_backed(table):
    return table.to_pandas(types_mapper=pd.ArrowDtype)


@pytest.mark.parametrize("repeats", [1, 20])
@pytest.mark.parametrize(
    "convert",
    [
        pa.table,
        pl.from_arrow,
        pa.Table.to_pandas,
        arrow_backed,
        lambda table: table.to_pandas().convert_dtypes(),
        lambda table: [list(row.values()) for row in table.to_pylist()],
    ],
)
def test_every_library_gives_one_table(convert, repeats):
    day = dt.datetime(1970, 1, 2)
    cases = {
        "text": (["b", None, "a"], [1, NAN, 0]),
        "coded": (["y", "x", None], [1, 0, NAN]),
        "count": ([3, None, 1], [3, NAN, 1]),
        "flag": ([True, False, None], [1, 0, NAN]),
        "price": ([Decimal("1.5"), None, Decimal("2.0")], [1.5, NAN, 2]),
        "date": ([day.date(), None, None], [86400, NAN, NAN]),
        "zoned": ([None, day.replace(tzinfo=dt.UTC), None], [NAN, 86400, NAN]),
        "span": ([dt.timedelta(seconds=1.5), None, dt.timedelta(0)], [1.5, NAN, 0]),
        "null": ([None] * 3, [NAN] * 3),
    }
    table = pa.table({name: given * repeats for name, (given, _) in cases.items()})
    table = table.set_column(1, "coded", table["coded"].dictionary_encode())
    expected = np.array([values * repeats for _, values in cases.values()]).T
    np.testing.assert_equal(learned(convert(table)), expected)


@pytest.mark.parametrize("dtype", ["?", "u1", ">i4", ">f8", "f2", "g", "O"])
def test_any_dtype(dtype):
    np.testing.assert_equal(learned(np.eye(3).astype(dtype)[::-1]), np.eye(3)[::-1])


def test_masked_values_are_missing():
    np.testing.assert_equal(learned(np.ma.masked_equal([[1], [2]], 2)), [[1], [NAN]])


def test_numbers_are_not_copied():
    X = np.ones((3, 2), np.float32)
    assert learn_schema(X)[1] is X
    frame = pd.DataFrame({"a": [1, 2], "b": [0.5, 1]})
    assert np.shares_memory(learn_schema(frame)[1][0], frame["a"].to_numpy())


@pytest.mark.parametrize("dtype", ["i8", "u8", "O", "M8[ns]"])
def test_neighbouring_large_values_stay_apart(dtype):
    X = (2**60 + np.array([[1], [0], [2]])).astype(dtype)
    assert learned(X).ravel().tolist() == [1, 0, 2]
    assert not learn_schema(X)[0].holds_own_numbers[0]


def test_columns_match_by_name_and_levels_by_label():
    schema, _ = learn_schema(pd.DataFrame({7: pd.Categorical([30, 10], [30, 20, 10]), "x": 1.0}))
    table = schema.encode(pd.DataFrame({"x": None, 7: [10.0, NAN, 20.0, 30.0]}))
    np.testing.assert_equal(meaning(table, schema).T, [[0, NAN, NAN, 1], [NAN] * 4])
    assert pickle.loads(pickle.dumps(schema)) == schema


def test_dropped_rows_have_no_effect():
    X = np.array([[1, "a"], ["junk", "junk"], [2, "b"]], object)
    assert learn_schema(X, rows=np.array([0, 2]))[0] == learn_schema(X[[0, 2]])[0]


def test_the_commonest_levels_are_kept(monkeypatch):
    monkeypatch.setattr(categories, "MAX_LEVELS", 2)
    assert learn_schema([[label] for label in "abbcdd"])[0].labels == (("b", "d"),)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "dia", "bsr", "pandas"])
def test_sparse_stays_sparse_and_means_the_same(layout):
    dense = np.array([[0, -4, 1], [2, 0, 0], [0, 7, 0]])
    if layout == "pandas":
        X = pd.DataFrame(dense).astype(pd.SparseDtype(int, 0))
    else:
        X = scipy.sparse.csr_array(dense).asformat(layout)
    assert scipy.sparse.issparse(learn_schema(X, [1])[1])
    np.testing.assert_equal(learned(X, [1]), learned(dense, [1]))
    np.testing.assert_equal(learned(X), dense)
    np.testing.assert_equal(learn_schema(X, rows=np.array([0, 2]))[1].toarray(), dense[[0, 2]])


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.ones(3), "Reshape your data"),
        (np.ones((0, 2)), "0 sample"),
        (np.ones((2, 0)), "0 feature"),
        (np.ones((2, 2), complex), "Complex data not supported"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "duplicate column names: 'a'"),
    ],
)
def test_bad_data_at_fit(X, message):
    with pytest.raises(ValueError, match=message):
        learn_schema(X)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.ones((1, 1)), "X has 1 features, but the model is expecting 2"),
        (pd.DataFrame({"a": [1], "c": "x"}), "missing from X: 'b'.*unseen at fit: 'c'"),
        (pd.DataFrame({"a": ["x"], "b": "x"}), "'a'.*held numbers"),
        (pd.DataFrame({"a": [1], "b": 0}), "'b'.*now holds numbers"),
    ],
)
def test_bad_data_later(X, message):
    with pytest.raises(ValueError, match=message):
        learn_schema(pd.DataFrame({"a": [1], "b": "x"}))[0].encode(X)
