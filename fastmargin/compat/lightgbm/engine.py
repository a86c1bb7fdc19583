"""The names that scripts import from `lightgbm.engine`."""

from fastmargin.compat.lightgbm._training.cv import cv
from fastmargin.compat.lightgbm._training.cv_booster import CVBooster
from fastmargin.compat.lightgbm._training.train import train

__all__ = ["CVBooster", "cv", "train"]
