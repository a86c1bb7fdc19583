"""The paper's algorithm: gradient steps, each a histogram of one feature.

A loss of width w is the loss of width 1 on scores divided by w. So every width runs at width 1,
with steps of learning_rate / w, and many widths share each pass over the rows.
"""

from dataclasses import dataclass

import numpy as np

from fastmargin._data.binned import Bins
from fastmargin._data.dataset import Dataset
from fastmargin._kernels.runtime.team import Team
from fastmargin._kernels.toolbox.bin_steps import BinnedRows
from fastmargin._objectives.base import Objective
from fastmargin._objectives.class_metrics import error_rate, log_loss
from fastmargin._objectives.metrics import EvalSet
from fastmargin._objectives.targets import WeightedTargets

_MOST_SCORES_AT_ONCE = 2**22


@dataclass(frozen=True)
class Histograms:
    """Models of several widths. Their scores are at width 1."""

    base_scores: np.ndarray  # (outputs,)
    features: np.ndarray  # int32 (rounds, outputs, widths)
    steps: np.ndarray  # (rounds, outputs, widths, the most bins of a feature)


@dataclass(frozen=True)
class HistogramBooster:
    bins: Bins
    objective: Objective  # at width 1, with gradient steps
    n_rounds: int
    learning_rate: float
    team: Team

    def fit(self, rows: Dataset, widths: np.ndarray) -> Histograms:
        n_rows, n_widths = rows.n_rows, len(widths)
        base_scores = self.objective.base_scores(WeightedTargets(rows.targets, self.team))
        shape = (self.n_rounds, len(base_scores), n_widths)
        features, steps = (
            np.zeros(shape, np.int32),
            np.zeros((*shape, self.bins.sizes.max(initial=1))),
        )
        if not len(self.bins.columns):
            return Histograms(base_scores, features, steps)
        binned = BinnedRows(rows.codes, self.bins)
        targets = WeightedTargets(rows.targets.take(np.arange(n_rows).repeat(n_widths)), self.team)
        bin_weights = self.bin_weights(binned, rows) * targets.scale
        scores = np.tile(base_scores[:, None, None], (1, n_rows, n_widths))
        derivatives = np.empty((len(scores), n_rows * n_widths, 2), np.float32)
        gradients = derivatives[..., 0].reshape(scores.shape)
        rates = -self.learning_rate / widths
        for chosen, added in zip(features, steps, strict=True):
            self.objective.derivatives(targets, scores.reshape(len(scores), -1), derivatives)
            for output, gradient in enumerate(gradients):
                sums = binned.sums(gradient.astype(np.float64), self.team)
                binned.fit(sums, bin_weights, rates, chosen[output], added[output])
                binned.add(chosen[output], added[output], scores[output])
        if not np.abs(steps).max() < 1e30:  # the float32 gradients have run out of range
            raise FloatingPointError("Training diverged; lower learning_rate or widen the margin.")
        return Histograms(base_scores, features, steps)

    def validate(self, training: Dataset, validation: Dataset, widths: np.ndarray) -> np.ndarray:
        """Each width's log loss and error rate, as (widths, 2)."""
        batch = max(1, _MOST_SCORES_AT_ONCE // (training.n_rows * max(2, self.objective.n_outputs)))
        targets, figures = WeightedTargets(validation.targets, self.team), []
        for first in range(0, len(widths), batch):
            scores = self._scores(self.fit(training, widths[first : first + batch]), validation)
            for each in np.ascontiguousarray(np.moveaxis(scores, 2, 0)):
                rows = EvalSet(self.objective, targets, each)
                figures.append((log_loss(rows), error_rate(rows)))
        return np.array(figures)

    def bin_weights(self, binned: BinnedRows, rows: Dataset) -> np.ndarray:
        weight = rows.targets.weight
        values = np.ones(rows.n_rows) if weight is None else weight
        return binned.sums(values.reshape(-1, 1), self.team).ravel()

    def _scores(self, models: Histograms, rows: Dataset) -> np.ndarray:
        """(outputs, rows, widths)."""
        n_widths = models.features.shape[2]
        scores = np.tile(models.base_scores[:, None, None], (1, rows.n_rows, n_widths))
        if len(self.bins.columns):
            binned = BinnedRows(rows.codes, self.bins)
            for chosen, added in zip(models.features, models.steps, strict=True):
                for output, total in enumerate(scores):
                    binned.add(chosen[output], added[output], total)
        return scores
