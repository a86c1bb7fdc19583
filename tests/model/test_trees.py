import itertools
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from reference import trees as reference
from reference.datasets import bare_model
from reference.trees import one_tree, random_ensemble, random_table, stump

from fastmargin._kernels.runtime.team import Team
from fastmargin._model.ensemble import Ensemble
from fastmargin._model.table import tree_table
from fastmargin._model.trees import Trees


def example():
    nodes = [
        {"column": 1, "levels": [0, 2], "left": 2, "right": 1, "gain": 9, "count": 6},
        {"column": 0, "threshold": 0.5, "missing_left": True, "left": 3, "right": 4, "count": 5},
        {"value": 2},
        {"value": 3},
        {"value": 4, "count": 4},
    ]
    return Trees.concatenate([one_tree(nodes), stump(1, levels=[1])])


def test_slices_join_into_the_whole():
    trees = random_ensemble(np.random.default_rng(0), 6, 9, [0, 5], 3, 2).trees
    parts = [trees.select(0, 2), trees.select(2, 2), trees.select(2, 5), trees.select(5, None)]
    assert [len(part) for part in parts] == [2, 0, 3, 1]
    for part in parts:
        part.validate(2, 3)
    for name, array in vars(Trees.concatenate(parts)).items():
        assert_array_equal(array, getattr(trees, name), strict=True)


@pytest.mark.parametrize(
    ("name", "index", "value", "fault"),
    [
        ("starts", 0, 1, "starts does not divide"),
        ("starts", 1, 0, "starts does not divide"),
        ("starts", 1, -(2**63), "starts does not divide"),
        ("starts", 2, 9, "starts does not divide"),
        ("outputs", 1, 1, "score that the model does not have"),
        ("outputs", 1, -1, "score that the model does not have"),
        ("column", 0, 2, "not on one of the 2 columns"),
        ("column", 2, -2, "not on one of the 2 columns"),
        ("column", 1, -1, "no parent"),
        ("left", 1, 1, "not after its parent"),
        ("left", 1, -1, "not after its parent"),
        ("right", 1, 5, "in the same tree"),
        ("right", 1, 3, "more than one"),
        ("left", 0, 3, "more than one"),
        ("value", 2, np.nan, "not finite"),
        ("count", 2, -1, "negative count"),
        ("threshold", 0, 1, "not a categorical split"),
        ("level_starts", 1, 7, "level_starts does not divide"),
        ("levels", 0, -1, "negative"),
        ("levels", 0, 2, "do not increase"),
    ],
)
def test_a_wrong_entry_is_named(name, index, value, fault):
    trees = example()
    trees.validate(2, 1)
    getattr(trees, name)[index] = value
    with pytest.raises(ValueError, match=fault):
        trees.validate(2, 1)


@pytest.mark.parametrize("name", vars(example()))
def test_a_wrong_shape_or_type_is_refused(name):
    array = getattr(example(), name)
    for wrong in array[:-1], array[np.newaxis], array.astype(np.float32), array.tolist():
        with pytest.raises(ValueError, match="The trees are invalid"):
            replace(example(), **{name: wrong}).validate(2, 1)


def passes_validation(ensemble):
    try:
        ensemble.validate()
    except ValueError:
        return False
    return True


@pytest.mark.parametrize("name", ["starts", "column", "left", "right", "level_starts", "levels"])
def test_whatever_passes_validation_predicts_rightly(name):
    table, original = random_table(np.random.default_rng(0), 30, [0, 9]), getattr(example(), name)
    passed, refused = set(), set()
    values = [*range(-2, 10), 2**31 - 1, -(2**31)]
    for index, value in itertools.product(range(len(original)), values):
        ensemble = Ensemble(example(), np.zeros(1), 2)
        getattr(ensemble.trees, name)[index] = value
        if not passes_validation(ensemble):
            refused.add((index, value))
            continue
        passed.add((index, value))
        expected = reference.raw_scores(ensemble, table)
        assert_array_equal(ensemble.raw_scores(table, Team(1)), expected)
        contributions = ensemble.contributions(table, Team(1))
        np.testing.assert_allclose(contributions.sum(2), expected, atol=1e-12)
    unchanged = set(enumerate(original.tolist()))
    assert refused and passed >= unchanged
    assert passed > unchanged or name not in ("column", "levels")  # these have other valid values


def test_base_scores_must_be_finite():
    with pytest.raises(ValueError, match="base scores"):
        Ensemble(example(), np.array([np.inf]), 2).validate()


def test_the_table_has_a_row_for_each_node():
    ensemble = Ensemble(example(), np.zeros(1), 2)
    table = tree_table(bare_model(ensemble, ("age", ("a", "$b")), {1: ("red", 7, ("x", 1))}))
    expected = {
        "tree": [0, 0, 0, 0, 0, 1, 1, 1],
        "node": [0, 1, 2, 3, 4, 0, 1, 2],
        "depth": [0, 1, 1, 2, 2, 0, 1, 1],
        "parent": [-1, 0, 0, 1, 1, -1, 0, 0],
        "left": [2, 3, -1, -1, -1, 1, -1, -1],
        "right": [1, 4, -1, -1, -1, 2, -1, -1],
        "feature": [("a", "$b"), "age", None, None, None, ("a", "$b"), None, None],
        "categories": [["red", ("x", 1)], None, None, None, None, [7], None, None],
        "missing": ["right", "left", None, None, None, "right", None, None],
        "value": [0, 0, 2, 3, 4, 0, -1, 1],
        "count": [6, 5, 1, 1, 4, 1, 1, 1],
    }
    assert {name: table[name].tolist() for name in expected} == expected
    assert_array_equal(table["threshold"][:3], [np.nan, 0.5, np.nan])
    assert_array_equal(table["gain"][:3], [9, 0, np.nan])
    assert tree_table(bare_model(ensemble, None, {1: tuple("abc")}))["categories"][0] == ["a", "c"]


def test_the_table_of_wide_leaves_without_names():
    pandas = pytest.importorskip("pandas")
    ensemble = random_ensemble(np.random.default_rng(0), 2, 4, [5], 2, 2)
    frame = pandas.DataFrame(tree_table(bare_model(ensemble)))
    assert_array_equal(frame[["value_0", "value_1"]], ensemble.trees.value)
    assert frame["feature"][0] == 0
    assert (
        frame["categories"][0] == ensemble.trees.levels[: ensemble.trees.level_starts[1]].tolist()
    )
