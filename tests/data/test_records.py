"""Dicts give what a frame of the same rows gives."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import fastmargin
from fastmargin.compat import lightgbm, xgboost

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "size": np.where(RNG.random(400) < 0.2, np.nan, RNG.normal(size=400)),
        "town": RNG.choice(["a", "b", None], 400),
        "shop": pd.Categorical(RNG.choice([7, 30, 5], 400)),
        "flag": RNG.random(400) < 0.5,
        "day": [dt.date(2024, 1, 1 + n % 28) for n in range(400)],
        "id": 2**60 + RNG.integers(4, size=400),
    }
)
Y = FRAME["size"].fillna(3) + (FRAME.town == "a") + (FRAME.shop == 30) + FRAME.flag + FRAME.id % 2
ROWS = FRAME.to_dict("records")
KINDS = [
    fastmargin.FastMarginRegressor,
    fastmargin.FastForestRegressor,
    lightgbm.LGBMRegressor,
    xgboost.XGBRegressor,
]


@pytest.mark.parametrize("kind", KINDS)
def test_dicts_predict_as_a_frame_does(kind):
    model = kind(n_estimators=10).fit(FRAME, Y)
    expected = model.predict(FRAME)
    terse = [{k: v for k, v in reversed(row.items()) if not pd.isna(v)} for row in ROWS]
    for given in (ROWS, terse, tuple(terse), FRAME.to_dict("list"), dict(FRAME.items())):
        assert_array_equal(model.predict(given), expected)
    assert_array_equal([model.predict(row)[0] for row in terse[:40]], expected[:40])


def test_a_fit_takes_dicts_and_columns_of_any_library():
    columns = {"a": pl.Series(FRAME["size"]), "b": pa.array(FRAME.town), "c": FRAME.flag.to_numpy()}
    frame = FRAME[["size", "town", "flag"]].set_axis(list("abc"), axis=1)
    expected = fastmargin.FastMarginRegressor().fit(frame, Y).predict(frame)
    for given in (columns, frame.to_dict("records")):
        assert_array_equal(fastmargin.FastMarginRegressor().fit(given, Y).predict(frame), expected)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"sise": 1.0}, "sise"),
        ({"size": "1.5"}, "'size'"),
        ([ROWS[0], [1, 2]], "Row 1"),
        ({"size": [1, 2], "town": "a"}, "'town'"),
        ({"size": [1, 2], "town": ["a"]}, "'town'"),
        ({"size": [1.0]}, "missing from X"),
    ],
)
def test_bad_dicts_are_refused_by_name(kind, given, words):
    with pytest.raises((ValueError, TypeError), match=words):
        kind(n_estimators=2).fit(FRAME, Y).predict(given)


def test_a_model_without_names_cannot_read_dicts():
    model = fastmargin.FastMarginRegressor().fit(FRAME[["size"]].to_numpy(), Y)
    with pytest.raises(ValueError, match="without column names"):
        model.predict({"size": 1.0})
