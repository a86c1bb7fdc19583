"""The names that scripts import from `lightgbm.basic`."""

from fastmargin.compat.lightgbm._booster import Booster
from fastmargin.compat.lightgbm._dataset import Dataset

__all__ = ["Booster", "Dataset", "LightGBMError"]


class LightGBMError(Exception):
    """Every error of this drop-in is one, and also a ValueError, a TypeError or the like."""
