"""The paper's algorithm: gradient steps, each a histogram of one feature.

A loss of width w is the loss of width 1 on scores divided by w. So every width runs at width 1,
with steps of learning_rate / w, and many widths share each pass over the rows.
"""

from dataclasses import dataclass

import numpy as np

from fastmargin._data.binned import Bins, Codes
from fastmargin._kernels.runtime.cluster import LOCAL
from fastmargin._kernels.runtime.team import Team
from fastmargin._kernels.toolbox.bin_steps import BinnedRows
from fastmargin._training.objective import Targets
from fastmargin._training.objectives import MarginObjective, classification_objective
from fastmargin._training.rows import Rows, take_targets
from fastmargin.losses import MarginLoss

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
    loss: MarginLoss  # at width 1
    n_classes: int
    n_rounds: int
    learning_rate: float
    team: Team

    def fit(self, rows: Rows, widths: np.ndarray) -> Histograms:
        n_rows, n_widths = rows.codes.n_rows, len(widths)
        base_scores = self._objective(rows.targets).base_scores()
        shape = (self.n_rounds, len(base_scores), n_widths)
        features, steps = (
            np.zeros(shape, np.int32),
            np.zeros((*shape, self.bins.sizes.max(initial=1))),
        )
        if not len(self.bins.columns):
            return Histograms(base_scores, features, steps)
        binned = self.binned(rows.codes)
        objective = self._objective(take_targets(rows.targets, np.arange(n_rows).repeat(n_widths)))
        bin_weights = self.bin_weights(binned, rows) * objective.weights.scale
        scores = np.tile(base_scores[:, None, None], (1, n_rows, n_widths))
        derivatives = np.empty((len(scores), n_rows * n_widths, 2), np.float32)
        gradients = derivatives[..., 0].reshape(scores.shape)
        rates = -self.learning_rate / widths
        for chosen, added in zip(features, steps, strict=True):
            objective.derivatives(scores.reshape(len(scores), -1), derivatives)
            for output, gradient in enumerate(gradients):
                sums = binned.sums(gradient.astype(np.float64), self.team)
                binned.fit(sums, bin_weights, rates, chosen[output], added[output])
                binned.add(chosen[output], added[output], scores[output])
        if not np.abs(steps).max() < 1e30:  # the float32 gradients have run out of range
            raise FloatingPointError("Training diverged; lower learning_rate or widen the margin.")
        return Histograms(base_scores, features, steps)

    def validate(self, training: Rows, validation: Rows, widths: np.ndarray) -> np.ndarray:
        """Each width's log loss and error rate, as (widths, 2)."""
        batch = max(1, _MOST_SCORES_AT_ONCE // (training.codes.n_rows * self.n_classes))
        objective, figures = self._objective(validation.targets), []
        for first in range(0, len(widths), batch):
            scores = self._scores(self.fit(training, widths[first : first + batch]), validation)
            for each in np.ascontiguousarray(np.moveaxis(scores, 2, 0)):
                figures.append((objective.log_loss(each), objective.error_rate(each)))
        return np.array(figures)

    def binned(self, codes: Codes) -> BinnedRows:
        return BinnedRows(codes, self.bins)

    def bin_weights(self, binned: BinnedRows, rows: Rows) -> np.ndarray:
        weight = rows.targets.weight
        values = np.ones(rows.codes.n_rows) if weight is None else weight
        return binned.sums(values.reshape(-1, 1), self.team).ravel()

    def _scores(self, models: Histograms, rows: Rows) -> np.ndarray:
        """(outputs, rows, widths)."""
        n_widths = models.features.shape[2]
        scores = np.tile(models.base_scores[:, None, None], (1, rows.codes.n_rows, n_widths))
        if len(self.bins.columns):
            binned = self.binned(rows.codes)
            for chosen, added in zip(models.features, models.steps, strict=True):
                for output, total in enumerate(scores):
                    binned.add(chosen[output], added[output], total)
        return scores

    def _objective(self, targets: Targets) -> MarginObjective:
        return classification_objective(
            targets, self.team, LOCAL, loss=self.loss, n_classes=self.n_classes, step="gradient"
        )
