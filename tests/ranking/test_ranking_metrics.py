"""The ranking metrics against NumPy and scikit-learn."""

import itertools

import numpy as np
import pytest
from reference import ranking as reference
from reference.ranking import each_query, measured, random_queries, ranked, targets_of
from sklearn.metrics import ndcg_score

from fastmargin._kernels.runtime import paths
from fastmargin._objectives.ranking import metrics

NAMES = ["ndcg", "average_precision", "precision"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("seed", "k"), [(0, 1), (1, 5), (2, 33), (3, 10**12), (4, None)])
def test_weighted_means(name, seed, k):
    groups, grades, scores = random_queries(seed)
    weight, queries = np.random.default_rng(seed).random(len(scores)), each_query(groups)
    values = [getattr(reference, name)(ranked(grades[q], scores[q]), k) for q in queries]
    expected = np.average(values, weights=[weight[q].mean() for q in queries])
    found = set()
    for threads, path in zip([1, 2, 5], paths.AVAILABLE * 3, strict=False):
        with paths.use(path):
            targets = targets_of(groups, grades, weight, threads=threads)
            found.add(measured(getattr(metrics, name)(k), targets, scores))
    assert list(found) == [pytest.approx(expected, rel=1e-12)]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("k", [1, 3, None])
def test_averaged_ties_are_the_mean_over_all_orders(name, k):
    grades, scores = np.array([1.0, 0, 2, 1, 0, 3]), np.array([0.0, 1, 0, 1, 0, -0.0])
    orders = map(list, itertools.permutations(range(6)))
    values = [getattr(reference, name)(ranked(grades[o], scores[o]), k) for o in orders]
    measure = getattr(metrics, name)(k, averages_ties=True)
    found = measured(measure, targets_of(np.zeros(6, np.int32), grades), scores)
    assert found == pytest.approx(np.mean(values))


def test_linear_gains_as_in_scikit_learn():
    groups, grades, scores = random_queries(0, [600] * 5, shuffled=False)
    grades, scores = grades / 3, scores.round(1)
    measure = metrics.ndcg(10, "linear", empty=0, averages_ties=True)
    expected = ndcg_score(grades.reshape(5, -1), scores.reshape(5, -1), k=10)
    assert measured(measure, targets_of(groups, grades), scores) == pytest.approx(expected)


def test_concordance():
    groups, grades, scores = random_queries(1)
    shares = []
    for rows in each_query(groups):
        gaps = np.subtract.outer(scores[rows], scores[rows])[grades[rows, None] > grades[rows]]
        shares.append((np.sign(gaps).mean() + 1) / 2 if len(gaps) else 1)
    found = measured(metrics.concordance, targets_of(groups, grades), scores)
    assert found == pytest.approx(np.mean(shares))
