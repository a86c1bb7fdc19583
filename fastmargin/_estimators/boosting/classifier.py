"""The boosted classifier."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sklearn.utils import Tags

from fastmargin import _parameters as rules
from fastmargin._data.reader import EncodedData, Reader, score_count
from fastmargin._estimators.boosted import BoostedClassifier
from fastmargin._estimators.boosting.booster import BaseBooster
from fastmargin._estimators.boosting.metrics import CLASS_METRICS, metric_among
from fastmargin._estimators.boosting.shared_docs import with_shared_docs
from fastmargin._model.link import MARGIN, SIGMOIDS, Link
from fastmargin._objectives.base import Objective
from fastmargin._objectives.classification import classification_objective
from fastmargin._objectives.composite import for_each_target, one_against_all
from fastmargin._objectives.custom import CustomObjective
from fastmargin._objectives.metrics import Metric
from fastmargin._training.settings import START_RULES
from fastmargin.losses import Logistic, MarginLoss, get_loss

_RULES: rules.Rules = {
    **START_RULES,
    "loss": [rules.Instance(str | MarginLoss, "a loss or its name"), rules.CALLABLE],
    "margin_width": [rules.NONE, rules.POSITIVE],
    "step": [rules.Choice("newton", "gradient")],
    "one_against_all": [rules.BOOLEAN],
    "class_weight": [
        rules.Choice(None, "balanced"),
        rules.Instance(Mapping, "a mapping from class to weight"),
    ],
}


@with_shared_docs
@dataclass(kw_only=True, eq=False, repr=False)
class FastMarginClassifier(BoostedClassifier, BaseBooster):
    """Gradient-boosted trees for two classes or many, under any margin loss.

    A `y` of several columns of 0 and 1, dense or sparse, holds several labels for each row.

    Parameters
    ----------
    loss : str, MarginLoss or callable, default="logistic"
        A loss of `fastmargin.losses`, or its name. A callable takes the class codes and the raw
        scores and returns `(gradient, hessian)`; its scores are then read as log-odds.
    margin_width : float, optional
        The width of a canonical loss. None keeps the loss's own, which is 1 for a name.
    step : {"newton", "gradient"}, default="newton"
        Divide a leaf's gradient by its Hessian, or by its weight. The hinge always does the latter.
    one_against_all : bool, default=False
        Fit each of many classes against the rest. Their probabilities then need not sum to 1.
    class_weight : mapping or "balanced", optional
        Factors on the sample weights, in the validation data too.
    cost_matrix : array or frame of shape (classes, actions), optional
        Makes `predict` choose the action of least expected cost.
    {start}
    {parameters}

    Attributes
    ----------
    classes_ : array
        With several labels, a row of [0, 1] for each.
    loss_ : MarginLoss
        The loss whose inverse link gives the probabilities.
    {attributes}
    """

    loss: Any = "logistic"
    margin_width: float | None = None
    step: str = "newton"
    one_against_all: bool = False
    class_weight: Any = None
    cost_matrix: Any = None
    l2_regularization: float | str = "auto"
    linear_start: bool = False
    target_statistics: bool = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _check_parameters(self) -> None:
        rules.check_parameters(self, _RULES)
        if callable(self.loss):
            self._warn_if_set(["margin_width", "step"], "with a custom loss")
            return
        loss = get_loss(self.loss, self.margin_width)
        if self.cost_matrix is not None and not loss.has_probabilities:
            raise ValueError(f"cost_matrix needs probabilities, which the {loss.name} loss lacks.")
        penalties = (self.l2_regularization, self.min_child_weight, self.min_split_gain)
        wide = getattr(loss, "margin_width", 1.0) != 1.0
        if wide and self.step == "newton" and not any(penalties):
            warnings.warn(
                "margin_width cancels out under Newton steps with no penalty, so it only rescales "
                'the scores. Set l2_regularization, or step="gradient".',
                UserWarning,
                stacklevel=5,
            )

    def _reader(self) -> Reader:
        return Reader(
            classifies=True,
            n_targets=None,
            categorical_features=self.categorical_features,
            class_weight=self.class_weight,
        )

    def _objective(self, data: EncodedData) -> Objective:
        classes, has_labels = data.classes, data.classes is None
        n_outputs = data.targets.n_targets if classes is None else score_count(classes)
        if has_labels or n_outputs == 1:
            self._warn_if_set(["one_against_all"], "without three classes or more")
        each_alone = has_labels or (self.one_against_all and n_outputs > 1)
        if callable(self.loss):
            link = Link(SIGMOIDS if each_alone else MARGIN, Logistic())
            return CustomObjective(function=self.loss, link=link, n_outputs=n_outputs)
        loss, newton = get_loss(self.loss, self.margin_width), self.step == "newton"
        if has_labels:
            return for_each_target(classification_objective(loss, 1, newton), n_outputs)
        if each_alone:
            return one_against_all(loss, n_outputs, newton)
        return classification_objective(loss, n_outputs, newton)

    def _metric(self, name: str) -> Metric:
        return metric_among(CLASS_METRICS, name)
