"""scikit-learn's HistGradientBoosting estimators, on fastmargin's engine."""

from fastmargin.compat.sklearn._classifier import HistGradientBoostingClassifier
from fastmargin.compat.sklearn._regressor import HistGradientBoostingRegressor

__all__ = ["HistGradientBoostingClassifier", "HistGradientBoostingRegressor"]

# Pickles name this module, so that they outlive the layout of the private ones.
for _cls in (HistGradientBoostingClassifier, HistGradientBoostingRegressor):
    _cls.__module__ = __name__
