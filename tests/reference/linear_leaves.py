"""Linear leaves by their definitions."""

from dataclasses import replace

import numpy as np

from fastmargin._model.trees import CONSTANT, LEAF
from reference.trees import goes_left, reached_nodes


def with_random_terms(rng, ensemble, columns):
    """Leaves get no terms, a lone constant or some of `columns`, on their branch or not."""
    runs = [
        [CONSTANT, *np.extract(rng.random(len(columns)) < 0.5, columns)]
        if column == LEAF and rng.random() < 0.8
        else []
        for column in ensemble.trees.column
    ]
    term_columns = np.array([j for run in runs for j in run], np.int32)
    trees = replace(
        ensemble.trees,
        term_starts=np.cumsum([0, *map(len, runs)]),
        term_columns=term_columns,
        term_coefficients=rng.normal(size=len(term_columns)),
        term_means=rng.normal(size=len(term_columns)),
    )
    ensemble = replace(ensemble, trees=trees)
    ensemble.validate()
    return ensemble


def leaf_output(trees, node, table, known=None):
    """A column outside `known` counts at its mean."""
    first, stop = trees.term_starts[node : node + 2]
    if first == stop:
        return np.full(len(table), trees.value[node, 0])
    total = np.full(len(table), trees.term_coefficients[first])
    with np.errstate(all="ignore"):
        for k in range(first + 1, stop):
            j = trees.term_columns[k]
            x = table[:, j] if known is None or j in known else trees.term_means[k]
            total += trees.term_coefficients[k] * x
    return np.where(np.isfinite(total), total, trees.value[node, 0])


def raw_scores(ensemble, table):
    trees, table = ensemble.trees, np.asarray(table, np.float64)
    scores = np.tile(ensemble.base_scores, (len(table), 1))
    for output, nodes in zip(trees.outputs, reached_nodes(trees, table).T, strict=True):
        for node in np.unique(nodes):
            scores[nodes == node, output] += leaf_output(trees, node, table[nodes == node])
    return scores


def expected_scores(ensemble, table, known):
    trees = ensemble.trees

    def worth(root, node):
        if trees.column[node] == LEAF:
            return leaf_output(trees, node, table, known)
        left, right = root + trees.left[node], root + trees.right[node]
        total = trees.count[left] + trees.count[right]
        share = trees.count[left] / total if total else 0.5
        if trees.column[node] in known:
            share = goes_left(trees, node, table[:, trees.column[node]])
        return share * worth(root, left) + (1 - share) * worth(root, right)

    scores = np.tile(ensemble.base_scores, (len(table), 1))
    for output, root in zip(trees.outputs, trees.starts, strict=False):
        scores[:, output] += worth(root, root)
    return scores


def ridge(X, gradients, hessians, l2):
    """Newton's step for a constant and the columns' slopes, which alone are penalised."""
    design = np.column_stack([np.ones(len(X)), X])
    penalty = l2 * np.diag(np.arange(design.shape[1]) > 0)
    return -np.linalg.solve(design.T * hessians @ design + penalty, design.T @ gradients)
