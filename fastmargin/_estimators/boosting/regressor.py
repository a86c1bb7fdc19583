"""The boosted regressor."""

from typing import Any

import numpy as np

from fastmargin import _parameters as rules
from fastmargin._data.reader import Reader
from fastmargin._estimators.boosted import BoostedRegressor
from fastmargin._estimators.boosting.booster import BaseBooster
from fastmargin._estimators.boosting.shared_docs import with_shared_docs
from fastmargin._model.link import IDENTITY, Link
from fastmargin._objectives.base import Objective
from fastmargin._objectives.custom import CustomObjective
from fastmargin._objectives.regression import REGRESSION_LOSSES, regression_objective

_RULES: rules.Rules = {
    "loss": [rules.Choice(*REGRESSION_LOSSES), rules.CALLABLE],
    "quantile": [
        rules.Real(0, 1, "()"),
        rules.Instance(list | tuple | np.ndarray, "a sequence of them"),
    ],
    "huber_delta": [rules.POSITIVE],
    "tweedie_power": [rules.Real(1, 2, "[]")],
}
_LOSS_OF_PARAMETER = {"quantile": "quantile", "huber_delta": "huber", "tweedie_power": "tweedie"}


@with_shared_docs
class FastMarginRegressor(BoostedRegressor, BaseBooster):
    """Gradient-boosted trees for a mean, a median or quantiles.

    Parameters
    ----------
    loss : str or callable, default="squared_error"
        "squared_error", "absolute_error", "huber", "quantile", or, under a log link, "poisson",
        "gamma" and "tweedie". A callable takes the targets and the scores and returns
        `(gradient, hessian)`.
    quantile : float or increasing sequence, default=0.5
        What the quantile loss predicts. Several give a column each, and never cross.
    huber_delta : float, default=1.0
        The error, in the targets' units, at which the Huber loss turns linear.
    tweedie_power : float, default=1.5
        From 1 (Poisson) to 2 (gamma).
    {parameters}

    Attributes
    ----------
    loss_ : str
        The name of the loss that was fitted, or "custom".
    {attributes}
    """

    def __init__(
        self,
        *,
        loss: Any = "squared_error",
        quantile: Any = 0.5,
        huber_delta: float = 1.0,
        tweedie_power: float = 1.5,
        n_estimators: int = 100,
        learning_rate: float = 0.1,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        grow_policy: str = "best_first",
        min_samples_leaf: int = 20,
        min_child_weight: float = 0.0,
        min_split_gain: float = 0.0,
        l1_regularization: float = 0.0,
        l2_regularization: float | str = 0.0,
        subsample: float = 1.0,
        max_features: float = 1.0,
        max_features_per_tree: float = 1.0,
        max_bins: int = 255,
        categorical_features: Any = "auto",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        early_stopping: bool | str = "auto",
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 0.0,
        metric: Any = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        rules.keep_arguments(self, locals())

    def _check_parameters(self) -> None:
        rules.check_parameters(self, _RULES)
        for name, loss in _LOSS_OF_PARAMETER.items():
            if self.loss != loss:
                self._warn_if_set([name], f"unless loss={loss!r}")

    def _reader(self) -> Reader:
        return Reader(
            classifies=False,
            n_regression_outputs=np.size(self.quantile) if self.loss == "quantile" else 1,
            categorical_features=self.categorical_features,
        )

    def _objective(self, classes: None) -> Objective:
        if callable(self.loss):
            return CustomObjective(function=self.loss, link=Link(IDENTITY, "custom"))
        return regression_objective(self.loss, self.quantile, self.huber_delta, self.tweedie_power)
