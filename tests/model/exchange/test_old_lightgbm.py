"""Each file was written by the release of LightGBM in its name, which also made the predictions."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference.exported import in_lightgbm, predictions

from fastmargin import from_lightgbm

FOLDER = Path(__file__).parents[2] / "saving" / "old_lightgbm"
STORED = json.loads((FOLDER / "predictions.json").read_text())
X = np.array(STORED["rows"])


@pytest.mark.parametrize(("name", "expected"), STORED["predictions"].items())
def test_a_model_predicts_what_it_did(name, expected):
    model = from_lightgbm(FOLDER / f"{name}.txt")
    assert_allclose(predictions(model, X), expected, rtol=1e-14)
    assert_allclose(in_lightgbm(model.to_lightgbm(), X), expected, rtol=1e-14)


@pytest.mark.parametrize("name", STORED["predictions"])
def test_a_file_that_is_cut_among_its_trees_is_refused(name):
    text = (FOLDER / f"{name}.txt").read_text()
    end = re.search("end of trees|feature importances:", text).end()
    for length in [*range(5, end, 17), *(line.start() for line in re.finditer("Tree=", text))]:
        with pytest.raises(ValueError, match="truncated"):
            from_lightgbm(text[:length])


def test_a_file_that_is_cut_among_its_parameters_is_refused():
    text = (FOLDER / "3.3.5_categories.txt").read_text()
    with pytest.raises(ValueError, match=r"truncated.*end of parameters"):
        from_lightgbm(text[: text.index("[num_leaves")])


def test_the_earliest_categorical_splits_are_refused_by_name():
    text = (FOLDER / "2.0.4_regression.txt").read_text()
    with pytest.raises(ValueError, match=r"categorical splits of LightGBM before 2\.0\.5"):
        from_lightgbm(text.replace("decision_type=0", "decision_type=1"))
