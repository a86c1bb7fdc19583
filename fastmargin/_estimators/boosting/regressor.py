"""The boosted regressor."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmargin import _parameters as rules
from fastmargin._data.reader import EncodedData, Reader
from fastmargin._estimators.boosted import BoostedRegressor
from fastmargin._estimators.boosting.booster import BaseBooster
from fastmargin._estimators.boosting.metrics import REGRESSION_METRICS, metric_among
from fastmargin._estimators.boosting.shared_docs import with_shared_docs
from fastmargin._model.link import IDENTITY, Link
from fastmargin._objectives.base import Objective
from fastmargin._objectives.custom import CustomObjective
from fastmargin._objectives.metrics import Metric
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
@dataclass(kw_only=True, eq=False, repr=False)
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

    loss: Any = "squared_error"
    quantile: Any = 0.5
    huber_delta: float = 1.0
    tweedie_power: float = 1.5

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

    def _objective(self, data: EncodedData) -> Objective:
        if callable(self.loss):
            return CustomObjective(function=self.loss, link=Link(IDENTITY, "custom"))
        return regression_objective(self.loss, self.quantile, self.huber_delta, self.tweedie_power)

    def _metric(self, name: str) -> Metric:
        return metric_among(REGRESSION_METRICS, name)
