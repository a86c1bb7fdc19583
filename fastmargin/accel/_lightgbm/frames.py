"""Turn frames into the matrices that LightGBM's C interface takes, ahead of its Python."""

from collections.abc import Callable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from lightgbm import basic


def construct(original: Callable, dataset: Any) -> Any:
    given = dataset.data
    if dataset._handle is not None or (frame := _arrow_frame(given)) is None:
        return original(dataset)
    dataset.data = _as_matrix(frame)
    if dataset.feature_name == "auto":
        dataset.feature_name = frame.columns
    try:
        return original(dataset)
    finally:
        dataset.data = None if dataset.data is None else given


def predict(original: Callable, predictor: Any, data: Any, *args: Any, **kwargs: Any) -> Any:
    frame = _arrow_frame(data)
    return original(predictor, data if frame is None else _as_matrix(frame), *args, **kwargs)


def from_pandas(
    original: Callable,
    data: Any,
    feature_name: Any,
    categorical_feature: Any,
    pandas_categorical: list[list] | None,
) -> tuple:
    """LightGBM codes categories through several copies of the frame. This writes each once."""
    if not nw.dependencies.is_pandas_dataframe(data):
        return original(data, feature_name, categorical_feature, pandas_categorical)
    kinds = list(data.dtypes)
    coded = {j: kind for j, kind in enumerate(kinds) if kind.name == "category"}
    plain = [kind for j, kind in enumerate(kinds) if j not in coded]
    are_numbers = all(isinstance(kind, np.dtype) and kind.char in "?bBhHiIlLqQfd" for kind in plain)
    do_match = pandas_categorical is None or len(pandas_categorical) == len(coded)
    are_named = data.columns.is_unique and all(isinstance(name, str) for name in data.columns)
    if not (coded and len(data) and are_numbers and do_match and are_named):
        return original(data, feature_name, categorical_feature, pandas_categorical)
    own = [list(kind.categories) for kind in coded.values()]
    lists = own if pandas_categorical is None else pandas_categorical
    columns = [column.array if j in coded else column for j, (_, column) in enumerate(data.items())]
    for j, labels, expected in zip(coded, own, lists, strict=True):
        is_same = labels is expected or labels == list(expected)
        columns[j] = (columns[j] if is_same else columns[j].set_categories(expected)).codes
    matrix = np.empty(data.shape, np.result_type(np.float32, *(c.dtype for c in columns)), "F")
    for j, column in enumerate(columns):
        matrix[:, j] = column
        if j in coded:
            matrix[column < 0, j] = np.nan
    if isinstance(categorical_feature, str) and categorical_feature == "auto":
        categorical_feature = [data.columns[j] for j, kind in coded.items() if not kind.ordered]
    numeric = type(data)(matrix, columns=data.columns, copy=False)
    return *original(numeric, feature_name, categorical_feature, None)[:3], lists


def _arrow_frame(data: Any) -> Any:
    """One of plain numbers, if this LightGBM would pass it on through Arrow's interface."""
    if nw.dependencies.is_polars_dataframe(data):
        is_taken = hasattr(basic, "nwd")
    else:
        is_taken = nw.dependencies.is_pyarrow_table(data) and (
            hasattr(basic, "nwd") or hasattr(basic, "_is_pyarrow_table")
        )
    if not is_taken or not all((frame := nw.from_native(data, eager_only=True)).shape):
        return None
    kinds = frame.schema.dtypes()
    is_plain = all(each.is_integer() or each.is_float() or each == nw.Boolean for each in kinds)
    return frame if is_plain else None


def _as_matrix(frame: Any) -> np.ndarray:
    is_single = all(each in (nw.Float32, nw.Boolean) for each in frame.schema.dtypes())
    matrix = np.empty(frame.shape, np.float32 if is_single else np.float64, "F")
    for j, column in enumerate(frame.iter_columns()):
        matrix[:, j] = (
            column.cast(nw.Float32) if column.dtype == nw.Boolean else column
        ).to_numpy()
    return matrix
