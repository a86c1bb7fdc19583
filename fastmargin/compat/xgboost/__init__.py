"""XGBoost's Python interface, on fastmargin's engine."""

import sys as _sys

from fastmargin.compat._shared.surface import raise_as as _raise_as
from fastmargin.compat.xgboost import callback, config, core, objective, plotting, sklearn, training
from fastmargin.compat.xgboost.config import config_context, get_config, set_config
from fastmargin.compat.xgboost.core import (
    Booster,
    DataIter,
    DMatrix,
    ExtMemQuantileDMatrix,
    QuantileDMatrix,
    build_info,
)
from fastmargin.compat.xgboost.plotting import plot_importance, plot_tree, to_graphviz
from fastmargin.compat.xgboost.sklearn import (
    XGBClassifier,
    XGBModel,
    XGBRanker,
    XGBRegressor,
    XGBRFClassifier,
    XGBRFRegressor,
)
from fastmargin.compat.xgboost.training import cv, train

__version__ = "3.2.0"  # of the XGBoost that this stands in for

__all__ = [
    "Booster",
    "DMatrix",
    "DataIter",
    "ExtMemQuantileDMatrix",
    "QuantileDMatrix",
    "XGBClassifier",
    "XGBModel",
    "XGBRFClassifier",
    "XGBRFRegressor",
    "XGBRanker",
    "XGBRegressor",
    "build_info",
    "callback",
    "config_context",
    "cv",
    "get_config",
    "objective",
    "plot_importance",
    "plot_tree",
    "set_config",
    "to_graphviz",
    "train",
]

# Pickles name this module, so that they outlive the layout of the private ones.
for _cls in (
    Booster,
    DMatrix,
    QuantileDMatrix,
    ExtMemQuantileDMatrix,
    *(getattr(sklearn, _name) for _name in sklearn.__all__),
):
    _cls.__module__ = __name__

_raise_as(
    core.XGBoostError, _sys.modules[__name__], callback, config, core, plotting, sklearn, training
)
