"""The parameters that XGBoost's estimators share."""

import contextlib
import math
from typing import Any, Self

import numpy as np

from fastmargin._parameters import seed_from
from fastmargin.compat._shared.estimator import OpenEstimator
from fastmargin.compat.xgboost._booster.tuning import OF_PREDICTIONS

_NOT_FOR_TRAIN = (
    "n_estimators",
    "importance_type",
    "missing",
    "enable_categorical",
    "feature_types",
    "feature_weights",
    "early_stopping_rounds",
    "callbacks",
)
# The fitted booster takes any other parameter at once, for `update`.
_ONLY_FOR_FIT = {*_NOT_FOR_TRAIN, *OF_PREDICTIONS, "eval_metric"}


class Parameters(OpenEstimator):
    """None is XGBoost's default."""

    n_estimators: int | None
    objective: Any
    n_jobs: int | None
    missing: float
    importance_type: str | None
    feature_types: Any

    def __init__(
        self,
        *,
        max_depth: int | None = None,
        max_leaves: int | None = None,
        max_bin: int | None = None,
        grow_policy: str | None = None,
        learning_rate: float | None = None,
        n_estimators: int | None = None,
        verbosity: int | None = None,
        objective: Any = None,
        booster: str | None = None,
        tree_method: str | None = None,
        n_jobs: int | None = None,
        gamma: float | None = None,
        min_child_weight: float | None = None,
        max_delta_step: float | None = None,
        subsample: float | None = None,
        sampling_method: str | None = None,
        colsample_bytree: float | None = None,
        colsample_bylevel: float | None = None,
        colsample_bynode: float | None = None,
        reg_alpha: float | None = None,
        reg_lambda: float | None = None,
        scale_pos_weight: float | None = None,
        base_score: Any = None,
        random_state: Any = None,
        missing: float = math.nan,
        num_parallel_tree: int | None = None,
        monotone_constraints: Any = None,
        interaction_constraints: Any = None,
        importance_type: str | None = None,
        device: str | None = None,
        validate_parameters: bool | None = None,
        enable_categorical: bool = False,
        feature_types: Any = None,
        feature_weights: Any = None,
        max_cat_to_onehot: int | None = None,
        max_cat_threshold: int | None = None,
        multi_strategy: str | None = None,
        eval_metric: Any = None,
        early_stopping_rounds: int | None = None,
        callbacks: Any = None,
        **kwargs: Any,
    ) -> None:
        self._keep_arguments(locals())

    def set_params(self, **params: Any) -> Self:
        """Set any parameter of XGBoost's. They are checked by `fit`."""
        super().set_params(**params)
        if self.__sklearn_is_fitted__():
            for name in sorted(params.keys() - _ONLY_FOR_FIT):
                with contextlib.suppress(ValueError, TypeError):
                    self._fitted_booster().set_param(name, params[name])
        return self

    def get_xgb_params(self) -> dict[str, Any]:
        """The parameters that `train` takes."""
        pairs = self.get_params().items()
        params = {
            name: each for name, each in pairs if not (name in _NOT_FOR_TRAIN or callable(each))
        }
        if isinstance(params["random_state"], np.random.RandomState | np.random.Generator):
            params["random_state"] = seed_from(params["random_state"])
        return params

    def get_num_boosting_rounds(self) -> int:
        return 100 if self.n_estimators is None else self.n_estimators
