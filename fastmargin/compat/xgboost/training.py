"""The names that scripts import from `xgboost.training`."""

from fastmargin.compat._shared.options import refusal
from fastmargin.compat.xgboost._training import train

__all__ = ["cv", "train"]

cv = refusal("xgboost.cv", "Use scikit-learn's cross_validate.")
