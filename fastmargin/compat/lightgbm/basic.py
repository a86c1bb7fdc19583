"""The names that scripts import from `lightgbm.basic`."""

from fastmargin.compat.lightgbm._booster.booster import Booster
from fastmargin.compat.lightgbm._dataset.dataset import Dataset
from fastmargin.compat.lightgbm._dataset.sources import Sequence
from fastmargin.compat.lightgbm._log import register_logger

__all__ = ["Booster", "Dataset", "LightGBMError", "Sequence", "register_logger"]


class LightGBMError(Exception):
    """Every error of this drop-in is one, and also a ValueError, a TypeError or the like."""
