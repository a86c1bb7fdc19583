"""Models that earlier code wrote, with tests/store_models.py, must open for ever."""

import inspect
import json
import pickle
from pathlib import Path
from unittest.mock import Mock

import pytest
from fuzz_loader import fuzz
from reference.mixed_data import answers
from reference.model_files import version_of

import fastmargin
from fastmargin._estimators.saving import ESTIMATORS
from fastmargin._estimators.tree_estimator import TreeEstimator, model_of
from fastmargin._model.storage.container import VERSION

FOLDERS = [Path(__file__).parent / f"format_{version}" for version in range(1, VERSION + 1)]
EXPECTED = [path for folder in FOLDERS for path in sorted(folder.glob("*.json"))]
ADDED_AFTER = {1: {"FastMarginRanker", "FastMarginRankerCV", "FastMarginSurvival"}}  # a format


class Subclass(fastmargin.FastMarginRegressor):
    pass


@pytest.mark.parametrize("expected", EXPECTED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_model_predicts_as_it_did(expected, tmp_path):
    from_file = fastmargin.load(expected.with_suffix(".fastmargin"))
    from_pickle = pickle.loads(expected.with_suffix(".pickle").read_bytes())
    assert answers(from_file) == answers(from_pickle) == json.loads(expected.read_text("utf-8"))
    from_pickle.save(tmp_path / "model")
    assert answers(fastmargin.load(tmp_path / "model")) == answers(from_file)


@pytest.mark.parametrize("path", sorted(FOLDERS[0].glob("*.fastmargin")), ids=lambda p: p.stem)
def test_format_1_is_upgraded_to_what_format_2_holds(path):
    old, new = (fastmargin.load(folder / path.name) for folder in FOLDERS[:2])
    assert vars(old).keys() == vars(new).keys()
    for part in ("schema", "link", "trees_per_round", "averaged"):
        assert getattr(model_of(old), part) == getattr(model_of(new), part), part
    inputs = [model_of(each).peer_inputs for each in (old, new)]
    assert repr(inputs[0]) == repr(inputs[1])
    assert (model_of(old).costs is None) == (model_of(new).costs is None)


def test_a_subclass_that_was_pickled_in_format_1_is_upgraded():
    """The pickle of a subclass holds the class itself where ours hold a name."""

    class AsSubclass(pickle.Unpickler):
        def find_class(self, module, name):
            found = super().find_class(module, name)
            if found is not fastmargin._restore:
                return found
            return lambda version, kind, *fields: found(
                version, Subclass if kind == "FastMarginRegressor" else kind, *fields
            )

    with (FOLDERS[0] / "quantiles.pickle").open("rb") as file:
        model = AsSubclass(file).load()
    assert type(model) is Subclass
    assert not {"_ensemble", "_schema"} & vars(model).keys()
    assert answers(model) == json.loads((FOLDERS[0] / "quantiles.json").read_text("utf-8"))


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_every_tree_estimator_has_a_stable_name_and_an_example_in_each_format(version):
    classes = inspect.getmembers(fastmargin, inspect.isclass)
    public = {name for name, cls in classes if issubclass(cls, TreeEstimator)}
    files = list(FOLDERS[version - 1].glob("*.fastmargin"))
    assert {version_of(path.read_bytes()) for path in files} == {version}
    stored = {type(fastmargin.load(path)).__name__ for path in files}
    assert public <= set(ESTIMATORS)
    assert stored == set(ESTIMATORS) - ADDED_AFTER.get(version, set())


def test_each_optional_field_of_the_trees_has_an_example():
    models = [model_of(fastmargin.load(path)) for path in FOLDERS[-1].glob("*.fastmargin")]
    assert any(model.ensemble.trees.term_means is not None for model in models)
    assert any(model.ensemble.trees.value.shape[1] > 1 for model in models)
    assert any(model.ensemble.zero_is_missing for model in models)
    assert any(model.opening_trees for model in models)
    assert any(model.weights_of_trees().min() < 1 for model in models)


def test_a_moment_of_fuzzing(tmp_path):
    """The fuzzer raises at a fault. These counts show that it reaches both sides of each reader."""
    counts = fuzz(seed=0, folder=tmp_path, n_inputs=700)
    assert counts.keys() == {
        "lightgbm",
        "xgboost json",
        "xgboost ubj",
        *(folder.name for folder in FOLDERS),
    }
    for outcomes in counts.values():
        assert outcomes["refused"] >= 20
        assert outcomes["answered"] >= 5 * outcomes["loaded"] >= 100


@pytest.mark.parametrize("fault", [AttributeError, IndexError, KeyError, SystemError])
def test_the_fuzzer_reports_a_fault_in_a_model_that_loads(fault, tmp_path, monkeypatch):
    monkeypatch.setattr(TreeEstimator, "apply", Mock(side_effect=fault("planted")))
    with pytest.raises(fault, match="planted"):
        fuzz(seed=0, folder=tmp_path, n_inputs=400)
