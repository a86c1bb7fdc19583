"""The losses that boosting can minimise, each bound to its targets."""

from fastmargin._training.objectives.classification import (
    MarginObjective,
    classification_objective,
)
from fastmargin._training.objectives.custom import CustomObjective
from fastmargin._training.objectives.regression import REGRESSION_LOSSES, regression_objective
from fastmargin._training.objectives.sums import exact_mean, exact_sum
from fastmargin.losses._probabilities import probabilities, regression_mean

__all__ = [
    "REGRESSION_LOSSES",
    "CustomObjective",
    "MarginObjective",
    "classification_objective",
    "exact_mean",
    "exact_sum",
    "probabilities",
    "regression_mean",
    "regression_objective",
]
