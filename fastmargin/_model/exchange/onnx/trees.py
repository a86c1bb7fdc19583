"""The ONNX nodes that sum the trees.

onnxruntime 1.21 and 1.22 copy a whole subtree for each member of a split's set, which takes
exponential time and memory. So a table gives each set a column that is 0 for its members and 1
otherwise, and the trees compare that with a half.
"""

import functools
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from fastmargin._model.exchange import common
from fastmargin._model.exchange.common import BARE_LEAF
from fastmargin._model.exchange.onnx.graph import Graph
from fastmargin._model.exchange.onnx.inputs import MISSING_CODE, Reader
from fastmargin._model.exchange.onnx.linear_leaves import sum_linear_leaves
from fastmargin._model.exchange.onnx.older_trees import sum_in_version_3
from fastmargin._model.model import Model
from fastmargin._model.trees import LEAF, Trees

# Each set costs every row a float64, so trees are summed in groups with about this many. A single
# tree with more is left to the operator's own test of membership, if it has one.
MOST_SETS = 256

_AT_MOST, _MEMBER = 0, 6  # TreeEnsemble's modes
_NO_CODE = 0.5  # stands in for an empty set, which the operators lack

Set = tuple[int, tuple[float, ...]]  # a column, and the codes that go left


def add_scores(graph: Graph, model: Model, read: Reader, older: bool = False) -> str:
    """The raw scores, as (rows, outputs). `older` keeps to version 3 of ai.onnx.ml."""
    trees = model.ensemble.trees if len(model.ensemble.trees) else BARE_LEAF
    sum_of_trees = functools.partial(_sum_of_trees, graph, model, read, older)
    if trees.has_linear_leaves:
        total = sum_linear_leaves(graph, model.ensemble, read, sum_of_trees)
    else:
        total = sum_of_trees(trees, model.n_outputs)
    return graph("Add", total, model.ensemble.base_scores)


def _sum_of_trees(
    graph: Graph, model: Model, read: Reader, older: bool, trees: Trees, n_outputs: int
) -> str:
    trees = trees if older else common.single_output_trees(trees)
    nodes = np.flatnonzero(trees.is_set_split())
    sets = [_set_of(trees, node, model) for node in nodes.tolist()]
    bounds = np.searchsorted(nodes, trees.starts).tolist()
    of_trees = [set(sets[start:stop]) for start, stop in pairwise(bounds)]

    def total(features: str, trees: Trees, sets: list[Set]) -> str:
        if older:
            return sum_in_version_3(graph, features, trees, n_outputs)
        return graph("TreeEnsemble", features, n_targets=n_outputs, **_attributes(trees, sets))

    in_one_tree = max(map(len, of_trees))
    most_sets = max(MOST_SETS, in_one_tree if older else 0)
    if not 0 < in_one_tree <= most_sets:
        if sets:
            graph.require_set_splits()
        used = np.setdiff1d(trees.column, [LEAF])
        return total(read(used.tolist()), replace(trees, column=_places(trees, used)), sets)
    numeric = np.unique(trees.column[trees.is_threshold_split()])
    # The runtime keeps a buffer for any later value of its shape, so all groups have one width.
    width, sums = min(most_sets, len(set(sets))), []
    for start, stop in pairwise(_group_bounds(of_trees, most_sets)):
        own, part = sets[bounds[start] : bounds[stop]], trees.select(start, stop)
        places = {each: len(numeric) + k for k, each in enumerate(sorted(set(own)))}
        has_set, column = part.is_set_split(), _places(part, numeric)
        column[has_set] = [places[each] for each in own]
        part = replace(part, column=column, threshold=np.where(has_set, 0.5, part.threshold))
        features = _outside(graph, list(places), width, read)
        if len(numeric):
            features = graph("Concat", read(numeric.tolist()), features, axis=1)
        sums.append(total(features, part, []))
    return functools.reduce(functools.partial(graph, "Add"), sums)


