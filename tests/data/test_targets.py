import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.exceptions import DataConversionWarning

from fastmargin._data.targets import as_offset, as_values, as_weights, encode_labels, recode_labels

DAYS = [dt.date(2020, 1, 2), dt.date(2020, 1, 1)]
LABELS = [["b", "a"], [b"b", b"a"], [True, False], [40, -1], [2**40, 1], [2.0, 1.0], DAYS]


@pytest.mark.parametrize("hold", [list, np.array, pd.Series, pd.Categorical, pl.Series, pa.array])
@pytest.mark.parametrize("labels", LABELS)
def test_labels_come_back_as_given(labels, hold):
    classes, codes = encode_labels(hold(labels * 20), 40)
    assert codes.tolist() == [1, 0] * 20
    assert [(type(c), c) for c in classes.tolist()] == [(type(c), c) for c in labels[::-1]]
    assert recode_labels(labels, classes, 2).tolist() == [1, 0]


def test_tuples_and_mixed_labels():
    labels = [(1, "a"), "1", 1, (1, "a")]
    classes, codes = encode_labels(labels, 4)
    assert classes[codes].tolist() == labels


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: encode_labels([0.5, 1.0], 2), "Unknown label type: continuous"),
        (lambda: encode_labels(["a", None], 2), "missing"),
        (lambda: encode_labels(np.array([1, np.nan]), 2), "NaN"),
        (lambda: recode_labels(["z"], np.array(["a"]), 1), "'z'"),
        (lambda: as_values(None, 2), "y is None"),
        (lambda: as_values([1, np.inf], 2), "infinity"),
        (lambda: as_values([1], 2), "1 rows"),
        (lambda: as_weights([1, -1], 2), "negative"),
        (lambda: as_offset(np.ones((2, 2)), 2, 3), "shape"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_shapes():
    with pytest.warns(DataConversionWarning):
        assert as_values(pl.DataFrame({"y": [1, 2]}), 2).tolist() == [1, 2]
    assert as_weights(2, 2).tolist() == [2, 2]
    assert as_offset([[1, 2, 3]], 1, 3).tolist() == [[1], [2], [3]]
