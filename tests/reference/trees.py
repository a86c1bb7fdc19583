"""Random trees and tables, and the plain way to predict and explain with them."""

import itertools
import math

import numpy as np

from fastmargin._model.ensemble import Ensemble
from fastmargin._model.trees import LEAF, Trees

EDGE_VALUES = [0.0, -0.0, np.inf, -np.inf, 0.1, float(np.float32(0.1)), 1e300, -1e300, 1e-320]


def one_tree(nodes, output=0, width=1):
    """Trees from one dict a node, with the fields of Trees and `levels` for a categorical split."""

    def field(name, default, dtype):
        return np.array([node.get(name, default) for node in nodes], dtype)

    sets = [node.get("levels", []) for node in nodes]
    return Trees(
        starts=np.array([0, len(nodes)], np.int64),
        outputs=np.array([output], np.int32),
        column=field("column", LEAF, np.int32),
        threshold=field("threshold", np.nan, np.float64),
        missing_left=field("missing_left", False, bool),
        left=field("left", LEAF, np.int32),
        right=field("right", LEAF, np.int32),
        value=field("value", 0.0 if width == 1 else [0.0] * width, np.float64).reshape(-1, width),
        gain=field("gain", 0, np.float64),
        count=field("count", 1, np.int64),
        weight=field("weight", 1, np.float64),
        level_starts=np.cumsum([0, *map(len, sets)], dtype=np.int64),
        levels=np.array([code for codes in sets for code in codes], np.int32),
    )


def stump(column, **split):
    """-1 on the left and 1 on the right."""
    return one_tree(
        [{"column": column, "left": 1, "right": 2, **split}, {"value": -1}, {"value": 1}]
    )


def random_tree(rng, n_leaves, n_levels, output=0, width=1, chain=False):
    """`n_levels` has 0 for each numeric column. A chain always splits one of its newest leaves."""
    nodes, leaves = [{"count": int(rng.integers(1, 10**6))}], [0]
    while len(leaves) < n_leaves:
        node = nodes[leaves.pop(-1 if chain else rng.integers(len(leaves)))]
        column = int(rng.integers(len(n_levels)))
        children = (len(nodes) + rng.permutation(2)).tolist()
        node.update(column=column, left=children[0], right=children[1], gain=rng.random())
        node.update(missing_left=rng.random() < 0.5, weight=rng.random())
        if n_levels[column]:
            size = rng.integers(min(n_levels[column], 60) + 1)
            node["levels"] = np.unique(rng.integers(n_levels[column], size=size))
        else:
            node["threshold"] = random_values(rng, 1)[0]
        share = int(node["count"] * rng.random() * (0.1 if chain else 1))
        nodes += [{"count": share}, {"count": node["count"] - share}]
        leaves += sorted(children)
    for node in nodes:
        node["value"] = rng.normal(size=width) if width > 1 else rng.normal()
    return one_tree(nodes, output, width)


def random_ensemble(rng, n_trees, n_leaves, n_levels, n_outputs=1, width=1, **options):
    outputs = rng.integers(n_outputs - width + 1, size=n_trees)
    sizes = [n_leaves, *rng.integers(1, n_leaves + 1, size=n_trees - 1)]
    parts = [random_tree(rng, n, n_levels, k, width) for n, k in zip(sizes, outputs, strict=True)]
    ensemble = Ensemble(
        Trees.concatenate(parts), rng.normal(size=n_outputs), len(n_levels), **options
    )
    ensemble.validate()
    return ensemble


def random_values(rng, count):
    """Rounded, so that values often equal thresholds."""
    values = rng.normal(size=count).round(rng.choice([0, 1, 3]))
    return np.where(rng.random(count) < 0.1, rng.choice(EDGE_VALUES, count), values)


def random_table(rng, n_rows, n_levels):
    table = np.empty((n_rows, len(n_levels)))
    for column, count in zip(table.T, n_levels, strict=True):
        column[:] = rng.integers(-1, count + 2, n_rows) if count else random_values(rng, n_rows)
        column[rng.random(n_rows) < 0.03] = rng.choice([np.inf, -np.inf, 2.0**31, 2.0**32, 0.5])
        column[rng.random(n_rows) < 0.1] = np.nan
    return table


def goes_left(trees, node, values):
    if not np.isnan(trees.threshold[node]):
        return np.where(np.isnan(values), trees.missing_left[node], values <= trees.threshold[node])
    members = trees.levels[trees.level_starts[node] : trees.level_starts[node + 1]]
    return np.where(values >= 0, np.isin(np.floor(values), members), trees.missing_left[node])


