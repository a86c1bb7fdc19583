"""Whatever `make_batches` gives, as an iterable of batches."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import scipy.sparse

from fastmargin._data.reading.column import objects
from fastmargin._data.reading.frames import is_a
from fastmargin._data.reading.names import plain_names
from fastmargin._extras import require

_CELLS_PER_BATCH = 1 << 22
_CURSOR_ROWS = 1 << 14  # their values are Python objects, of some 50 bytes each


def rows_per_batch(n_columns: int) -> int:
    """Enough to hide the cost of each column's calls, in a few tens of megabytes."""
    return min(max(_CELLS_PER_BATCH // max(1, n_columns), 1 << 12), 1 << 18)


def check_repeatable(make_batches: Any) -> None:
    if isinstance(make_batches, Iterator) or is_a(make_batches, "pyarrow", "RecordBatchReader"):
        raise TypeError(
            f"make_batches is a {type(make_batches).__name__}, which can be read only once, but "
            "binning takes two passes. Give a function that makes a new one at each call."
        )


def start_pass(make_batches: Any) -> Iterable:
    made = make_batches() if callable(make_batches) else make_batches
    if _is_one_batch(made):
        return [made]
    if hasattr(made, "collect_batches"):  # a polars query
        return made.collect_batches(chunk_size=rows_per_batch(len(made.collect_schema())))
    if hasattr(made, "__arrow_c_stream__"):  # such as a DuckDB query
        return require("pyarrow", "parquet").RecordBatchReader.from_stream(made)
    if hasattr(made, "fetchmany"):
        return _fetch(made)
    if isinstance(made, str | bytes) or not isinstance(made, Iterable):
        raise TypeError(
            "make_batches must yield batches, or return a query or an iterable of batches, but it "
            f"gives a {type(made).__name__}."
        )
    return made


def _is_one_batch(data: Any) -> bool:
    return (
        isinstance(data, np.ndarray | dict)
        or scipy.sparse.issparse(data)
        or is_a(data, "pandas", "DataFrame")
        or is_a(data, "polars", "DataFrame")
        or is_a(data, "pyarrow", "Table", "RecordBatch")
    )


def _fetch(cursor: Any) -> Iterator[dict[str, np.ndarray]]:
    """From a cursor of the DB-API, or a result of SQLAlchemy."""
    while rows := cursor.fetchmany(_CURSOR_ROWS):
        names = cursor.keys() if hasattr(cursor, "keys") else [c[0] for c in cursor.description]
        yield dict(zip(plain_names(names), map(objects, zip(*rows, strict=True)), strict=True))
