"""Facts about LightGBM's text format that both the reader and the writer need."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastmargin._data.reading.names import distinct_names

ZERO = float(np.float32(1e-35))  # LightGBM reads any input of at most this size as zero

# The parts of a decision_type. With neither kind of missing value, NaN is read as zero.
CATEGORICAL, DEFAULT_LEFT, MISSING_ZERO, MISSING_NAN = 1, 2, 4, 8

_FORBIDDEN = re.compile(r'[\s\x00-\x1f\ud800-\udfff",:=\\\[\]{}]')


def lightgbm_names(names: Iterable[Any]) -> list[str]:
    """Distinct names with an underscore for each character that would break a reader."""
    return distinct_names([_FORBIDDEN.sub("_", str(name)) or "_" for name in names])


def default_names(n_columns: int) -> list[str]:
    return [f"Column_{j}" for j in range(n_columns)]
