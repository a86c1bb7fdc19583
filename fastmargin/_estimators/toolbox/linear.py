"""The linear classifier of least regularised risk."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from fastmargin import _parameters as rules
from fastmargin._estimators.toolbox.machine import RULES, MarginMachine, flatten
from fastmargin._training.convex.machines import fit_linear
from fastmargin.losses import MarginLoss

_RULES: rules.Rules = {
    **RULES,
    "penalty": [rules.Choice("l2", "l1")],
    "fit_intercept": [rules.BOOLEAN],
}


class LinearMarginClassifier(MarginMachine):
    """Minimise `alpha` Ω(w) + mean φ(y (w·x + b)), on dense or sparse features.

    Many classes use the softmax with the logistic loss, and one against the rest with any other.

    Parameters
    ----------
    loss : str or MarginLoss, default="logistic"
        φ: any loss of `fastmargin.losses`.
    margin_width : float, optional
        The width of a canonical loss.
    penalty : {"l2", "l1"}, default="l2"
        Ω is ‖w‖² or ‖w‖₁. The intercept is never penalised.
    alpha : float, default=1e-3
        The hinge with 0 is the hard-margin SVM.
    fit_intercept : bool, default=True
    tol : float, default=1e-5
        The largest `gap_` that counts as solved.
    max_iter : int, default=1000
        The L1 hinge is a linear programme, which always runs to its end.
    cost_matrix : array or frame, optional
        The cost of each action (column) for each true class (row), for `predict`.

    Attributes
    ----------
    coef_ : array (outputs, features)
        Two classes have one output.
    intercept_ : array (outputs,)
    margin_ : float, or array (outputs,)
        The geometric margin 1 / ‖w‖₂: the distance from the boundary to a score of 1.
    slack_ : array (rows,) or (rows, outputs)
        max(0, 1 − margin) of each training row. The softmax's margin is the lead of the true class.
    support_ : array or None
        The rows that are support vectors of the hinge or the squared hinge.
    objective_ : float
        Summed over the outputs; Ω(w) for a hard margin.
    gap_ : float
        The duality gap for the hinge, otherwise the decrease that the last Newton step promised,
        as a share of the objective.
    classes_, loss_, n_iter_
    """

    def __init__(
        self,
        loss: str | MarginLoss = "logistic",
        *,
        margin_width: float | None = None,
        penalty: str = "l2",
        alpha: float = 1e-3,
        fit_intercept: bool = True,
        tol: float = 1e-5,
        max_iter: int = 1000,
        cost_matrix: Any = None,
    ) -> None:
        rules.keep_arguments(self, locals())

    @rules.all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """The risk is a weighted mean, so only the ratios of the weights matter."""
        rules.check_parameters(self, _RULES)
        X = self._read_features(X, reset=True)
        task, kept, codes = self._read_task(y, sample_weight, X.shape[0])
        weighted = X if len(kept) == len(codes) else X[kept]
        solutions = fit_linear(weighted, task, self.penalty == "l1", bool(self.fit_intercept))
        coef = np.vstack([solution.coef for solution in solutions])
        self.coef_, self.intercept_ = coef[:, :-1].copy(), coef[:, -1].copy()
        self._set_margin(np.square(self.coef_).sum(axis=1))
        self._report(solutions, task, kept, codes, X @ self.coef_.T + self.intercept_)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """The scores w·x + b: a vector for two classes, otherwise a column for each."""
        check_is_fitted(self)
        return flatten(self._read_features(X, reset=False) @ self.coef_.T + self.intercept_)
