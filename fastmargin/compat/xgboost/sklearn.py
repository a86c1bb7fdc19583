"""The names that scripts import from `xgboost.sklearn`."""

from fastmargin.compat.xgboost._estimators.classifier import XGBClassifier
from fastmargin.compat.xgboost._estimators.forests import XGBRFClassifier, XGBRFRegressor
from fastmargin.compat.xgboost._estimators.model import XGBModel, XGBRegressor
from fastmargin.compat.xgboost._estimators.ranker import XGBRanker

__all__ = [
    "XGBClassifier",
    "XGBModel",
    "XGBRFClassifier",
    "XGBRFRegressor",
    "XGBRanker",
    "XGBRegressor",
]
