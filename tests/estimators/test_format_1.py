"""The kinds of model in format 1 that differ from a stored example by an attribute or two."""

from pathlib import Path

import pytest
from reference.model_files import pack, unpack

import fastmargin
from fastmargin._estimators.tree_estimator import model_of

STORED = Path(__file__).parents[1] / "saving" / "format_1"


@pytest.fixture
def upgraded(tmp_path):
    def load(name, class_name=None, **attributes):
        description, data = unpack((STORED / f"{name}.fastmargin").read_bytes())
        stored_name, stored = description["estimator"]
        assert class_name or attributes.keys() <= stored.keys()
        description["estimator"] = [class_name or stored_name, stored | attributes]
        (tmp_path / "model").write_bytes(pack(description, data, version=1))
        return model_of(fastmargin.load(tmp_path / "model"))

    return load


@pytest.mark.parametrize(
    ("loss", "link"), [("gamma", "exp"), ("tweedie", "exp"), ("huber", "identity")]
)
def test_a_regression_loss_names_its_link(upgraded, loss, link):
    assert upgraded("poisson", loss_=loss).link.kind == link


def test_an_import_keeps_its_sigmoids_and_its_averaging(upgraded):
    assert upgraded("imported_classifier", _one_against_rest=True).link.kind == "sigmoids"
    assert upgraded("imported_regressor", _averaged=True).averaged


def test_the_outputs_of_an_import_are_not_sorted(upgraded):
    inputs = {"_frame_categories": None, "_zero_is_missing": {"tuple": []}, "_averaged": False}
    model = upgraded("quantiles", "ImportedRegressor", **inputs)
    assert (model.n_outputs, model.link.kind) == (2, "identity")
