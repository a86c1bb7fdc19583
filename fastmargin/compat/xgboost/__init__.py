"""XGBoost's Python interface, on fastmargin's engine."""

from fastmargin.compat._shared.options import refusal as _refusal
from fastmargin.compat.xgboost import callback
from fastmargin.compat.xgboost._booster import Booster
from fastmargin.compat.xgboost._classifier import XGBClassifier
from fastmargin.compat.xgboost._estimators import XGBModel, XGBRegressor
from fastmargin.compat.xgboost._matrix import DMatrix, QuantileDMatrix
from fastmargin.compat.xgboost._plots import plot_importance
from fastmargin.compat.xgboost._training import train

XGBRanker = _refusal("XGBRanker or any ranking")
XGBRFClassifier = _refusal("XGBRFClassifier")
XGBRFRegressor = _refusal("XGBRFRegressor")
cv = _refusal("xgboost.cv", "Use scikit-learn's cross_validate.")

__all__ = [
    "Booster",
    "DMatrix",
    "QuantileDMatrix",
    "XGBClassifier",
    "XGBModel",
    "XGBRFClassifier",
    "XGBRFRegressor",
    "XGBRanker",
    "XGBRegressor",
    "callback",
    "cv",
    "plot_importance",
    "train",
]

# Pickles name this module, so that they outlive the layout of the private ones.
for _cls in (Booster, DMatrix, QuantileDMatrix, XGBClassifier, XGBModel, XGBRegressor):
    _cls.__module__ = __name__
