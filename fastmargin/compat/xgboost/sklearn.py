"""The names that scripts import from `xgboost.sklearn`."""

from typing import Any

from fastmargin.compat._shared.options import refuse
from fastmargin.compat.xgboost._estimators.classifier import XGBClassifier
from fastmargin.compat.xgboost._estimators.model import XGBModel, XGBRegressor

__all__ = [
    "XGBClassifier",
    "XGBModel",
    "XGBRFClassifier",
    "XGBRFRegressor",
    "XGBRanker",
    "XGBRegressor",
]


class XGBRanker(XGBModel):
    """Not supported: making one raises an error."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        refuse("XGBRanker or any ranking")


class XGBRFClassifier(XGBClassifier):
    """Not supported: making one raises an error."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        refuse("XGBRFClassifier")


class XGBRFRegressor(XGBRegressor):
    """Not supported: making one raises an error."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        refuse("XGBRFRegressor")
