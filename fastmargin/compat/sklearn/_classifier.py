"""scikit-learn's HistGradientBoostingClassifier."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from fastmargin import _parameters as rules
from fastmargin._data.schema import count_rows
from fastmargin._data.targets import encode_labels, recode_labels
from fastmargin._kernels.objectives.loss_functions import log
from fastmargin._model.link import squeezed, top_class
from fastmargin._objectives import metrics
from fastmargin._objectives.metrics import EvalSet
from fastmargin._objectives.targets import WeightedTargets
from fastmargin.compat._shared import recipe
from fastmargin.compat._shared.errors import warn_caller
from fastmargin.compat._shared.inputs import weighted_by_class
from fastmargin.compat._shared.recipe import Data, Loss
from fastmargin.compat.sklearn._base import HistGradientBoosting

_EPSILON = math.ulp(1.0)


class HistGradientBoostingClassifier(ClassifierMixin, HistGradientBoosting):
    """Takes the parameters of `sklearn.ensemble.HistGradientBoostingClassifier`."""

    def __init__(
        self,
        loss: Any = "log_loss",
        *,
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
        class_weight: Any = None,
    ) -> None:
        rules.keep_arguments(self, locals())

    def predict(self, X: Any) -> np.ndarray:
        """The most probable classes."""
        return self._decisions(self._scores(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probabilities, as (rows, classes)."""
        return self._predictions(self._scores(X))

    def decision_function(self, X: Any) -> np.ndarray:
        """The raw scores: (rows,) for two classes, else (rows, classes)."""
        return squeezed(self._scores(X))

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """`predict` after each iteration."""
        return map(self._decisions, self._staged_scores(X))

    def staged_predict_proba(self, X: Any) -> Iterator[np.ndarray]:
        """`predict_proba` after each iteration."""
        return map(self._predictions, self._staged_scores(X))

    def staged_decision_function(self, X: Any) -> Iterator[np.ndarray]:
        """`decision_function` after each iteration."""
        return map(squeezed, self._staged_scores(X))

    def _decisions(self, scores: np.ndarray) -> np.ndarray:
        return self.classes_.take(top_class(scores))

    def _read_y(self, y: Any, n_rows: int, name: str) -> np.ndarray:
        return recode_labels(y, self.classes_, n_rows, name)

    def _read_training(self, X: Any, y: Any, sample_weight: Any, earlier: Any) -> Data:
        if earlier is None:
            self.classes_, codes = encode_labels(y, count_rows(X))
        else:
            codes = self._read_y(y, count_rows(X), "y")
        class_weight = _by_label(self.class_weight, self.classes_.tolist())
        weight = weighted_by_class(sample_weight, class_weight, self.classes_, codes)
        return Data(X, codes, weight)

    def _loss(self) -> Loss:
        rules.check_value("loss", self.loss, [rules.Choice("log_loss")])
        if (n_classes := len(self.classes_)) <= 2:
            return recipe.binary(start=_log_odds)
        return replace(recipe.softmax(n_classes), start=partial(_centred_log_shares, n_classes))

    def _mean_loss(self, rows: EvalSet) -> float:
        return metrics.loss(rows)


def _shares(n_classes: int, targets: WeightedTargets, least: float) -> np.ndarray:
    totals = targets.group_sums(None, targets.codes, n_classes)
    return np.clip(totals / targets.scaled_total, least, 1 - least)


def _log_odds(targets: WeightedTargets) -> np.ndarray:
    share = _shares(2, targets, 10 * _EPSILON)[1:]
    return log(share / (1 - share))


def _centred_log_shares(n_classes: int, targets: WeightedTargets) -> np.ndarray:
    """A shift leaves the probabilities alone, but shows in `decision_function`."""
    scores = log(_shares(n_classes, targets, _EPSILON))
    return scores - math.fsum(scores) / n_classes


def _by_label(class_weight: Any, labels: list) -> Any:
    """scikit-learn documents the keys as labels, but reads them as positions among the classes."""
    by_position = dict(enumerate(labels))
    if not isinstance(class_weight, Mapping) or not class_weight.keys() <= by_position.keys():
        return class_weight
    if not class_weight.keys() <= set(labels):
        return {by_position[key]: weight for key, weight in class_weight.items()}
    if any(by_position[key] != key for key in class_weight):
        warn_caller(
            "The keys of class_weight are taken as labels. scikit-learn would take them as "
            f"positions in {labels}. Name every class to leave no doubt."
        )
    return class_weight
