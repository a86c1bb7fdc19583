"""Awkward data, the fits that must not depend on its sharding, and equality of fitted models."""

import dataclasses

import numpy as np
import pandas as pd

from fastmargin._estimators.tree_estimator import model_of


def awkward_frame(n_rows, seed=0):
    """Features, then targets and weights. Some categories, classes and values come only late."""
    rng = np.random.default_rng(seed)
    late = np.arange(n_rows) > 0.7 * n_rows
    x, shade = rng.normal(size=n_rows), rng.integers(0, 4, n_rows) + 3 * late
    X = pd.DataFrame(
        {
            "x": x,
            "gaps": np.where(rng.random(n_rows) < 0.2, np.nan, rng.normal(size=n_rows)),
            "late": np.where(late, rng.normal(size=n_rows), np.nan).astype(np.float32),
            "shade": pd.Categorical.from_codes(shade, list("gfedcba")),
            "word": np.where(late, rng.choice(["u", "v", "w"], n_rows), None),
            "id": np.where(late, 2**60, 0) + rng.integers(0, 50, n_rows),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 10**16, n_rows)),
            "flag": late,
        }
    )
    score = x + shade % 3 + X["gaps"].isna() + (X["id"] % 64 > 20) + (X["word"] == "v")
    score = score + (X["day"].dt.month > 2) + rng.normal(size=n_rows)
    targets = pd.DataFrame(
        {
            "value": score,
            "count": rng.poisson(np.exp(score / 4)),
            "binary": score > score.median(),
            "many": np.where(late & (x > 0), "rare", np.where(score > 2.5, "high", "low")),
            "weight": rng.exponential(size=n_rows) * (rng.random(n_rows) < 0.8),
            "offset": rng.normal(size=n_rows) / 4,
        }
    )
    return X, targets


def assert_same_model(model, expected):
    ours, theirs = model_of(model), model_of(expected)
    assert (ours.schema, ours.link) == (theirs.schema, theirs.link)
    assert (model.n_iter_, model.history_) == (expected.n_iter_, expected.history_)
    if hasattr(expected, "classes_"):
        np.testing.assert_array_equal(model.classes_, expected.classes_, strict=True)
    assert len(theirs.ensemble.trees.column) > 3 * len(theirs.ensemble.trees)
    assert bits_of(ours) == bits_of(theirs)


def bits_of(model):
    """The bytes of each of a Model's arrays."""
    arrays = dataclasses.asdict(model.ensemble.trees) | {"base": model.ensemble.base_scores}
    return {name: array.tobytes() for name, array in arrays.items() if array is not None}
