"""The accuracy of a classifier that may abstain."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_consistent_length

from fastmargin._data.targets import as_weights
from fastmargin._estimators.datasets import plain_truths


class AbstainingMixin(ClassifierMixin):
    """`score` for a classifier whose `cost_matrix` may hold actions that are not classes."""

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The accuracy. An action that is not a class, such as abstaining, counts as wrong."""
        y, sample_weight = plain_truths(X, y, sample_weight)
        if getattr(self, "cost_matrix", None) is None:
            return super().score(X, y, sample_weight)
        truths, actions = as_labels(y, "y"), self.predict(X).astype(object)
        check_consistent_length(truths, actions)
        return float(np.average(truths == actions, weights=as_weights(sample_weight, len(truths))))


def as_labels(values: Any, name: str) -> np.ndarray:
    labels = np.asarray(values, dtype=object)
    if not labels.size or labels.shape not in {(labels.size,), (labels.size, 1)}:
        raise ValueError(f"{name} must be one column of labels; got the shape {labels.shape}.")
    return labels.ravel()
