"""The boosted regressor."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import Tags

from fastmargin import _parameters as rules
from fastmargin._data.reader import EncodedData, Reader
from fastmargin._estimators.boosted import BoostedRegressor
from fastmargin._estimators.boosting.booster import BaseBooster
from fastmargin._estimators.boosting.metrics import REGRESSION_METRICS, metric_among
from fastmargin._estimators.boosting.shared_docs import with_shared_docs
from fastmargin._model.link import IDENTITY, Link
from fastmargin._objectives.base import Objective
from fastmargin._objectives.composite import for_each_target
from fastmargin._objectives.custom import CustomObjective
from fastmargin._objectives.expectiles import expectile_objective
from fastmargin._objectives.metrics import Metric
from fastmargin._objectives.pointwise import proportion_objective
from fastmargin._objectives.regression import REGRESSION_LOSSES, regression_objective
from fastmargin._training.settings import START_RULES

_LOSSES = *REGRESSION_LOSSES, "expectile", "relative_error", "cross_entropy"
_LEVELS: list[rules.Rule] = [
    rules.Real(0, 1, "()"),
    rules.Instance(list | tuple | np.ndarray, "a sequence of them"),
]
_RULES: rules.Rules = {
    **START_RULES,
    "loss": [rules.Choice(*_LOSSES), rules.CALLABLE],
    "quantile": _LEVELS,
    "expectile": _LEVELS,
    "huber_delta": [rules.POSITIVE],
    "tweedie_power": [rules.Real(1, 2, "[]")],
}
_LOSS_OF_PARAMETER = {
    "quantile": "quantile",
    "expectile": "expectile",
    "huber_delta": "huber",
    "tweedie_power": "tweedie",
}


@with_shared_docs
@dataclass(kw_only=True, eq=False, repr=False)
class FastMarginRegressor(BoostedRegressor, BaseBooster):
    """Gradient-boosted trees for a mean, a median, quantiles or expectiles.

    A `y` of several columns holds several targets, each under the same loss.

    Parameters
    ----------
    loss : str or callable, default="squared_error"
        "squared_error", "absolute_error", "huber", "quantile", "expectile", or "relative_error",
        which divides the absolute error by `max(|y|, 1)`. Under a log link, "poisson", "gamma"
        or "tweedie". Under a logit link, "cross_entropy", for proportions from 0 to 1. A callable
        takes the targets and the scores and returns `(gradient, hessian)`.
    quantile : float or increasing sequence, default=0.5
        What the quantile loss predicts. Several give a column each, and never cross.
    expectile : float or increasing sequence, default=0.5
        The same for the expectile loss. It is the weight of a squared error above the prediction.
    huber_delta : float, default=1.0
        The error, in the targets' units, at which the Huber loss turns linear.
    tweedie_power : float, default=1.5
        From 1 (Poisson) to 2 (gamma).
    {start}
    {parameters}

    Attributes
    ----------
    loss_ : str or MarginLoss
        The name of the loss that was fitted, or "custom". For "cross_entropy", the logistic loss.
    {attributes}
    """

    loss: Any = "squared_error"
    quantile: Any = 0.5
    expectile: Any = 0.5
    huber_delta: float = 1.0
    tweedie_power: float = 1.5
    linear_start: bool = False
    target_statistics: bool = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _check_parameters(self) -> None:
        rules.check_parameters(self, _RULES)
        for name, loss in _LOSS_OF_PARAMETER.items():
            if self.loss != loss:
                self._warn_if_set([name], f"unless loss={loss!r}")

    def _reader(self) -> Reader:
        has_levels = self.loss in ("quantile", "expectile")
        return Reader(
            classifies=False,
            n_regression_outputs=np.size(getattr(self, self.loss)) if has_levels else 1,
            n_targets=None,
            categorical_features=self.categorical_features,
        )

    def _objective(self, data: EncodedData) -> Objective:
        n_targets = data.targets.n_targets
        if callable(self.loss):
            link = Link(IDENTITY, "custom")
            return CustomObjective(function=self.loss, link=link, n_outputs=n_targets)
        return for_each_target(self._objective_of_one_target(), n_targets)

    def _objective_of_one_target(self) -> Objective:
        if self.loss == "expectile":
            return expectile_objective(self.expectile)
        if self.loss == "cross_entropy":
            return proportion_objective()
        return regression_objective(self.loss, self.quantile, self.huber_delta, self.tweedie_power)

    def _metric(self, name: str) -> Metric:
        return metric_among(REGRESSION_METRICS, name)
