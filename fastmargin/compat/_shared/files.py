"""Rows in the text files that the peers read: LibSVM, CSV and TSV."""

import csv
import io
import os
import warnings
from typing import Any, NamedTuple, TextIO

import numpy as np

from fastmargin._data.reading.names import find_columns
from fastmargin._model.atomic import FilePath

_DELIMITERS = {"csv": ",", "tsv": "\t"}
_MISSING = ("", "na", "null")


class FileTable(NamedTuple):
    X: Any
    y: np.ndarray | None = None
    names: list[str] | None = None  # of the columns of X
    queries: np.ndarray | None = None  # each row's qid


def read_table(
    path: FilePath, format: str | None = None, *, header: bool = False, label_column: Any = 0
) -> FileTable:
    """Without a format, the first row tells it, as in LightGBM.

    `label_column` is a position, a name or None. A LibSVM file always has its label first.
    """
    if format not in (None, "libsvm", *_DELIMITERS):
        raise ValueError(f"The format of a data file is libsvm, csv or tsv; got {format!r}.")
    try:
        with open(path, encoding="utf-8-sig") as file:
            title = file.readline() if header else None
            rows = io.StringIO(file.read())
        if not (first := next((line for line in rows if line.strip()), None)):
            raise ValueError("it has no rows")
        rows.seek(0)
        format = format or ("libsvm" if ":" in first else "tsv" if "\t" in first else "csv")
        if format == "libsvm":
            from sklearn.datasets import load_svmlight_file  # here, as it is slow to import

            X, y, queries = load_svmlight_file(
                io.BytesIO(rows.getvalue().encode()), zero_based=True, query_id=True
            )
            if 0 < len(queries) < len(y):
                raise ValueError(f"only {len(queries)} of its {len(y)} rows have a qid")
            return FileTable(X, y, None, queries if len(queries) else None)
        return _read_delimited(rows, _DELIMITERS[format], title, label_column)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"Cannot read {os.fspath(path)!r}: {str(error).rstrip('.')}.") from None


def _read_delimited(
    rows: TextIO, delimiter: str, title: str | None, label_column: Any
) -> FileTable:
    with warnings.catch_warnings(action="ignore"):
        options = {"delimiter": delimiter, "quotechar": '"', "comments": None, "encoding": None}
        table = np.loadtxt(rows, converters=_number, ndmin=2, **options)  # type: ignore[call-overload]
    names = None
    if title is not None:
        names = [name.strip() for name in next(csv.reader([title], delimiter=delimiter))]
        if len(names) != table.shape[1]:
            raise ValueError(f"its header names {len(names)} of its {table.shape[1]} columns")
    if label_column is None:
        return FileTable(table, None, names)
    (label,) = find_columns([label_column], tuple(names or ()), table.shape[1], "label_column")
    others = names and names[:label] + names[label + 1 :]
    return FileTable(np.delete(table, label, axis=1), table[:, label].copy(), others)


def _number(text: str) -> float:
    return np.nan if text.strip().lower() in _MISSING else float(text)
