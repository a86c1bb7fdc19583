"""The metrics of classes: log losses, error rates and areas under curves."""

import functools
import itertools
import math

import numpy as np

from fastmargin._kernels.objectives.areas import area
from fastmargin._kernels.objectives.loss_functions import log
from fastmargin._model.link import MARGIN, SIGMOIDS
from fastmargin._objectives.classification import margin_mean
from fastmargin._objectives.metrics import EvalSet, Measure, mean_of_formula, pointwise
from fastmargin._objectives.targets import WeightedTargets
from fastmargin.losses import Logistic, MarginLoss


def log_loss(rows: EvalSet) -> float:
    """Of the probabilities of the link's margin loss, clipped at 1e-15.

    Those of classes that were fitted apart are normalised, or raising them all would lower it.
    """
    link = rows.objective.link
    if link.kind == SIGMOIDS and _has_many_classes(rows):
        chances = np.maximum(link.loss.inverse_link(rows.scores), 1e-300)
        own = _of_true_class(rows, chances.T) / functools.reduce(np.add, chances)
        return rows.targets.mean(-log(np.maximum(own, 1e-15)))
    return _mean_over_labels("log_loss", link.loss, rows)


def error_rate(rows: EvalSet) -> float:
    """The prediction is the first class with the top score. Several labels count each alone."""
    return _mean_over_labels("errors", Logistic(), rows)


def _mean_over_labels(measure: str, loss: MarginLoss, rows: EvalSet) -> float:
    if rows.targets.y.ndim == 1:
        return margin_mean(measure, loss, rows.targets, rows.scores)
    labels = enumerate(rows.targets.columns)
    means = [margin_mean(measure, loss, each, rows.scores[k : k + 1]) for k, each in labels]
    return math.fsum(means) / len(means)


def cross_entropy(least: float) -> Measure:
    """The log loss of whatever is predicted, raised to `least`. Labels may be soft or several."""

    def measure(rows: EvalSet) -> float:
        link, targets = rows.objective.link, rows.targets
        if _has_many_classes(rows):
            _check_codes(rows)
        elif link.kind != MARGIN or not targets.are_binary:
            return pointwise("cross_entropy", least)(rows)
        if link.kind == MARGIN:
            return margin_mean("log_loss", link.loss, targets, rows.scores, least)
        return targets.mean(-log(np.maximum(_of_true_class(rows, rows.predictions()), least)))

    return measure


def kullback_leibler(rows: EvalSet) -> float:
    """The cross entropy, less that of the labels themselves."""
    return cross_entropy(1e-12)(rows) - rows.targets.kept(_entropy)


def _entropy(targets: WeightedTargets) -> float:
    return mean_of_formula("cross_entropy", 1e-300, targets.values, targets)


def top_k_error(k: int = 1) -> Measure:
    """A class that ties with the true one counts as ahead of it."""

    def measure(rows: EvalSet) -> float:
        _check_codes(rows)
        return margin_mean("beyond_top", Logistic(), rows.targets, rows.scores, k)

    return measure


def area_under(curve: str, undefined: float = math.nan, by_share: bool = False) -> Measure:
    """A curve of the `areas` kernel. A label from 0 to 1 is that share of a positive.

    Many classes give the mean of each against the rest: plain, or weighted by its share.
    `undefined` stands in where a class is absent.
    """

    def measure(rows: EvalSet) -> float:
        rows = rows.gathered()
        targets, scores = rows.targets, rows.scores
        if _has_many_classes(rows):
            shares = (targets.codes == np.arange(len(scores))[:, None]).view(np.uint8)
            scores = np.ascontiguousarray(rows.predictions().T)
        else:  # each output's scores rank as its predictions do
            are_soft = not targets.are_binary and 0 <= targets.bounds[0] <= targets.bounds[1] <= 1
            shares = targets.values if are_soft else targets.is_positive
        rest = targets.weight, targets.scale, targets.team
        found = [area(curve, v, y, *rest) for v, y in zip(scores, shares, strict=True)]
        found = [undefined if math.isnan(each) else each for each in found]
        if by_share and _has_many_classes(rows):
            return math.fsum(found * targets.class_shares(len(found)))
        return math.fsum(found) / len(found)

    return measure


def pairwise_auc(rows: EvalSet, costs: np.ndarray | None = None) -> float:
    """The mean over the pairs of classes of how well their scores' difference tells them apart.

    A matrix of the `costs` of mistakes, with a zero diagonal, weighs all scores into that
    difference. It is NaN if a class is absent.
    """
    targets, found = rows.targets, []
    for i, j in itertools.combinations(range(len(rows.scores)), 2):
        pair = np.flatnonzero((targets.codes == i) | (targets.codes == j))
        lead, is_first = rows.scores[i, pair] - rows.scores[j, pair], targets.codes[pair] == i
        if costs is not None:
            gaps = costs[i] - costs[j]
            lead = (gaps[i] - gaps[j]) * (gaps[:, np.newaxis] * rows.scores[:, pair]).sum(axis=0)
        weight = None if targets.weight is None else targets.weight[pair]
        found.append(
            area("roc", lead, is_first.view(np.uint8), weight, targets.scale, targets.team)
        )
    return math.fsum(found) / len(found)


def median_significance(share: float) -> Measure:
    """The approximate median significance of the top `share` of the rows, as in the Higgs contest.

    A share that takes none or all of them gives the best of any threshold. As in XGBoost, the last
    row is never taken.
    """

    def measure(rows: EvalSet) -> float:
        targets, predicted = rows.targets, rows.predictions()
        n_top = int(np.float32(share) * np.float32(targets.n_rows)) or targets.n_rows
        order = np.argsort(-predicted, kind="stable")
        top = order[:-1][:n_top]
        weight = np.ones(len(top)) if targets.weight is None else targets.weight[top]
        signal = np.cumsum(weight * (targets.y[top] > 0.5))
        background = np.cumsum(weight * (targets.y[top] <= 0.5)) + 10
        squares = 2 * ((signal + background) * log(1 + signal / background) - signal)
        is_cut = np.diff(predicted[order]) != 0
        counted = squares[is_cut] if n_top == targets.n_rows else squares[-1:]
        return math.sqrt(counted.max(initial=0))

    return measure


def _has_many_classes(rows: EvalSet) -> bool:
    """Otherwise each output has labels of its own."""
    return rows.targets.y.ndim == 1 and len(rows.scores) > 1


def _check_codes(rows: EvalSet) -> None:
    least, greatest = rows.targets.bounds
    if least < 0 or greatest >= (n_classes := max(2, len(rows.scores))):
        raise ValueError(f"This metric needs labels from 0 to {n_classes - 1}.")


def _of_true_class(rows: EvalSet, values: np.ndarray) -> np.ndarray:
    return values[np.arange(len(values)), rows.targets.codes]
