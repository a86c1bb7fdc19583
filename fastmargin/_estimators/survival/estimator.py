"""The booster of censored times."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils import Tags

from fastmargin import _parameters as rules
from fastmargin._data.reader import EncodedData, Reader
from fastmargin._data.targets import Targets, as_weights
from fastmargin._estimators.boosting.booster import BaseBooster
from fastmargin._estimators.boosting.metrics import metric_among
from fastmargin._estimators.boosting.shared_docs import with_shared_docs
from fastmargin._estimators.datasets import truths
from fastmargin._estimators.survival.outcomes import read_outcomes
from fastmargin._kernels.runtime.team import Team
from fastmargin._model.link import EXP
from fastmargin._model.model import Model
from fastmargin._objectives.base import Objective
from fastmargin._objectives.metrics import Metric
from fastmargin._objectives.survival.concordance import concordance, concordance_of_scores
from fastmargin._objectives.survival.cox import Cox
from fastmargin._objectives.survival.failure_time import (
    DISTRIBUTIONS,
    FailureTime,
    interval_accuracy,
)
from fastmargin._objectives.targets import WeightedTargets

_RULES: rules.Rules = {
    "loss": [rules.Choice("cox", "aft")],
    "distribution": [rules.Choice(*DISTRIBUTIONS)],
    "scale": [rules.Real(1e-6, 1e6, "[]")],
}
_CONCORDANCE = Metric("concordance", concordance_of_scores, greater_is_better=True)
_METRICS = {
    "cox": [_CONCORDANCE],
    "aft": [_CONCORDANCE, Metric("interval_accuracy", interval_accuracy, greater_is_better=True)],
}


@with_shared_docs
@dataclass(kw_only=True, eq=False, repr=False)
class FastMarginSurvival(BaseBooster):
    """Gradient-boosted trees for the time until an event, where some times are censored.

    `y` has two columns: a boolean event and a time, as in scikit-survival; columns named "event"
    and "time"; or the "lower" and "upper" bound of each time, which may be 0 and infinity. The
    metrics are "concordance" and, for "aft", "interval_accuracy". A callable one gets the bounds.

    Parameters
    ----------
    loss : {"cox", "aft"}, default="cox"
        Cox's proportional hazards predict a relative risk, from exact and right-censored times.
        Accelerated failure time predicts a time, and takes any intervals too.
    distribution : {"normal", "logistic", "extreme"}, default="normal"
        For "aft", that of the noise in the logarithm of a time. "extreme" gives Weibull times.
    scale : float, default=1.0
        For "aft", the scale of that noise.
    {parameters}

    Attributes
    ----------
    loss_ : str
        The loss that was fitted.
    {attributes}
    """

    loss: str = "cox"
    distribution: str = "normal"
    scale: float = 1.0
    l2_regularization: float | str = "auto"

    _links = (EXP,)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def predict(self, X: Any, *, offset: Any = None, n_iter: int | None = None) -> np.ndarray:
        """The exponential of the score: a hazard ratio for "cox", and a typical time for "aft".

        `offset` is added to the scores, and `n_iter` keeps only the first rounds.
        """
        return self._predictions(self._scores(X, offset, n_iter))

    def decision_function(
        self, X: Any, *, offset: Any = None, n_iter: int | None = None
    ) -> np.ndarray:
        """The raw scores, to which `contributions` sum."""
        return self._scores(X, offset, n_iter)[:, 0]

    def staged_predict(self, X: Any, *, offset: Any = None) -> Iterator[np.ndarray]:
        """`predict` after each round."""
        return map(self._predictions, self._staged_scores(X, offset))

    def score(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, offset: Any = None
    ) -> float:
        """Harrell's concordance: 1 if the order of all times is predicted, and 0.5 by chance."""
        y, sample_weight = truths(X, y, sample_weight)
        return concordance_of(self, self.decision_function(X, offset=offset), y, sample_weight)

    def _predictions(self, scores: np.ndarray) -> np.ndarray:
        return self._model.link.apply(scores, Team(1))[:, 0]

    def _adopt(self, model: Model) -> None:
        """An export names the noise that the model was fitted under."""
        noise = {"distribution": self.distribution, "scale": self.scale}
        own = {**noise, **model.parameters.get("fastmargin", {})}
        super()._adopt(replace(model, parameters={**model.parameters, "fastmargin": own}))

    def _check_parameters(self) -> None:
        rules.check_parameters(self, _RULES)
        if self.loss != "aft":
            self._warn_if_set(["distribution", "scale"], "unless loss='aft'")

    def _reader(self) -> Reader:
        return Reader(
            classifies=False,
            read_outcomes=read_outcomes,
            categorical_features=self.categorical_features,
        )

    def _objective(self, data: EncodedData) -> Objective:
        if self.loss == "cox":
            return Cox()
        return FailureTime(distribution=self.distribution, scale=float(self.scale))

    def _metric(self, name: str) -> Metric:
        return metric_among(_METRICS[self.loss], name)


def concordance_of(model: FastMarginSurvival, scores: np.ndarray, y: Any, weight: Any) -> float:
    """The model's `score`, from its raw scores."""
    targets = Targets(read_outcomes(y, len(scores)), as_weights(weight, len(scores)))
    risks = scores if model.loss_ == "cox" else -scores
    return concordance(WeightedTargets(targets, Team(1)), risks)
