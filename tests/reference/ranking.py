"""Ranking objectives and metrics in plain NumPy, a query at a time, and queries to try them on."""

import numpy as np
import pandas as pd

from fastmargin._data.targets import Targets
from fastmargin._kernels.runtime.team import Team
from fastmargin._objectives.metrics import EvalSet
from fastmargin._objectives.ranking.objectives import LambdaRank
from fastmargin._objectives.targets import WeightedTargets

# Batches of short queries, queries on their own, and both kinds of sort.
SIZES = [1, 1, 2, 3, 15, 16, 17, *range(20, 40), 70, 75, 80, 85, 200, 513]


def random_queries(seed, sizes=SIZES, n_grades=5, shuffled=True):
    """Codes, grades and scores, of which some are tied and some nearly."""
    rng = np.random.default_rng(seed)
    groups = np.repeat(rng.permutation(len(sizes)), sizes).astype(np.int32)
    groups = rng.permutation(groups) if shuffled else groups
    grades = rng.integers(n_grades, size=len(groups)) * (groups % 7 != 3)
    scores = rng.normal(size=len(groups))
    rounded = scores.round() + 1e-12 * rng.integers(3, size=len(groups))
    scores = np.where(rng.random(len(groups)) < 0.3, rounded, scores) * (groups % 5 != 2)
    return groups, grades.astype(float), scores


def targets_of(groups, grades, weight=None, positions=None, threads=1):
    return WeightedTargets(Targets(grades, weight, None, groups, positions), Team(threads))


def derivatives_of(objective, targets, scores):
    """The library's, as float64 (rows, 2)."""
    out = np.full((1, len(scores), 2), np.nan, np.float32)
    units = objective.derivatives(targets, np.array([scores], np.float64), out)
    return out[0] * np.array(units) * [1, objective.hessian_factor]


def measured(measure, targets, scores):
    return measure(EvalSet(LambdaRank(), targets, np.array([scores], np.float64)))


def each_query(groups):
    return [np.flatnonzero(groups == code) for code in np.unique(groups)]


def ranked(grades, scores):
    return grades[np.argsort(-scores, kind="stable")]


def dcg(gains, k=None):
    return (gains[:k] / np.log2(np.arange(len(gains[:k])) + 2)).sum()


def ndcg(grades, k=None):
    """Of grades in ranked order, like the next two."""
    gains = 2**grades - 1
    return dcg(gains, k) / dcg(np.sort(gains)[::-1], k) if gains.any() else 1.0


def average_precision(grades, k=None):
    hits = grades > 0
    precisions = hits * hits.cumsum() / np.arange(1, len(hits) + 1)
    return precisions[:k].sum() / min(hits.sum(), k or np.inf) if hits.any() else 1.0


def precision(grades, k=None):
    return (grades[:k] > 0).mean()


def swap_weights(objective, grades):
    """(ranks, ranks), for grades in ranked order."""
    ranks = np.arange(len(grades))
    if objective.swap == "pairs" or not grades.any():
        return 1.0 * (grades[:, None] != grades)
    if objective.swap == "ndcg":
        gains, discounts = 2**grades - 1, 1 / np.log2(ranks + 2)
        change = np.subtract.outer(gains, gains) * np.subtract.outer(discounts, discounts)
        return abs(change) / dcg(np.sort(gains)[::-1], objective.truncation)
    weights, before = np.zeros((len(grades), len(grades))), average_precision(grades)
    for i, j in np.argwhere(grades[:, None] > grades):
        if min(i, j) < (objective.truncation or np.inf):
            swapped = grades.copy()
            swapped[[i, j]] = grades[[j, i]]
            weights[i, j] = weights[j, i] = abs(average_precision(swapped) - before)
    return weights


def lambdas(objective, groups, grades, scores, curvature):
    """For sampled pairs, the expected derivatives."""
    out = np.zeros((len(scores), 2))
    for query in each_query(groups):
        rows = ranked(query, scores[query])
        y, margins = grades[rows], np.subtract.outer(scores[rows], scores[rows])
        ranks = np.arange(len(rows))
        weights = swap_weights(objective, y) * (y[:, None] > y) * objective.loss_scale
        weights *= np.minimum.outer(ranks, ranks) < (objective.truncation or np.inf)
        if objective.by_score_gap and margins.any():
            weights /= 0.01 + abs(margins)
        if objective.sampled_pairs:
            chances = 1 / np.maximum((y[:, None] != y).sum(axis=1), 1)
            weights *= np.add.outer(chances, chances)
        slopes, bends = weights * objective.loss.gradient(margins), weights * curvature(margins)
        out[rows] = np.c_[slopes.sum(1) - slopes.sum(0), bends.sum(1) + bends.sum(0)]
        if objective.normalize and not objective.sampled_pairs and slopes.any():
            out[rows] *= np.log2(1 + (total := 2 * abs(slopes).sum())) / total
    return out


def xe_ndcg(groups, grades, scores, noise):
    out = np.zeros((len(scores), 2))
    for rows in (rows for rows in each_query(groups) if len(rows) > 1):
        chances, wanted = np.exp(scores[rows]), 2 ** grades[rows] - noise[rows]
        chances /= chances.sum()
        gradient = chances - wanted / wanted.sum()
        spread = np.outer(chances, 1 / (1 - chances)) * (1 - np.eye(len(rows)))
        steps = gradient + spread @ gradient + spread @ (spread @ gradient)
        out[rows] = np.c_[steps, chances * (1 - chances)]
    return out


def mean_ndcg(groups, grades, scores, k=10):
    return np.mean([ndcg(ranked(grades[q], scores[q]), k) for q in each_query(groups)])


def searches(seed, n_queries=60):
    """A frame with missing values and categories, grades from 0 to 3, and shuffled queries."""
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(np.arange(n_queries), rng.integers(10, 40, n_queries)))
    n_rows = len(groups)
    match, age, kind = rng.normal(size=n_rows), rng.random(n_rows), rng.integers(6, size=n_rows)
    is_dated = rng.random(n_rows) < 0.8
    merit = match + (kind % 2) - 1.5 * ~is_dated - age + 0.3 * rng.normal(size=n_rows)
    X = pd.DataFrame(
        {
            "match": match.astype(np.float32),
            "age": np.where(is_dated, age, np.nan).astype(np.float32),
            "kind": pd.Categorical.from_codes(kind, list("abcdef")),
        }
    )
    return X, np.digitize(merit, [0, 1, 1.8]), groups
