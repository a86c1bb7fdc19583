"""The ONNX nodes that sum the trees.

onnxruntime 1.21 and 1.22 copy a whole subtree for each member of a split's set, which takes
exponential time and memory. So a table gives each set a column that is 0 for its members and 1
otherwise, and the trees compare that with a half.
"""

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fastmargin._model.exchange import common
from fastmargin._model.exchange.common import BARE_LEAF, refusal
from fastmargin._model.exchange.onnx.graph import Graph
from fastmargin._model.model import Model
from fastmargin._model.trees import LEAF, Trees

# Each set costs every row a float64, so trees are summed in groups with about this many. A single
# tree with more is left to the operator's own test of membership.
MOST_SETS = 256

_AT_MOST, _MEMBER = 0, 6  # TreeEnsemble's modes
_NO_CODE = 0.5  # stands in for an empty set, which the operators lack

Set = tuple[int, tuple[float, ...]]  # a column, and the codes that go left
Reader = Callable[[list[int]], str]  # gives the matrix of some columns, as the trees see them


def add_trees(graph: Graph, model: Model, read: Reader) -> str:
    """The sum of the trees, as (rows, outputs)."""
    whole = model.ensemble.trees
    trees = common.single_output_trees(whole) if len(whole) else BARE_LEAF
    sums: list[str] = []
    for part, sets, is_tabulated in _groups(trees, model):
        if is_tabulated:
            # Asking the group before for the number of rows makes the groups run in turn, so that
            # only one's columns are in memory.
            shape = graph("Shape", sums[-1], end=1) if sums else [-1]
            features, part = _with_tables(graph, part, sets, read, shape)
        else:
            graph.require_set_splits()
            used, part = _narrowed(part)
            features = read(used)
        attributes = _attributes(part, [] if is_tabulated else sets)
        sums.append(graph("TreeEnsemble", features, n_targets=model.n_outputs, **attributes))
    return functools.reduce(functools.partial(graph, "Add"), sums)


def _groups(trees: Trees, model: Model) -> Iterator[tuple[Trees, list[Set], bool]]:
    """Runs of trees, the set of each of their splits, and whether those are few enough."""
    nodes = np.flatnonzero(trees.is_set_split())
    sets = [_set_of(trees, node, model) for node in nodes.tolist()]
    bounds = np.searchsorted(nodes, trees.starts).tolist()
    of_trees = [set(sets[bounds[k] : bounds[k + 1]]) for k in range(len(trees))]
    if max(map(len, of_trees)) > MOST_SETS:
        yield trees, sets, False
        return
    start, seen = 0, set[Set]()
    for k, own in enumerate(of_trees):
        if len(seen) + len(own - seen) > MOST_SETS:
            yield trees.select(start, k), sets[bounds[start] : bounds[k]], True
            start, seen = k, set()
        seen |= own
    yield trees.select(start, None), sets[bounds[start] :], True


def _set_of(trees: Trees, node: int, model: Model) -> Set:
    column, members = int(trees.column[node]), trees.levels_of(node).tolist()
    if trees.missing_left[node]:
        if not model.schema.is_categorical[column]:
            raise refusal("ONNX", "a split on unlabelled categories sends missing values left")
        members.append(int(model.schema.n_levels[column]))
    return column, tuple(members or [_NO_CODE])


def _narrowed(trees: Trees) -> tuple[list[int], Trees]:
    """The columns that the trees use, and the trees as splits of those alone."""
    used = np.setdiff1d(trees.column, [LEAF])
    column = np.where(trees.column == LEAF, LEAF, np.searchsorted(used, trees.column))
    return used.tolist(), replace(trees, column=column)


def _with_tables(
    graph: Graph, trees: Trees, sets: list[Set], read: Reader, shape: Any
) -> tuple[str, Trees]:
    """The numeric columns and then one for each distinct set, and numeric splits of those."""
    has_set = trees.is_set_split()
    used, numeric = _narrowed(replace(trees, column=np.where(has_set, LEAF, trees.column)))
    places = {each: len(used) + k for k, each in enumerate(sorted(set(sets)))}
    numeric.column[has_set] = [places[each] for each in sets]
    parts = [read(used)] if used or not sets else []
    for j in sorted({column for column, _ in places}):
        own = [members for column, members in places if column == j]
        parts.append(_outside(graph, graph("Reshape", read([j]), shape), own))
    threshold = np.where(has_set, 0.5, trees.threshold)
    features = graph("Concat", *parts, axis=1) if sets else parts[0]
    return features, replace(numeric, threshold=threshold)


def _outside(graph: Graph, codes: str, sets: list[tuple[float, ...]]) -> str:
    """For each row and set, 1 unless the row's code is a member."""
    known, row = np.unique(np.concatenate(sets), return_inverse=True)
    table = np.ones((len(known) + 1, len(sets)), np.uint8)
    table[row, np.repeat(np.arange(len(sets)), list(map(len, sets)))] = 0
    rows = graph.positions(codes, known.astype(np.float64))
    return graph.cast(graph("Gather", table, rows), np.float64)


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
        attributes[f"nodes_{branch}leafs"] = is_leaf[children[side]].tolist()
        attributes[f"nodes_{branch}nodeids"] = numbers[side].tolist()
    if sets:  # NaN ends a set
        attributes["membership_values"] = np.array([x for _, own in sets for x in (*own, np.nan)])
    return attributes
