"""Data in text files, named as in `train.txt?format=libsvm`."""

import os
from typing import Any
from urllib.parse import parse_qsl

import numpy as np

from fastmargin._parameters import Choice, Integer, check_value
from fastmargin.compat._shared.files import read_table
from fastmargin.compat._shared.options import parsed, refuse

_DELIMITED = ("label_column", "weight_column", "delimiter")
_OPTIONS = {"libsvm": ("indexing_mode",), "csv": _DELIMITED, "tsv": _DELIMITED}
_FORMATS = {",": "csv", "\t": "tsv"}


def read_uri(uri: str | os.PathLike) -> tuple[Any, Any, Any, Any]:
    """The rows, and their labels, weights and queries if the file has them."""
    path, _, query = os.path.expanduser(uri).partition("?")
    if "#" in query:
        refuse("a cache file in a URI, or external memory")
    options = dict(parse_qsl(query, keep_blank_values=True))
    if "format" not in options:
        os.stat(path)
        refuse("XGBoost's binary data files", "For text, append ?format=libsvm or ?format=csv.")
    check_value("The format in the URI", format := options.pop("format"), [Choice(*_OPTIONS)])
    if unknown := sorted(options.keys() - {*_OPTIONS[format]}):
        raise ValueError(f"A URI of format={format} takes {_OPTIONS[format]}, not {unknown}.")
    if format == "libsvm":
        return _read_libsvm(path, parsed(options.get("indexing_mode", 0)))
    if (delimiter := options.get("delimiter")) is not None and delimiter not in _FORMATS:
        refuse(f"delimiter={delimiter!r}", "Use commas or tabs.")
    table = read_table(path, _FORMATS.get(delimiter or "", format), label_column=None)[0]
    places = {name: parsed(options.get(name, -1)) for name in _DELIMITED[:2]}
    for name, place in places.items():
        check_value(name, place, [Integer(-1, table.shape[1] - 1)])
    label, weight = (None if j < 0 else table[:, j].copy() for j in places.values())
    return np.delete(table, [j for j in places.values() if j >= 0], axis=1), label, weight, None


def _read_libsvm(path: str, indexing_mode: Any) -> tuple[Any, Any, None, Any]:
    """Columns count from 0 or from 1. Under mode -1, from 1 unless the file has a column 0."""
    check_value("indexing_mode", indexing_mode, [Integer(-1, 1)])
    X, y, _, queries = read_table(path, "libsvm")
    has_zero = (X.indices == 0).any()
    if indexing_mode == 1 and has_zero:
        raise ValueError(f"{path!r} has a column 0, but indexing_mode=1 counts from 1.")
    return X[:, 1:] if indexing_mode and not has_zero else X, y, None, queries
