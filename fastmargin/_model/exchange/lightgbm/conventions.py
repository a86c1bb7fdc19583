"""Facts about LightGBM's text format that both the reader and the writer need."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastmargin._data.reading.names import distinct_names
from fastmargin._kernels.text.records import write_records

ZERO = float(np.float32(1e-35))  # LightGBM reads any input of at most this size as zero

# The parts of a decision_type. With neither kind of missing value, NaN is read as zero.
CATEGORICAL, DEFAULT_LEFT, MISSING_ZERO, MISSING_NAN = 1, 2, 4, 8

# The entries of `Model.parameters` for a model that LightGBM or its drop-in trained.
PARAMETERS, HEADER = "lightgbm", "lightgbm header"
SHRINKAGE = "lightgbm shrinkage"  # its "trees" lists the learning rate of each

_BREAKS_LIGHTGBM = re.compile(r'[\x00-\x20\ud800-\udfff"\\]')
_FORBIDDEN = re.compile(r'[\s\x00-\x1f\ud800-\udfff",:=\\\[\]{}]')


def lightgbm_names(names: Iterable[Any], for_any_reader: bool = True) -> list[str]:
    """Distinct names with an underscore for each character that would break a reader."""
    forbidden = _FORBIDDEN if for_any_reader else _BREAKS_LIGHTGBM
    return distinct_names([forbidden.sub("_", str(name)) or "_" for name in names])


def default_names_line(n_columns: int) -> str:
    """Sparse data can have millions of columns, so the kernel writes their numbers."""
    line, _ = write_records([(b"", np.arange(n_columns), np.array([n_columns]), False)], 1, b"")
    return "Column_" + line[1:-1].replace(" ", " Column_")
