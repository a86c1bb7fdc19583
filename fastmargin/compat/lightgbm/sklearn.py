"""The names that scripts import from `lightgbm.sklearn`."""

from typing import Any

from fastmargin.compat._shared.options import refuse
from fastmargin.compat.lightgbm._estimators.classifier import LGBMClassifier
from fastmargin.compat.lightgbm._estimators.model import LGBMModel, LGBMRegressor

__all__ = ["LGBMClassifier", "LGBMModel", "LGBMRanker", "LGBMRegressor"]


class LGBMRanker(LGBMModel):
    """Not supported: making one raises an error."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        refuse("LGBMRanker or any ranking")
