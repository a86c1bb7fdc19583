"""The names that scripts import from `lightgbm.engine`."""

from fastmargin.compat.lightgbm._training import CVBooster, cv, train

__all__ = ["CVBooster", "cv", "train"]
