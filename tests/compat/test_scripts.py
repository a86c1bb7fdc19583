"""Run each script as written for the peer, and again with only its import changed.

A script is a function that returns what it found. Entries whose names end in "loss" must be within
2% of the peer's or better, those that begin with "same" must be equal, and all must have the
peer's types and shapes. Under "varies" go the entries whose lengths depend on a stopping round.
"""

import ast
import functools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

IMPORTS = {
    "lightgbm": ("import lightgbm as lgb", "import fastmargin.compat.lightgbm as lgb"),
    "xgboost": ("import xgboost as xgb", "import fastmargin.compat.xgboost as xgb"),
    "sklearn": ("from sklearn.ensemble import Hist", "from fastmargin.compat.sklearn import Hist"),
}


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
        return "frame", list(value.columns)
    if isinstance(value, np.ndarray):
        dtype = value.dtype if value.dtype.kind in "biuf" else value.dtype.kind
        return "array", dtype, value.shape if with_lengths else value.ndim
    if isinstance(value, dict):
        return type(value), [(key, form_of(each, with_lengths)) for key, each in value.items()]
    if isinstance(value, list | tuple):
        items = value if with_lengths else value[:1]
        return type(value), [form_of(each, with_lengths) for each in items]
    return float if isinstance(value, float) else type(value)


@pytest.mark.filterwarnings("ignore:The argument 'eval_set' is deprecated")
@pytest.mark.parametrize(
    ("peer", "name"), [(peer, name) for peer in IMPORTS for name in names_of_scripts(peer)]
)
def test_only_the_import_changes(peer, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    theirs, ours = scripts(peer, False)[name](), scripts(peer, True)[name]()
    assert any(key.endswith("loss") for key in theirs)
    for key, expected in theirs.items():
        assert form_of(ours[key], key != "varies") == form_of(expected, key != "varies"), key
        if key.endswith("loss"):
            assert ours[key] <= 1.02 * expected, key
        if key.startswith("same"):
            np.testing.assert_equal(ours[key], expected, key)
