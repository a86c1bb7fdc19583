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


def from_pandas(original: Callable, *args: Any, **kwargs: Any) -> Any:
    return original(*args, **kwargs)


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
