"""Fast, reproducible gradient boosting with control of the margin."""

from fastmargin import losses
from fastmargin._estimators.classifier import FastMarginClassifier
from fastmargin._estimators.regressor import FastMarginRegressor
from fastmargin._training.monitoring import Progress

__version__ = "0.1.0"

__all__ = [
    "FastMarginClassifier",
    "FastMarginRegressor",
    "Progress",
    "losses",
]
