"""The names that scripts import from `xgboost.training`."""

from fastmargin.compat.xgboost._training.cv import cv
from fastmargin.compat.xgboost._training.folds import CVPack
from fastmargin.compat.xgboost._training.train import train

__all__ = ["CVPack", "cv", "train"]
