"""LightGBM's Python interface, on fastmargin's engine."""

from fastmargin.compat._shared.options import refusal as _refusal
from fastmargin.compat.lightgbm import callback
from fastmargin.compat.lightgbm._booster import Booster
from fastmargin.compat.lightgbm._dataset import Dataset
from fastmargin.compat.lightgbm._estimators import LGBMClassifier, LGBMModel, LGBMRegressor
from fastmargin.compat.lightgbm._plots import plot_importance, plot_metric
from fastmargin.compat.lightgbm._training import CVBooster, cv, train
from fastmargin.compat.lightgbm.callback import (
    EarlyStopException,
    EvalResult,
    early_stopping,
    log_evaluation,
    record_evaluation,
    reset_parameter,
)

LGBMRanker = _refusal("LGBMRanker or any ranking")

__all__ = [
    "Booster",
    "CVBooster",
    "Dataset",
    "EarlyStopException",
    "EvalResult",
    "LGBMClassifier",
    "LGBMModel",
    "LGBMRanker",
    "LGBMRegressor",
    "callback",
    "cv",
    "early_stopping",
    "log_evaluation",
    "plot_importance",
    "plot_metric",
    "record_evaluation",
    "reset_parameter",
    "train",
]

# Pickles name this module, so that they outlive the layout of the private ones.
for _cls in (Booster, CVBooster, Dataset, LGBMClassifier, LGBMModel, LGBMRegressor):
    _cls.__module__ = __name__
