"""A small frame with the kinds of column that a stored or exported model must remember."""

import numpy as np
import pandas as pd


def plain_frame(n_rows=400, seed=0):
    """Numbers, missing values and two categorical columns; and a signal that uses them all."""
    rng = np.random.default_rng(seed)
    size, age = rng.normal(size=(2, n_rows))
    city = rng.choice(["Zürich", "a b", "Lima", "$5$", 'say "hi"', "Oslo"], n_rows)
    shop = rng.choice([3, 10, 40, 77], n_rows)
    X = pd.DataFrame(
        {
            "size": np.where(rng.random(n_rows) < 0.15, np.nan, size),
            "city": pd.Series(city, dtype="category").mask(rng.random(n_rows) < 0.1),
            "age": age,
            "shop": pd.Categorical(shop),
        }
    )
    signal = np.nan_to_num(X["size"], nan=2) + age / 2 + (shop % 10 == 0) + X["city"].isna()
    signal += 2 * X["city"].isin(["Lima", "a b"])
    return X, np.asarray(signal + rng.normal(size=n_rows) / 4 - 1.5)


def rich_frame(n_rows=400, seed=0):
    """The same, with dates and with integers that float64 cannot tell apart."""
    X, signal = plain_frame(n_rows, seed)
    days, serial = np.random.default_rng(seed + 1).integers(0, 30, (2, n_rows))
    X["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")
    X["serial"] = 2**62 + serial
    return X, signal + 2 * (days > 15) - 2 * (serial > 15)


def answers(model):
    """What a model says of a few fixed rows, which no random generator has a part in."""
    rows = pd.DataFrame(
        {
            "size": [-1.5, np.nan, 0.25, 2.0, 0.0],
            "city": pd.Categorical(["Lima", "Zürich", None, "unseen", "a b"]),
            "age": [1.0, -0.5, np.nan, 0.0, -2.0],
            "shop": pd.Categorical([10, 3, 77, 40, 5]),
            "day": pd.to_datetime([f"2024-01-{day:02}" for day in (2, 28, 16, 20, 9)]),
            "serial": 2**62 + np.array([0, 29, 15, 16, 3]),
        }
    )[model.feature_names_in_]
    methods = [name for name in ("predict", "predict_proba") if hasattr(model, name)]
    return {name: getattr(model, name)(rows).tolist() for name in methods}
