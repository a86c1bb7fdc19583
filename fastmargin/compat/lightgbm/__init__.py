"""LightGBM's Python interface, on fastmargin's engine."""

import sys as _sys

from fastmargin.compat._shared.surface import raise_as as _raise_as
from fastmargin.compat.lightgbm import basic, callback, engine, plotting, sklearn
from fastmargin.compat.lightgbm.basic import Booster, Dataset, Sequence, register_logger
from fastmargin.compat.lightgbm.callback import (
    EarlyStopException,
    EvalResult,
    early_stopping,
    log_evaluation,
    record_evaluation,
    reset_parameter,
)
from fastmargin.compat.lightgbm.engine import CVBooster, cv, train
from fastmargin.compat.lightgbm.plotting import (
    create_tree_digraph,
    plot_importance,
    plot_metric,
    plot_split_value_histogram,
    plot_tree,
)
from fastmargin.compat.lightgbm.sklearn import LGBMClassifier, LGBMModel, LGBMRanker, LGBMRegressor

__version__ = "4.7.0"  # of the LightGBM that this stands in for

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
    "Sequence",
    "callback",
    "create_tree_digraph",
    "cv",
    "early_stopping",
    "log_evaluation",
    "plot_importance",
    "plot_metric",
    "plot_split_value_histogram",
    "plot_tree",
    "record_evaluation",
    "register_logger",
    "reset_parameter",
    "train",
]

# Pickles name this module, so that they outlive the layout of the private ones.
for _cls in (Booster, CVBooster, Dataset, LGBMClassifier, LGBMModel, LGBMRanker, LGBMRegressor):
    _cls.__module__ = __name__

_raise_as(basic.LightGBMError, _sys.modules[__name__], basic, callback, engine, plotting, sklearn)
