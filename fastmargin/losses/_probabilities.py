"""From raw scores to what a model predicts."""

import numpy as np

from fastmargin._kernels.objectives import loss_functions
from fastmargin._kernels.runtime import paths
from fastmargin._kernels.runtime.team import Team
from fastmargin.losses._base import MarginLoss

LOG_LINK_LOSSES = ("poisson", "gamma", "tweedie")


def probabilities(loss: MarginLoss, scores: np.ndarray, team: Team) -> np.ndarray:
    """(rows, classes) from C-contiguous float64 scores (rows, outputs); one output is 2 classes."""
    loss._require_probabilities()
    return paths.fastest(loss_functions).probabilities(loss._curve, scores, team)


def regression_mean(loss: object, scores: np.ndarray) -> np.ndarray:
    """The inverse link of a regression loss: `scores` itself, unless the link is the log."""
    if loss not in LOG_LINK_LOSSES:
        return scores
    return paths.fastest(loss_functions).exp(np.minimum(scores, 709.0))
