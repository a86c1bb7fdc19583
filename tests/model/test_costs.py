import numpy as np
import pandas as pd
import polars as pl
import pytest

from fastmargin._model.costs import check_costs, decide

PETS = np.array(["cat", "dog"])
P = np.array([[0.95, 0.05], [0.6, 0.4], [0.02, 0.98]])


def test_decisions_minimise_the_expected_cost():
    rng = np.random.default_rng(0)
    p, matrix = rng.dirichlet(np.ones(4), 500), rng.normal(size=(4, 4))
    assert (decide(p, np.arange(4), matrix) == (p @ matrix).argmin(axis=1)).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_zero_one_costs_give_the_most_probable_class_despite_ties_and_rounding(dtype):
    p = np.full((2000, 7), 1 / 7, dtype)
    p += np.random.default_rng(0).integers(-1, 2, p.shape) * np.spacing(p)
    assert (decide(p, np.arange(7), 1 - np.eye(7)) == p.argmax(axis=1)).all()
    assert (decide(p, np.arange(7)) == p.argmax(axis=1)).all()


def test_a_prohibitive_cost_does_not_drown_the_others():
    assert decide(P, PETS, [[0, 1, 1e30], [2, 0, 1e30]]).tolist() == ["cat", "dog", "dog"]


def test_costs_per_row():
    matrices = [[[0, 1], [99, 0]], [[0, 1], [1, 0]], [[0, 99], [1, 0]]]
    assert decide(P, PETS, matrices).tolist() == ["dog", "cat", "cat"]


@pytest.mark.parametrize("classes", [["cat", "dog"], [3, 7], [False, True], [0.5, 1.5]])
def test_an_extra_column_abstains_and_the_classes_keep_their_type(classes):
    labels = decide(P, classes, [[0, 1, 0.2], [1, 0, 0.2]]).tolist()
    assert labels == [classes[0], "abstain", classes[1]]
    assert type(labels[0]) is type(classes[0])


def test_several_extra_columns_are_numbered():
    assert check_costs(np.ones((2, 4)), PETS).actions[2:].tolist() == ["abstain_1", "abstain_2"]


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"ask": [5, 6], 7: [0, 1], 3: [2, 0]}, index=[7, 3]),
        pd.DataFrame({"ask": [5, 6], "7": [0, 1], "3": [2, 0]}, index=[7, 3]),
        pl.DataFrame({"truth": [7, 3], "ask": [5, 6], "7": [0, 1], "3": [2, 0]}),
    ],
)
def test_a_frame_is_read_by_its_labels(frame):
    costs = check_costs(frame, [3, 7])
    assert costs.actions.tolist() == [3, 7, "ask"]
    assert costs.matrix.tolist() == [[0, 1, 6], [2, 0, 5]]


def test_a_numeric_extra_action_keeps_predictions_numeric():
    frame = pd.DataFrame([[0, 1, 0.2], [1, 0, 0.2]], columns=[0, 1, -1])
    labels = decide(P, [0, 1], frame)
    assert labels.dtype.kind == "i"
    assert labels.tolist() == [0, -1, 1]


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.ones((3, 3)), "a row for each of the 2 classes"),
        (np.ones((2, 1)), "at least as many columns"),
        (np.ones((3, 2, 2)), "given to predict"),
        (5, "shape"),
        ([[0, 1], [1]], "table of numbers"),
        ({"cat": 1}, "table of numbers"),
        ([[0, np.inf], [1, 0]], "finite"),
        (pd.DataFrame(np.eye(2), ["cat", "cow"], PETS), r"no row for the classes \['dog'\]"),
        (pd.DataFrame(np.eye(2), PETS, ["cat", "dgo"]), "no column for the classes"),
        (pd.DataFrame(np.ones((3, 2)), [*PETS, "cow"], PETS), r"unknown labels \['cow'\]"),
        (pd.DataFrame(np.ones((2, 3)), PETS, [*PETS, "cat"]), "repeats a column"),
        (pl.DataFrame({"cat": [0, 1], "dog": [1, 0]}), "first column"),
    ],
)
def test_bad_matrices_are_refused(matrix, message):
    with pytest.raises(ValueError, match=message):
        check_costs(matrix, PETS)


def test_costs_per_row_must_match_the_rows():
    with pytest.raises(ValueError, match=r"\(3, 2, actions\)"):
        decide(P, PETS, np.ones((4, 2, 2)))


def test_an_unnamed_action_may_not_shadow_a_class():
    with pytest.raises(ValueError, match="like a class"):
        check_costs(np.ones((2, 3)), ["abstain", "vote"])
