"""What a fitted estimator tells of itself."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fastmargin.compat._shared.estimator import OpenEstimator
from fastmargin.compat.lightgbm._booster.booster import Booster

_SET_BY_FIT = ("classes_", "n_classes_", "evals_result_", "objective_")


class FittedAttributes(OpenEstimator):
    importance_type: str

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            """Before a fit, these raise NotFittedError like the properties."""
            if name in _SET_BY_FIT:
                self._fitted_booster()
            return object.__getattribute__(self, name)

    @property
    def booster_(self) -> Booster:
        return self._fitted_booster()

    @property
    def best_iteration_(self) -> int:
        """Counted from 1, and 0 without early stopping."""
        return self.booster_.best_iteration

    @property
    def best_score_(self) -> dict[str, Any]:
        return self.booster_.best_score

    @property
    def n_estimators_(self) -> int:
        return self.booster_.current_iteration()

    @property
    def n_features_(self) -> int:
        return self.booster_.num_feature()

    n_iter_, n_features_in_ = n_estimators_, n_features_

    @property
    def feature_importances_(self) -> np.ndarray:
        return self.booster_.feature_importance(self.importance_type)

    @property
    def feature_name_(self) -> list[str]:
        return self.booster_.feature_name()

    @property
    def feature_names_in_(self) -> np.ndarray:
        if self.booster_._model.schema.names is None:
            raise AttributeError(
                "The training data did not have feature names: no feature_names_in_."
            )
        return np.array(self.feature_name_)
