"""The metrics of classes: log losses, error rates and areas under curves."""

import itertools
import math

import numpy as np

from fastmargin._kernels.objectives.areas import areas
from fastmargin._kernels.objectives.loss_functions import log
from fastmargin._model.link import MARGIN
from fastmargin._objectives.classification import MarginObjective, margin_mean
from fastmargin._objectives.metrics import EvalSet, Measure, loss, pointwise
from fastmargin._objectives.targets import WeightedTargets

_ROC, _PRECISION = 0, 1


def log_loss(rows: EvalSet) -> float:
    """Of the probabilities of the link's margin loss, clipped at 1e-15."""
    return margin_mean("log_loss", rows.objective.link.loss, rows.targets, rows.scores)


def error_rate(rows: EvalSet) -> float:
    """The prediction is the first class with the top score."""
    return margin_mean("errors", rows.objective.link.loss, rows.targets, rows.scores)


def cross_entropy(rows: EvalSet) -> float:
    """The log loss of whatever is predicted, for labels that may be soft or several."""
    if isinstance(rows.objective, MarginObjective) and rows.objective.link.kind == MARGIN:
        return loss(rows)
    if len(rows.targets.values) == len(rows.scores):
        return pointwise("cross_entropy")(rows)
    chances = _of_true_class(rows.targets, rows.predictions())
    return rows.targets.mean(-log(np.maximum(chances, 1e-15)))


def top_k_error(k: int = 1) -> Measure:
    """A class that ties with the true one counts as ahead of it."""

    def measure(rows: EvalSet) -> float:
        ahead = rows.scores >= _of_true_class(rows.targets, rows.scores.T)
        return rows.targets.mean(ahead.sum(axis=0) > k)

    return measure


def auc(of_one_class: float = math.nan, by_share: bool = False) -> Measure:
    """With many classes, the mean of each against the rest: plain, or weighted by its share."""

    def measure(rows: EvalSet) -> float:
        found, targets = _each_area(rows, _ROC, of_one_class), rows.targets
        if by_share and len(found) > len(targets.values):
            shares = targets.group_sums(None, targets.codes, len(found)) / targets.scaled_total
            return math.fsum(found * shares)
        return math.fsum(found) / len(found)

    return measure


def average_precision(rows: EvalSet) -> float:
    """With many classes, the mean of each one against the rest."""
    return math.fsum(_each_area(rows, _PRECISION, 0.0)) / len(rows.scores)


def pairwise_auc(rows: EvalSet) -> float:
    """The mean over the pairs of classes of how well their scores' difference tells them apart."""
    targets, found = rows.targets, []
    for i, j in itertools.combinations(range(len(rows.scores)), 2):
        if len(pair := np.flatnonzero((targets.codes == i) | (targets.codes == j))):
            lead, is_first = rows.scores[i, pair] - rows.scores[j, pair], targets.codes[pair] == i
            weight = None if targets.weight is None else targets.weight[pair]
            found.append(areas(lead, is_first.view(np.uint8), weight, targets.scale)[_ROC])
    return math.fsum(np.nan_to_num(found, nan=1.0)) / len(found)


def _each_area(rows: EvalSet, curve: int, undefined: float) -> np.ndarray:
    """For each output. Where each has labels of its own, its scores rank as its predictions do."""
    targets, scores = rows.targets, rows.scores
    if targets.cluster.distributed:
        raise ValueError("This metric needs every row in one place, so it cannot be distributed.")
    if len(targets.values) == len(scores):
        truths = targets.values > 0
    else:
        truths = targets.codes == np.arange(len(scores))[:, None]
        scores = np.ascontiguousarray(rows.predictions().T)
    pairs = zip(scores, truths.view(np.uint8), strict=True)
    found = [areas(*pair, targets.weight, targets.scale)[curve] for pair in pairs]
    return np.where(np.isnan(found), undefined, found)


def _of_true_class(targets: WeightedTargets, values: np.ndarray) -> np.ndarray:
    return values[np.arange(len(values)), targets.codes]
