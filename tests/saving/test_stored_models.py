"""Models that earlier code wrote, with tests/store_models.py, must open for ever."""

import inspect
import json
import pickle
from pathlib import Path

import pytest
from fuzz_loader import fuzz
from reference.mixed_data import answers

import fastmargin
from fastmargin._estimators.saving import ESTIMATORS
from fastmargin._estimators.tree_estimator import TreeEstimator

EXPECTED = sorted(Path(__file__).parent.glob("format_*/*.json"))


@pytest.mark.parametrize("expected", EXPECTED, ids=lambda path: path.stem)
def test_a_stored_model_predicts_as_it_did(expected):
    from_file = fastmargin.load(expected.with_suffix(".fastmargin"))
    from_pickle = pickle.loads(expected.with_suffix(".pickle").read_bytes())
    assert answers(from_file) == answers(from_pickle) == json.loads(expected.read_text("utf-8"))


def test_every_tree_estimator_has_a_stable_name_and_a_stored_example():
    classes = inspect.getmembers(fastmargin, inspect.isclass)
    public = {name for name, cls in classes if issubclass(cls, TreeEstimator)}
    stored = {type(fastmargin.load(path.with_suffix(".fastmargin"))).__name__ for path in EXPECTED}
    assert public <= set(ESTIMATORS) == stored


def test_a_moment_of_fuzzing(tmp_path):
    tally = fuzz(seconds=0.5, seed=0, folder=tmp_path)
    assert tally["answered"]
