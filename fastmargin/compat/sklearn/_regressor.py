"""scikit-learn's HistGradientBoostingRegressor."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from fastmargin import _parameters as rules
from fastmargin._data.schema import count_rows
from fastmargin._data.targets import as_values, as_weights
from fastmargin._objectives import metrics
from fastmargin._objectives.metrics import EvalSet
from fastmargin.compat._shared import recipe
from fastmargin.compat._shared.recipe import Data, Loss
from fastmargin.compat.sklearn._base import HistGradientBoosting


class HistGradientBoostingRegressor(RegressorMixin, HistGradientBoosting):
    """Takes the parameters of `sklearn.ensemble.HistGradientBoostingRegressor`."""

    def __init__(
        self,
        loss: Any = "squared_error",
        *,
        quantile: float | None = None,
        learning_rate: float = 0.1,
        max_iter: int = 100,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: int = 20,
        l2_regularization: float = 0.0,
        max_features: float = 1.0,
        max_bins: int = 255,
        categorical_features: Any = "from_dtype",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        warm_start: bool = False,
        early_stopping: bool | str = "auto",
        scoring: Any = "loss",
        validation_fraction: float | None = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-7,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        rules.keep_arguments(self, locals())

    def predict(self, X: Any) -> np.ndarray:
        """The predicted values."""
        return self._predictions(self._scores(X))

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """`predict` after each iteration."""
        return map(self._predictions, self._staged_scores(X))

    def _read_y(self, y: Any, n_rows: int, name: str) -> np.ndarray:
        return as_values(y, n_rows, name)

    def _read_training(self, X: Any, y: Any, sample_weight: Any, earlier: Any) -> Data:
        n_rows = count_rows(X)
        return Data(X, as_values(y, n_rows), as_weights(sample_weight, n_rows))

    def _loss(self) -> Loss:
        names = rules.Choice("squared_error", "absolute_error", "poisson", "gamma", "quantile")
        rules.check_value("loss", self.loss, [names])
        if self.loss != "quantile":
            return recipe.regression(self.loss)
        rules.check_value("quantile", self.quantile, [rules.Real(0, 1, "()")])
        return recipe.regression("quantile", quantile=self.quantile)

    def _mean_loss(self, rows: EvalSet) -> float:
        """scikit-learn halves the squared error, and drops the constants of the deviances."""
        if self.loss in ("poisson", "gamma"):
            return metrics.pointwise("tweedie", 1 if self.loss == "poisson" else 2)(rows)
        return metrics.loss(rows) / (2 if self.loss == "squared_error" else 1)
