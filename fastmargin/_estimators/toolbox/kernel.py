"""The kernel classifier of least regularised risk."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.utils import Tags
from sklearn.utils.extmath import row_norms
from sklearn.utils.validation import check_is_fitted

from fastmargin import _parameters as rules
from fastmargin._estimators.toolbox.machine import RULES, MarginMachine, flatten
from fastmargin._training.convex.gram import Block, batches
from fastmargin._training.convex.kernels import Kernel, fit_kernel
from fastmargin.losses import MarginLoss

_MOST_EXACT_ROWS = 4096
_AUTO_COMPONENTS = 1024
_RULES: rules.Rules = {
    **RULES,
    "kernel": [rules.Choice("rbf", "poly", "linear", "precomputed"), rules.CALLABLE],
    "gamma": [rules.Choice("scale"), rules.POSITIVE],
    "degree": [rules.Integer(1)],
    "coef0": [rules.NON_NEGATIVE],
    "n_components": [rules.Choice("auto", None), rules.Integer(1)],
    "random_state": rules.RANDOM_STATE,
}


class KernelMarginClassifier(MarginMachine):
    """Minimise `alpha` cᵀKc + mean φ(y F(x)), where F(x) = Σ cᵢ k(xᵢ, x) + b.

    Parameters
    ----------
    loss, margin_width, alpha, tol, max_iter, cost_matrix
        As in `LinearMarginClassifier`, but `alpha` is 1e-4 by default.
    kernel : {"rbf", "poly", "linear", "precomputed"} or callable, default="rbf"
        exp(−gamma ‖x − z‖²), (gamma x·z + coef0)^degree or x·z. A callable takes two matrices
        and returns the kernel between their rows. With "precomputed", X is the kernel between
        its rows and the training rows.
    gamma : float or "scale", default="scale"
        "scale" is 1 / (features × the weighted variance of all of X), as in scikit-learn's SVC.
    degree : int, default=3
    coef0 : float, default=1.0
    n_components : int, "auto" or None, default="auto"
        How many rows Nyström's approximation draws; None is exact. "auto" is exact up to 4,096
        rows, and draws 1,024 beyond.
    random_state : int or generator, optional
        Draws the components. None is a fixed seed.

    Attributes
    ----------
    center_indices_ : array (centres,)
        The training rows that the scores need.
    dual_coef_ : array (outputs, centres)
    intercept_ : array (outputs,)
    margin_, slack_, support_, objective_, gap_, classes_, loss_, n_iter_
        As in `LinearMarginClassifier`, in the kernel's feature space.
    """

    def __init__(
        self,
        loss: str | MarginLoss = "logistic",
        *,
        margin_width: float | None = None,
        alpha: float = 1e-4,
        kernel: str | Callable[[Any, Any], Any] = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 1.0,
        n_components: int | str | None = "auto",
        tol: float = 1e-5,
        max_iter: int = 1000,
        cost_matrix: Any = None,
        random_state: Any = None,
    ) -> None:
        rules.keep_arguments(self, locals())

    @rules.all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """The risk is a weighted mean, so only the ratios of the weights matter."""
        rules.check_parameters(self, _RULES)
        X = self._read_features(X, reset=True)
        task, kept, codes = self._read_task(y, sample_weight, X.shape[0])
        self._kernel: Kernel | None = None
        if self.kernel == "precomputed":
            block, diagonal = _precomputed(X, kept), None
        else:
            block, diagonal = self._set_kernel(X[kept], task.shares)
        solutions, fitted = fit_kernel(block, task, self._landmarks(task.shares), diagonal)
        coef = np.vstack([solution.coef for solution in solutions])
        used = np.flatnonzero(coef[:, :-1].any(axis=0))
        self.center_indices_ = kept[used]
        self.dual_coef_, self.intercept_ = coef[:, used], coef[:, -1].copy()
        self._centers = None if self._kernel is None else self._shifted(X[self.center_indices_])
        self._set_margin((coef[:, :-1] * (fitted - coef[:, -1:])).sum(axis=1))
        scores = fitted.T if len(kept) == len(codes) else self._scores(X)
        self._report(solutions, task, kept, codes, scores)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """The scores F(x): a vector for two classes, otherwise a column for each."""
        check_is_fitted(self)
        return flatten(self._scores(self._read_features(X, reset=False)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = isinstance(self.kernel, str) and self.kernel == "precomputed"
        return tags

    def _set_kernel(self, X: Any, shares: np.ndarray) -> tuple[Block, np.ndarray | None]:
        """The kernel among the rows, and its diagonal if single rows of it are cheap."""
        means, is_dense = shares @ X, not sp.issparse(X)
        # Distances come from inner products, which cancel far from the origin.
        self._origin = means if self.kernel == "rbf" and is_dense else None
        gamma: Any = self.gamma
        if gamma == "scale" and is_dense:
            gamma = 1 / (shares @ row_norms(X - means.mean(), squared=True) or 1)
        elif gamma == "scale":
            spread = shares @ row_norms(X, squared=True) - X.shape[1] * means.mean() ** 2
            gamma = 1 / spread if spread > 0 else 1
        kernel = self._kernel = Kernel(self.kernel, float(gamma), int(self.degree), self.coef0)
        X = self._shifted(X)
        norms = row_norms(X, squared=True)

        def block(rows: Any, columns: Any) -> np.ndarray:
            return kernel(X[rows], X[columns], (norms[rows], norms[columns]))

        by_row = is_dense and X.shape[1] <= 128 and not callable(self.kernel) and len(X) > 300
        return block, kernel.of_products(norms.copy(), norms, norms) if by_row else None

    def _shifted(self, X: Any) -> Any:
        return X if self._origin is None else _dense(X) - self._origin

    def _landmarks(self, shares: np.ndarray) -> np.ndarray:
        n_rows, wanted = len(shares), self.n_components
        if isinstance(wanted, str):
            wanted = None if n_rows <= _MOST_EXACT_ROWS else _AUTO_COMPONENTS
        if wanted is None or wanted >= n_rows:
            return np.arange(n_rows)
        generator = np.random.default_rng(rules.seed_from(self.random_state))
        return np.sort(generator.choice(n_rows, wanted, replace=False, p=shares))

    def _scores(self, X: Any) -> np.ndarray:
        scores = np.tile(self.intercept_, (X.shape[0], 1))
        if not len(self.center_indices_):
            return scores
        for rows in batches(X.shape[0], len(self.center_indices_)):
            if self._kernel is None:
                values = X[rows][:, self.center_indices_]
            else:
                values = self._kernel(self._shifted(X[rows]), self._centers)
            scores[rows] += values @ self.dual_coef_.T
        return scores


def _dense(X: Any) -> np.ndarray:
    return X.toarray() if sp.issparse(X) else X


def _precomputed(K: Any, kept: np.ndarray) -> Block:
    if K.shape[0] != K.shape[1]:
        raise ValueError(f"A precomputed kernel must be a square matrix; X has shape {K.shape}.")
    probe = np.cos(np.arange(K.shape[0]))
    if np.abs(K @ probe - probe @ K).max() > 1e-4 * max(K.max(), -K.min()) * len(probe) ** 0.5:
        raise ValueError("A precomputed kernel must be symmetric.")
    return lambda rows, columns: _dense(K[kept[rows]][:, kept[columns]])
