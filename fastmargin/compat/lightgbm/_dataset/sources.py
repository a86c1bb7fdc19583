"""Rows that come in parts: one under another, or side by side."""

from typing import Any

import numpy as np
import scipy.sparse

from fastmargin.compat._shared.options import refuse


class Sequence:
    """Not supported: making one raises an error."""

    batch_size = 4096

    def __new__(cls, *args: Any, **kwargs: Any) -> "Sequence":
        refuse("Sequence", "Pass an array, or a list of arrays.")


def are_blocks(data: Any) -> bool:
    return isinstance(data, list) and bool(data) and getattr(data[0], "ndim", 0) == 2


def side_by_side(left: Any, right: Any) -> Any:
    """Of the same kind as `left`, unless only a frame can hold the columns of `right`."""
    if not (_has_labels(right) or hasattr(left, "columns")):
        if scipy.sparse.issparse(left):
            right = scipy.sparse.csr_matrix(right)
            return scipy.sparse.hstack([left, right], format=left.format)
        return np.hstack([left, _dense(right)])
    import pandas

    frames = [pandas.DataFrame(_dense(each)).reset_index(drop=True) for each in (left, right)]
    return pandas.concat(frames, axis=1, ignore_index=True)


def _has_labels(data: Any) -> bool:
    return hasattr(data, "columns") and any(each.kind not in "biuf" for each in _dense(data).dtypes)


def _dense(data: Any) -> Any:
    """An array or a pandas frame."""
    if scipy.sparse.issparse(data):
        return data.toarray()
    return data.to_pandas() if hasattr(data, "to_pandas") else data
