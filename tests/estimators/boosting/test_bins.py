"""The options of the bins, each against a plain fit to data that has been changed to match."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from fastmargin import FastMarginRegressor

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.integers(-20, 20, (2000, 3)).astype(float), columns=list("abc"))
X = X.mask(rng.random(X.shape) < 0.2, 0).mask(rng.random(X.shape) < 0.1)
Y = X.fillna(9).sum(axis=1) + 30 * (X["a"] == 0) + rng.normal(size=2000)


def fit(X, y=Y, **options):
    return FastMarginRegressor(n_estimators=15, n_jobs=1, **options).fit(X, y)


@pytest.mark.parametrize(
    ("missing", "changed"), [("zero", X.replace(0, np.nan)), ("none", X.fillna(0))]
)
def test_what_counts_as_missing(missing, changed):
    model, plain = fit(X, missing=missing), fit(changed)
    assert_array_equal(model.predict(X), plain.predict(changed))
    assert_array_equal(model.predict(X[:3]), plain.predict(changed[:3]))
    assert_array_equal(model.contributions(X[:50]), plain.contributions(changed[:50]))


def test_nan_is_zero_even_if_the_fit_saw_none():
    model = fit(X.fillna(5), missing="none")
    assert_array_equal(model.predict(X), model.predict(X.fillna(0)))


def test_a_category_of_zero_is_never_missing():
    codes = X.fillna(7).abs()
    models = (fit(codes, categorical_features=list("abc"), missing=m) for m in ("zero", "nan"))
    assert_array_equal(*(model.predict(codes) for model in models))


@pytest.mark.parametrize("max_bins", [{"a": 3, "c": 2}, {0: 3, 2: 2}, np.array([3, 255, 2])])
def test_each_column_has_its_own_limit(max_bins):
    nodes = pd.DataFrame(fit(X, max_bins=max_bins).tree_table()).query("abs(threshold) < 99")
    cuts = nodes.groupby("feature")["threshold"].nunique()
    assert (cuts["a"], cuts["c"]) == (2, 1)
    assert cuts["b"] > 10


def test_a_rare_category_goes_with_missing_values():
    town = pd.Series(rng.choice(["a", "b", "c", None], 2000)).mask(X.index < 25, "rare")
    y = town.map({"a": 1, "b": 2, "c": 3, "rare": -50}).fillna(9)
    new = pd.DataFrame({"town": ["rare", None, "unseen"]})
    assert len(set(fit(town.to_frame("town"), y).predict(new))) == 2
    assert len(set(fit(town.to_frame("town"), y, min_samples_bin=26).predict(new))) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_bins": [5, 5]}, "max_bins has 2 values for 3 features"),
        ({"max_bins": []}, "a number for each column"),
        ({"max_bins": {"z": 5}}, "max_bins.*'z'"),
        ({"max_bins": {"a": 1}}, "max_bins of column 'a'"),
        ({"max_bins": [5, 5, 2.5]}, "max_bins of column 2"),
        ({"min_samples_bin": 0}, "min_samples_bin"),
        ({"missing": np.nan}, "missing"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        fit(X, **options)


def test_ranked_columns_have_no_zero():
    with pytest.raises(ValueError, match="cannot apply to column 'id'"):
        fit(X.assign(id=2**62 + np.arange(2000)), missing="zero")
