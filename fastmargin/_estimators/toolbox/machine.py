"""What the linear and the kernel classifier share."""

import warnings
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import validate_data

from fastmargin._data.targets import as_weights, encode_labels
from fastmargin._estimators.portable import PortableEstimator
from fastmargin._estimators.toolbox.minimum_cost import CostAwareMixin
from fastmargin._kernels.runtime.team import Team
from fastmargin._model.link import MARGIN, Link
from fastmargin._parameters import NON_NEGATIVE, POSITIVE, Integer, Rules
from fastmargin._training.convex.design import Solution
from fastmargin._training.convex.machines import Task, signs_of
from fastmargin.losses import Hinge, SquaredHinge, get_loss

RULES: Rules = {"alpha": [NON_NEGATIVE], "tol": [POSITIVE], "max_iter": [Integer(1)]}


def read_classes(y: Any, sample_weight: Any, n_rows: int) -> tuple[np.ndarray, ...]:
    """The classes, each row's code, and each row's share of the weight."""
    classes, codes = encode_labels(y, n_rows)
    weights = as_weights(sample_weight, n_rows)
    if weights is None:
        weights = np.ones(n_rows)
    if not weights.any():
        raise ValueError("sample_weight is zero for every row.")
    weights = weights / weights.max()
    if np.count_nonzero(np.bincount(codes, weights)) < 2:
        raise ValueError("y has only one class with any weight; a classifier needs two or more.")
    return classes, codes, weights / weights.sum()


def _has_probabilities(machine: "MarginMachine") -> bool:
    if hasattr(machine, "loss_"):
        return machine.loss_.has_probabilities
    return not (machine.loss == "hinge" or isinstance(machine.loss, Hinge))


class MarginMachine(CostAwareMixin, PortableEstimator):
    loss: Any
    margin_width: float | None
    alpha: float
    tol: float
    max_iter: int

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class, by the loss's inverse link. The hinge has none."""
        scores = self.decision_function(X)
        scores = np.ascontiguousarray(scores.reshape(len(scores), -1))
        return Link(MARGIN, self.loss_).apply(scores, Team(1))

    def predict(self, X: Any, cost_matrix: Any = None) -> np.ndarray:
        """The class with the highest score or, given costs, the action of least expected cost.

        A `cost_matrix` given here replaces the estimator's, and may have one matrix for each
        row, in the shape (rows, classes, actions).
        """
        if cost_matrix is not None or self.cost_matrix is not None:
            self._require_probabilities()
            return super().predict(X, cost_matrix)
        scores = self.decision_function(X)
        return self.classes_[scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0) * 1]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _require_probabilities(self) -> None:
        if not _has_probabilities(self):
            raise ValueError(
                "cost_matrix needs probabilities, and the hinge gives none. Use another loss, or "
                "MinimumCostClassifier around CalibratedClassifierCV."
            )

    def _read_features(self, X: Any, reset: bool) -> Any:
        X = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=np.float64, order="C")
        if sp.issparse(X):
            X = sp.csr_matrix(X, copy=True)
            X.check_format()  # the kernels trust the indices
            X.sum_duplicates()
        values = X.data if sp.issparse(X) else X
        if reset and max(values.max(initial=0), -values.min(initial=0)) > 1e100:
            raise ValueError("X has values beyond 1e100, whose products overflow. Scale it.")
        return X

    def _read_task(
        self, y: Any, sample_weight: Any, n_rows: int
    ) -> tuple[Task, np.ndarray, np.ndarray]:
        """The task on the rows that have weight, those rows, and the class codes of all rows."""
        self.loss_ = get_loss(self.loss, self.margin_width)
        self.classes_, codes, shares = read_classes(y, sample_weight, n_rows)
        if self.cost_matrix is not None:
            self._require_probabilities()
        self._check_costs()
        kept = np.flatnonzero(shares)
        settings = (self.loss_, float(self.alpha), float(self.tol), self.max_iter)
        return Task(codes[kept], len(self.classes_), shares[kept], *settings), kept, codes

    def _report(
        self,
        solutions: list[Solution],
        task: Task,
        kept: np.ndarray,
        codes: np.ndarray,
        scores: Any,
    ) -> None:
        """Describe the fit, from the `scores` (rows, outputs) of all the training rows."""
        self.objective_ = float(sum(solution.objective for solution in solutions))
        self.gap_ = max(solution.gap for solution in solutions)
        self.n_iter_ = max(solution.n_iter for solution in solutions)
        if task.is_softmax:
            own = np.arange(task.n_classes) == codes[:, None]
            margins = (scores[own] - np.where(own, -np.inf, scores).max(axis=1))[:, None]
        else:
            margins = np.column_stack(signs_of(codes, task.n_classes)) * scores
        self.slack_ = flatten(np.maximum(0, 1 - margins))
        self.support_ = None
        if isinstance(self.loss_, Hinge):
            self.support_ = kept[(np.array([s.duals for s in solutions]) > 0).any(axis=0)]
        elif isinstance(self.loss_, SquaredHinge):
            self.support_ = kept[(margins[kept] < 1).any(axis=1)]
        if not self.gap_ <= self.tol:
            warnings.warn(
                f"{type(self).__name__} stopped after {self.n_iter_} iterations at a relative gap "
                f"of {self.gap_:.1e}, above tol={self.tol:g}. Scale the features, or raise alpha "
                "or max_iter.",
                ConvergenceWarning,
                stacklevel=4,
            )

    def _set_margin(self, squared_norms: np.ndarray) -> None:
        with np.errstate(divide="ignore"):
            margins = 1 / np.sqrt(np.maximum(squared_norms, 0))
        self.margin_ = float(margins[0]) if len(margins) == 1 else margins


def flatten(columns: np.ndarray) -> np.ndarray:
    """A single column as a vector, as scikit-learn has it for two classes."""
    return columns[:, 0] if columns.shape[1] == 1 else columns
