"""Decisions of least expected cost around any probabilistic classifier, and their score."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from fastmargin._data.targets import as_weights
from fastmargin._estimators.abstaining import AbstainingMixin, as_labels
from fastmargin._estimators.portable import PortableEstimator
from fastmargin._model.costs import check_costs, decide, incurred_costs, is_labelled, read_frame
from fastmargin._parameters import all_or_nothing


class CostAwareMixin(AbstainingMixin):
    """`predict` for a classifier with `predict_proba` and a `cost_matrix`."""

    cost_matrix: Any

    def predict(self, X: Any, cost_matrix: Any = None) -> np.ndarray:
        """The action of least expected cost; without costs, the most probable class.

        A `cost_matrix` given here replaces the estimator's, and may have one matrix for each
        row, in the shape (rows, classes, actions).
        """
        costs = self.cost_matrix if cost_matrix is None else cost_matrix
        return decide(self.predict_proba(X), self.classes_, costs)

    def _check_costs(self) -> None:
        if self.cost_matrix is not None:
            check_costs(self.cost_matrix, self.classes_)


class MinimumCostClassifier(MetaEstimatorMixin, CostAwareMixin, PortableEstimator):
    """Take the action of least expected cost under another classifier's probabilities.

    Parameters
    ----------
    estimator : classifier with `predict_proba`
        It is cloned and fitted. Wrap a fitted one in `sklearn.frozen.FrozenEstimator`.
    cost_matrix : array or frame, optional
        The cost of each action (column) for each true class (row).

    Attributes
    ----------
    estimator_ : the fitted classifier
    classes_ : array
    """

    def __init__(self, estimator: Any, cost_matrix: Any = None) -> None:
        self.estimator = estimator
        self.cost_matrix = cost_matrix

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Fit a clone of the estimator, which gets `sample_weight` and `fit_params`."""
        if not hasattr(self.estimator, "predict_proba"):
            raise TypeError(
                f"estimator must have predict_proba, and {self.estimator!r} has none. "
                "CalibratedClassifierCV can give it one."
            )
        if sample_weight is not None:
            fit_params["sample_weight"] = sample_weight
        self.estimator_ = clone(self.estimator).fit(X, y, **fit_params)
        self.classes_ = self.estimator_.classes_
        if isinstance(self.classes_, list) or np.ndim(self.classes_) > 1:
            raise ValueError("y must be one column of labels: costs are for a single output.")
        self._check_costs()
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The estimator's probabilities, which costs do not change."""
        check_is_fitted(self)
        return self.estimator_.predict_proba(X)

    @property
    def n_features_in_(self) -> int:
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        return self.estimator_.feature_names_in_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags


def mean_cost(
    y_true: Any, y_pred: Any, cost_matrix: Any, *, labels: Any = None, sample_weight: Any = None
) -> float:
    """The mean cost of the actions `y_pred`, for one cost matrix or one for each row.

    `labels` are the classes in the order of an array's rows. The default is a frame's own row
    labels, or else the sorted classes of `y_true`, which must then hold them all.
    """
    y_true, y_pred = as_labels(y_true, "y_true"), as_labels(y_pred, "y_pred")
    check_consistent_length(y_true, y_pred)
    if labels is None:
        labels = read_frame(cost_matrix)[1] if is_labelled(cost_matrix) else np.unique(y_true)
    costs = incurred_costs(y_true, y_pred, as_labels(labels, "labels"), cost_matrix)
    return float(np.average(costs, weights=as_weights(sample_weight, len(costs))))


@dataclass(frozen=True, eq=False)
class _CostScorer:
    cost_matrix: Any

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        labels = None if is_labelled(self.cost_matrix) else estimator.classes_
        actions = estimator.predict(X)
        return -mean_cost(y, actions, self.cost_matrix, labels=labels, sample_weight=sample_weight)

    def _accept_sample_weight(self) -> bool:
        """scikit-learn's searches ask this before they pass on the weights of a fit."""
        return True


def make_cost_scorer(cost_matrix: Any) -> _CostScorer:
    """A value for scikit-learn's `scoring`: minus the mean cost of an estimator's `predict`."""
    return _CostScorer(cost_matrix)
