"""Run each script as written for the peer, and again with only its import changed.

A script is a function that returns what it found. Entries whose names end in "loss" must be within
2% of the peer's or somewhat better, and those that begin with "same" must be equal. All must have
the peer's types and shapes, and their arrays and curves must rise and fall with the peer's. Under
"varies" go the entries whose lengths depend on a stopping round.
"""

import ast
import functools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn
from reference.xgboost_models import IS_XGBOOST_3_2

IMPORTS = {
    "lightgbm": ("import lightgbm as lgb", "import fastmargin.compat.lightgbm as lgb"),
    "xgboost": ("import xgboost as xgb", "import fastmargin.compat.xgboost as xgb"),
    "sklearn": ("from sklearn.ensemble import Hist", "from fastmargin.compat.sklearn import Hist"),
}
# scikit-learn 1.6 has no X_val, and its bins put one stopped fit 2.4% from ours.
BEYOND_SKLEARN_1_6 = ("own_validation_data_and_scorers", "stops_by_itself_on_large_data")
CHANGED_AFTER_XGBOOST_3_2 = ("defaults_and_attributes", "inspect_the_booster")


def source_of(peer):
    return (Path(__file__).parent / "scripts" / f"with_{peer}.py").read_text(encoding="utf-8")


def names_of_scripts(peer):
    functions = [node for node in ast.parse(source_of(peer)).body if type(node) is ast.FunctionDef]
    return [function.name for function in functions if not function.name.startswith("_")]


@functools.cache
def scripts(peer, ours):
    source, (before, after) = source_of(peer), IMPORTS[peer]
    assert source.count(before) == 1
    namespace = {"__name__": f"with_{peer}"}
    exec(compile(source.replace(before, after) if ours else source, peer, "exec"), namespace)
    return namespace


def form_of(value, with_lengths=True):
    if isinstance(value, pd.DataFrame):
        return "frame", list(value.dtypes.items())
    if scipy.sparse.issparse(value):
        return type(value), value.dtype, value.shape
    if isinstance(value, np.ndarray):
        dtype = value.dtype if value.dtype.kind in "biuf" else value.dtype.kind
        return "array", dtype, value.shape if with_lengths else value.ndim
    if isinstance(value, dict):
        return type(value), [(key, form_of(each, with_lengths)) for key, each in value.items()]
    if isinstance(value, list | tuple):
        items = value if with_lengths else value[:1]
        return type(value), [form_of(each, with_lengths) for each in items]
    return float if isinstance(value, float) else type(value)


def series_of(value):
    """The arrays and lists of floats within a value, but for the spreads among a few folds."""
    if scipy.sparse.issparse(value):
        yield value.toarray()
    elif isinstance(value, np.ndarray) and value.dtype.kind == "f":
        yield np.atleast_1d(value.squeeze())
    elif isinstance(value, list) and value and all(isinstance(each, float) for each in value):
        yield np.array(value)
    elif isinstance(value, dict):
        yield from series_of([each for key, each in value.items() if "stdv" not in str(key)])
    elif isinstance(value, list | tuple):
        for each in value:
            yield from series_of(each)


def assert_alike(ours, theirs, key):
    """Trees differ with the bins, and raw scores by a constant, so this compares the variation.

    A constant answer is at a distance of 1, and an unrelated one at 1.4.
    """
    for series in zip(series_of(ours), series_of(theirs), strict=True):
        mine, peers = (each[: min(map(len, series))] for each in series)
        if (peers % 1).any():  # whole numbers name leaves
            distance, spread = (each.var(axis=0).sum() ** 0.5 for each in (mine - peers, peers))
            assert distance <= 0.9 * spread + 0.01 * np.abs(peers).mean(), key


@pytest.mark.filterwarnings("ignore:The argument 'eval_set' is deprecated")
@pytest.mark.parametrize(
    ("peer", "name"), [(peer, name) for peer in IMPORTS for name in names_of_scripts(peer)]
)
def test_only_the_import_changes(peer, name, tmp_path, monkeypatch):
    if name in BEYOND_SKLEARN_1_6 and sklearn.__version__.startswith("1.6."):
        pytest.skip("written for scikit-learn 1.7 or later")
    if peer == "xgboost" and name in CHANGED_AFTER_XGBOOST_3_2 and not IS_XGBOOST_3_2:
        pytest.skip("a default and the frame of trees have changed since XGBoost 3.2")
    monkeypatch.chdir(tmp_path)
    theirs, ours = scripts(peer, False)[name](), scripts(peer, True)[name]()
    assert any(key.endswith("loss") for key in theirs)
    assert ours.keys() == theirs.keys()
    for key, expected in theirs.items():
        assert form_of(ours[key], key != "varies") == form_of(expected, key != "varies"), key
        if key.endswith("loss"):
            assert 0.8 * expected <= ours[key] <= 1.02 * expected, key
        elif key.startswith("same"):
            np.testing.assert_equal(ours[key], expected, key)
        else:
            assert_alike(ours[key], expected, key)
