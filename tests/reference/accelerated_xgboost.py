"""Data and helpers for the tests of fastmargin.accel under XGBoost."""

import contextlib

import numpy as np
import pytest

from fastmargin import accel

xgb = pytest.importorskip("xgboost")
RELEASE = tuple(map(int, xgb.__version__.split(".")[:2]))

rng = np.random.default_rng(0)
X = rng.normal(size=(5000, 8))  # enough values for a DMatrix to be left hollow
score = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(0, 0.2, len(X))
X[rng.random(X.shape) < 0.03] = np.nan
y = (score > 0).astype(int)
grades = np.digitize(score, [-1, 0, 1])
X.flags.writeable = False


@pytest.fixture(autouse=True)
def accelerated(fresh_ledger):
    accel.install()


@contextlib.contextmanager
def switched_off():
    accel.uninstall()
    yield
    accel.install()


def rounds_by_engine():
    rounds = {}
    for entry in accel.report():
        if entry.rounds:
            rounds[entry.engine] = rounds.get(entry.engine, 0) + entry.rounds
    return rounds


def predicting_engines():
    return {entry.engine for entry in accel.report() if "predict" in entry.call}


def is_hollow(matrix):
    from fastmargin.accel._xgboost.matrices import MATRICES

    return MATRICES[matrix].is_hollow


def is_handed_over(booster):
    from fastmargin.accel._xgboost.boosters import STAND_INS

    return not STAND_INS[booster].is_behind


def frame_with_categories(dtype="int32"):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame(X, columns=list("abcdefgh"))
    words = np.array(["red", "green", "blue", "grey", "black", "white"])
    codes = np.random.default_rng(1).integers(6, size=(2, len(X)))
    frame["word"] = pd.Categorical(words[codes[0]], words)
    frame["number"] = pd.Categorical((codes[1] * 7 - 10).astype(dtype))
    frame["count"] = pd.array(codes[1] % 2, "Int16")
    frame.loc[::17, ["word", "count"]] = None
    return frame, score + 3 * (codes[0] % 2) + 2 * (codes[1] % 3)
