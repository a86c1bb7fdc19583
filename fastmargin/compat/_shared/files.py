"""Rows in the text files that the peers read: LibSVM, CSV and TSV."""

import csv
import io
import os
import warnings
from typing import Any, TextIO

import numpy as np
from sklearn.datasets import load_svmlight_file

from fastmargin._data.reading.names import find_columns
from fastmargin._model.atomic import FilePath
from fastmargin.compat._shared.options import refuse

_DELIMITERS = {"csv": ",", "tsv": "\t"}
_MISSING = ("", "na", "null")


def read_table(
    path: FilePath, format: str | None = None, *, header: bool = False, label_column: Any = 0
) -> tuple[Any, np.ndarray | None, list[str] | None]:
    """X, y and the names of X. Without a format, the first row tells it, as in LightGBM.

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
            X, y, queries = load_svmlight_file(
                io.BytesIO(rows.getvalue().encode()), zero_based=True, query_id=True
            )
        else:
            return _read_delimited(rows, _DELIMITERS[format], title, label_column)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"Cannot read {os.fspath(path)!r}: {str(error).rstrip('.')}.") from None
    if len(queries):
        refuse("qid in a data file, or any ranking")
    return X, y, None


def _read_delimited(
    rows: TextIO, delimiter: str, title: str | None, label_column: Any
) -> tuple[Any, np.ndarray | None, list[str] | None]:
    with warnings.catch_warnings(action="ignore"):
        options = {"delimiter": delimiter, "quotechar": '"', "comments": None, "encoding": None}
        table = np.loadtxt(rows, converters=_number, ndmin=2, **options)  # type: ignore[call-overload]
    names = None
    if title is not None:
        names = [name.strip() for name in next(csv.reader([title], delimiter=delimiter))]
        if len(names) != table.shape[1]:
            raise ValueError(f"its header names {len(names)} of its {table.shape[1]} columns")
    if label_column is None:
        return table, None, names
    (label,) = find_columns([label_column], tuple(names or ()), table.shape[1], "label_column")
    others = names and names[:label] + names[label + 1 :]
    return np.delete(table, label, axis=1), table[:, label].copy(), others


def _number(text: str) -> float:
    return np.nan if text.strip().lower() in _MISSING else float(text)
