"""The names that scripts import from `xgboost.training`."""

from fastmargin.compat.xgboost._cv import CVPack, cv
from fastmargin.compat.xgboost._training import train

__all__ = ["CVPack", "cv", "train"]