def reached_nodes(trees, table):
    table = np.asarray(table, np.float64)
    reached = np.tile(trees.starts[:-1], (len(table), 1))
    for at, (root, end) in zip(reached.T, itertools.pairwise(trees.starts), strict=True):
        for node in root + np.flatnonzero(trees.column[root:end] != LEAF):
            here = np.flatnonzero(at == node)
            left = goes_left(trees, node, table[here, trees.column[node]])
            at[here] = root + np.where(left, trees.left[node], trees.right[node])
    return reached


def raw_scores(ensemble, table):
    trees = ensemble.trees
    scores = np.tile(ensemble.base_scores, (len(table), 1))
    for output, nodes in zip(trees.outputs, reached_nodes(trees, table).T, strict=True):
        scores[:, output : output + trees.value.shape[1]] += trees.value[nodes]
    return scores


def expected_scores(ensemble, table, known):
    """The scores when splits on the columns outside `known` send rows both ways, by count."""
    trees = ensemble.trees
    scores = np.tile(ensemble.base_scores, (len(table), 1))
    for output, root in zip(trees.outputs, trees.starts, strict=False):
        pending = [(root, np.ones(len(table)))]
        while pending:
            node, mass = pending.pop()
            if trees.column[node] == LEAF:
                scores[:, output : output + trees.value.shape[1]] += np.outer(
                    mass, trees.value[node]
                )
                continue
            left, right = root + trees.left[node], root + trees.right[node]
            total = trees.count[left] + trees.count[right]
            share = trees.count[left] / total if total else 0.5
            if trees.column[node] in known:
                share = goes_left(trees, node, table[:, trees.column[node]])
            pending += [(left, mass * share), (right, mass * (1 - share))]
    return scores


def shapley_values(ensemble, table):
    """By the definition: a weighted sum over every subset of the columns."""
    n = ensemble.n_columns
    subsets = [
        frozenset(s) for size in range(n + 1) for s in itertools.combinations(range(n), size)
    ]
    worth = {subset: expected_scores(ensemble, table, subset) for subset in subsets}
    values = np.zeros((len(table), ensemble.n_outputs, n + 1))
    values[..., n] = worth[frozenset()]
    for subset in subsets:
        for column in set(range(n)) - subset:
            gain = worth[subset | {column}] - worth[subset]
            values[..., column] += gain / (n * math.comb(n - 1, len(subset)))
    return values


def interaction_values(ensemble, table):
    """By the definition of the Shapley interaction index, halved for each order of a pair."""
    n = ensemble.n_columns
    subsets = [frozenset(s) for k in range(n + 1) for s in itertools.combinations(range(n), k)]
    worth = {subset: expected_scores(ensemble, table, subset) for subset in subsets}
    values = np.zeros((len(table), ensemble.n_outputs, n + 1, n + 1))
    for subset in subsets:
        for a, b in itertools.permutations(set(range(n)) - subset, 2):
            gain = (
                worth[subset | {a, b}] - worth[subset | {a}] - worth[subset | {b}] + worth[subset]
            )
            values[..., a, b] += gain / (2 * (n - 1) * math.comb(n - 2, len(subset)))
    diagonal = np.arange(n + 1)
    values[..., diagonal, diagonal] = shapley_values(ensemble, table) - values.sum(axis=3)
    return values


def saabas_values(ensemble, table):
    """Each step of a row's path gives its column the change in the mean of the leaves below."""
    trees = ensemble.trees
    means, parents = trees.value.copy(), trees.parents()
    for node in np.flatnonzero(trees.column != LEAF)[::-1]:
        root = trees.starts[trees.tree_of_nodes()[node]]
        children = [root + trees.left[node], root + trees.right[node]]
        counts = trees.count[children]
        means[node] = np.average(means[children], 0, counts if counts.any() else None)
    values = np.zeros((len(table), ensemble.n_outputs, ensemble.n_columns + 1))
    values[..., -1] = ensemble.base_scores
    for (row, tree), node in np.ndenumerate(reached_nodes(trees, table)):
        own = values[row, trees.outputs[tree] : trees.outputs[tree] + means.shape[1]]
        while (parent := parents[node]) != node:
            own[:, trees.column[parent]] += means[node] - means[parent]
            node = parent
        own[:, -1] += means[node]
    return values
