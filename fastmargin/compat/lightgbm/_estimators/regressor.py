"""LightGBM's regressor."""

from typing import Any, Self

from sklearn.base import RegressorMixin

from fastmargin.compat.lightgbm._estimators.model import LGBMModel


class LGBMRegressor(RegressorMixin, LGBMModel):
    """Takes the parameters of `lightgbm.LGBMRegressor`, under any of their aliases."""

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        init_score: Any = None,
        eval_set: Any = None,
        eval_names: Any = None,
        eval_sample_weight: Any = None,
        eval_init_score: Any = None,
        eval_metric: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        callbacks: Any = None,
        init_model: Any = None,
        *,
        eval_X: Any = None,
        eval_y: Any = None,
        early_stopping_rounds: int | None = None,
        verbose: bool | int = False,
    ) -> Self:
        """Grow the trees. The last two arguments are those of LightGBM 3."""
        return self._fit(locals())
