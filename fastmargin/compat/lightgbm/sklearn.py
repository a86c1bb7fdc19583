"""The names that scripts import from `lightgbm.sklearn`."""

from fastmargin.compat.lightgbm._estimators.classifier import LGBMClassifier
from fastmargin.compat.lightgbm._estimators.model import LGBMModel
from fastmargin.compat.lightgbm._estimators.ranker import LGBMRanker
from fastmargin.compat.lightgbm._estimators.regressor import LGBMRegressor

__all__ = ["LGBMClassifier", "LGBMModel", "LGBMRanker", "LGBMRegressor"]