def _group_bounds(sets_of_trees: list[set[Set]], most_sets: int) -> Iterator[int]:
    yield 0
    seen: set[Set] = set()
    for k, own in enumerate(sets_of_trees):
        if len(seen) + len(own - seen) > most_sets:
            yield k
            seen = set()
        seen |= own
    yield len(sets_of_trees)


def _set_of(trees: Trees, node: int, model: Model) -> Set:
    column, members = int(trees.column[node]), trees.levels_of(node).tolist()
    if trees.missing_left[node]:
        is_labelled = model.schema.is_categorical[column]
        members.append(int(model.schema.n_levels[column]) if is_labelled else MISSING_CODE)
    return column, tuple(members or [_NO_CODE])


def _places(trees: Trees, columns: np.ndarray) -> np.ndarray:
    return np.where(trees.column == LEAF, LEAF, np.searchsorted(columns, trees.column))


def _outside(graph: Graph, sets: list[Set], width: int, read: Reader) -> str:
    """For each row and each of some sorted sets, padded to `width`: 1 unless it is a member."""
    parts = []
    for j, group in groupby(sets + sets[-1:] * (width - len(sets)), lambda each: each[0]):
        own = [members for _, members in group]
        known, row = np.unique(np.concatenate(own), return_inverse=True)
        table = np.ones((len(known) + 1, len(own)), np.uint8)
        table[row, np.repeat(np.arange(len(own)), list(map(len, own)))] = 0
        rows = graph.positions(graph("Reshape", read([j]), [-1]), known.astype(np.float64))
        parts.append(graph("Gather", table, rows))
    return graph.cast(graph("Concat", *parts, axis=1), np.float64)


def _attributes(trees: Trees, sets: list[Set]) -> dict[str, Any]:
    tree_of_node, roots = trees.tree_of_nodes(), trees.starts[:-1]
    is_leaf, has_set = trees.column == LEAF, trees.is_set_split()
    is_fork = ~is_leaf
    is_fork[roots] = True  # a root must be a fork, so a bare leaf leads to itself
    forks, leaves = np.flatnonzero(is_fork), np.flatnonzero(is_leaf)
    fork_number = np.cumsum(is_fork) - 1
    number = np.where(is_leaf, np.cumsum(is_leaf) - 1, fork_number)
    children = (roots[tree_of_node] + np.stack([trees.left, trees.right]) * ~is_leaf)[:, forks]
    numbers, root_forks = number[children], fork_number[roots]
    # Up to 1.23, onnxruntime misreads a root whose children have the same number, even where one
    # is a leaf and the other a fork. So such a leaf is listed again, past every other number.
    clashes = root_forks[numbers[0, root_forks] == numbers[1, root_forks]]
    leaf_side = is_leaf[children[1, clashes]].astype(int)
    numbers[leaf_side, clashes] = len(leaves) + np.arange(len(clashes))
    leaves = np.append(leaves, children[leaf_side, clashes])
    attributes = {
        "tree_roots": root_forks.tolist(),
        "nodes_featureids": np.maximum(trees.column[forks], 0).tolist(),
        "nodes_modes": np.where(has_set, _MEMBER, _AT_MOST)[forks].astype(np.uint8),
        "nodes_splits": np.where(has_set | is_leaf, 0.0, trees.threshold)[forks],
        "nodes_missing_value_tracks_true": (1 * (trees.missing_left & ~has_set))[forks].tolist(),
        "leaf_targetids": trees.outputs[tree_of_node[leaves]].tolist(),
        "leaf_weights": trees.value[leaves, 0],
    }
    for side, branch in enumerate(("true", "false")):
        attributes[f"nodes_{branch}leafs"] = (1 * is_leaf[children[side]]).tolist()
        attributes[f"nodes_{branch}nodeids"] = numbers[side].tolist()
    if sets:  # NaN ends a set
        attributes["membership_values"] = np.array([x for _, own in sets for x in (*own, np.nan)])
    return attributes
