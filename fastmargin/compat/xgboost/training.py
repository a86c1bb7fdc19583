"""The names that scripts import from `xgboost.training`."""

from fastmargin.compat.xgboost._cv import cv
from fastmargin.compat.xgboost._folds import CVPack
from fastmargin.compat.xgboost._training import train

__all__ = ["CVPack", "cv", "train"]
