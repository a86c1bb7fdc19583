"""The names that scripts import from `xgboost.core`."""

from fastmargin.compat.xgboost._booster import Booster
from fastmargin.compat.xgboost._matrix import DMatrix, QuantileDMatrix

__all__ = ["Booster", "DMatrix", "QuantileDMatrix", "XGBoostError"]


class XGBoostError(ValueError):
    """Every error of this drop-in is one, and some are also a TypeError, an OSError or the like."""
