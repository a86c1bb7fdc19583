"""Columns of pandas, polars and Arrow, read without a copy where their layout allows.

A library is looked up among the loaded modules: if its objects exist, it has been imported.
"""

import sys
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from fastmargin._data.reading.column import FEW_ROWS, Coded, Column, Masked, Scattered, objects
from fastmargin._data.reading.times import read_times

_FEW_NAMES = 32


def is_a(data: Any, library: str, *classes: str) -> bool:
    module = sys.modules.get(library)
    return module is not None and isinstance(data, tuple(getattr(module, c) for c in classes))


def as_frame(data: Any) -> Any:
    """`data` as a frame that `read_frame` knows, or None if it is not a frame."""
    if (
        is_a(data, "pandas", "DataFrame")
        or is_a(data, "polars", "DataFrame")
        or is_a(data, "pyarrow", "Table")
    ):
        return data
    if is_a(data, "pyarrow", "RecordBatch"):  # which has no shape before pyarrow 16
        return sys.modules["pyarrow"].Table.from_batches([data])
    if isinstance(data, np.ndarray | list | tuple):
        return None
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(f"A lazy frame ({type(data).__name__}) must be collected first.")
    return frame.to_arrow() if isinstance(frame, nw.DataFrame) else None


def read_frame(frame: Any) -> tuple[list, np.ndarray | list[Column]]:
    """The names, and the columns or a numeric matrix of them all."""
    if is_a(frame, "pandas", "DataFrame"):
        return _pandas_names(frame.columns), _pandas_columns(frame)
    if is_a(frame, "polars", "DataFrame"):
        return frame.columns, [_polars_column(series) for series in frame.get_columns()]
    return frame.schema.names, [_arrow_column(array) for array in frame.columns]


def read_series(series: Any) -> Column | None:
    """None if this is not a column of one of the libraries."""
    if is_a(series, "pandas", "Series", "Index"):
        return _pandas_column(series.array)
    if is_a(series, "pandas", "Categorical") or hasattr(series, "_from_factorized"):
        return _pandas_column(series)
    if is_a(series, "polars", "Series"):
        return _polars_column(series)
    if is_a(series, "pyarrow", "Array", "ChunkedArray"):
        return _arrow_column(series)
    return None


def _pandas_names(index: Any) -> list:
    # pandas lists names that Arrow holds by way of NumPy, which weighs on a small prediction.
    if getattr(index.dtype, "storage", None) == "pyarrow" and index.dtype.type is str:
        names = index.array.__arrow_array__()
        if len(names) <= _FEW_NAMES and not names.null_count:
            return names.to_pylist()
    return index.tolist()


def _pandas_columns(frame: Any) -> np.ndarray | list[Column]:
    # Making a Series of each column costs more than a one-row prediction, so read the blocks.
    try:
        blocks = [(block.mgr_locs.as_array.tolist(), block.values) for block in frame._mgr.blocks]
    except AttributeError:
        blocks = [([j], series.array) for j, (_, series) in enumerate(frame.items())]
    columns: list[Any] = [None] * frame.shape[1]
    for places, values in blocks:
        if type(values) is not np.ndarray:
            parts = [values] if values.ndim == 1 else list(values)
            values = map(_pandas_column, parts)
        elif len(blocks) == 1 and values.dtype.kind in "biuf" and places == sorted(places):
            return values.T
        for place, column in zip(places, values, strict=False):
            columns[place] = column
    return columns


def _pandas_column(array: Any) -> Column:
    pd, dtype = sys.modules["pandas"], array.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return Coded(array.codes, dtype.categories, True, bool(dtype.ordered))
    if isinstance(dtype, pd.StringDtype):
        return objects(array.tolist()) if len(array) <= FEW_ROWS else Coded(*array.factorize())
    if isinstance(dtype, pd.ArrowDtype):
        return _arrow_column(array.__arrow_array__())
    if isinstance(dtype, pd.DatetimeTZDtype):
        return read_times(array.tz_convert(None).to_numpy(), zoned=True)
    if isinstance(dtype, pd.PeriodDtype):
        return array.to_timestamp().to_numpy()
    if isinstance(dtype, pd.SparseDtype):
        if dtype.subtype.kind in "biuf" and not pd.isna(dtype.fill_value) and not dtype.fill_value:
            return Scattered(len(array), array.sp_index.to_int_index().indices, array.sp_values)
    elif isinstance(array, pd.arrays.IntegerArray | pd.arrays.FloatingArray) or (
        isinstance(dtype, pd.BooleanDtype)
    ):
        zero = dtype.numpy_dtype.type(0)
        return Masked(array.to_numpy(dtype.numpy_dtype, na_value=zero), array.isna())
    return np.asarray(array)


def _polars_column(series: Any) -> Column:
    pl, dtype = sys.modules["polars"], series.dtype
    name = type(dtype).__name__
    if dtype.is_float() or name in ("Date", "Duration"):
        return series.to_numpy()
    if name == "Boolean" or (dtype.is_integer() and not name.endswith("128")):
        if not series.null_count():
            return series.to_numpy()
        return Masked(series.fill_null(strategy="zero").to_numpy(), series.is_null().to_numpy())
    if name == "Datetime":
        times = series.to_numpy()
        return times if dtype.time_zone is None else read_times(times, zoned=True)
    if (name in ("String", "Categorical") and len(series) > FEW_ROWS) or name == "Enum":
        if name != "Enum":
            series = series.cast(pl.Enum(series.unique().drop_nulls().cast(pl.String)))
        codes = series.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
        return Coded(codes, series.dtype.categories.to_list(), name == "Enum")
    return objects(series.to_list())


def _arrow_column(array: Any) -> Column:
    pa = sys.modules["pyarrow"]
    types, dtype = pa.types, array.type
    if isinstance(array, pa.ChunkedArray):
        if types.is_dictionary(dtype):  # the chunks' labels together may outnumber a narrow index
            array = array.cast(pa.dictionary(pa.int32(), dtype.value_type, dtype.ordered))
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    is_text = types.is_string(dtype) or types.is_large_string(dtype)
    if types.is_dictionary(dtype) or (is_text and len(array) > FEW_ROWS):
        array = array.dictionary_encode()
        codes = array.indices.cast(pa.int32()).fill_null(-1).to_numpy()
        return Coded(codes, array.dictionary.to_pylist(), not is_text, array.type.ordered)
    if types.is_timestamp(dtype) and dtype.tz is not None:
        return read_times(array.to_numpy(zero_copy_only=False), zoned=True)
    if (types.is_integer(dtype) or types.is_boolean(dtype)) and array.null_count:
        filled = array.fill_null(False if types.is_boolean(dtype) else 0)
        return Masked(*(part.to_numpy(zero_copy_only=False) for part in (filled, array.is_null())))
    if types.is_primitive(dtype) and not types.is_time(dtype) and not types.is_interval(dtype):
        return array.to_numpy(zero_copy_only=False)
    return objects(array.to_pylist())
