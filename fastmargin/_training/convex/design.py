"""The features of a linear problem, dense or sparse, with a column of ones for the intercept."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils.extmath import row_norms


@dataclass(frozen=True)
class Design:
    """Coefficients are (outputs, features + 1), intercepts last; scores are (outputs, rows).

    Without an intercept the last column is zero, so no solver ever moves its coefficient.
    """

    X: Any  # C-ordered or CSR, of float64
    has_intercept: bool

    @property
    def width(self) -> int:
        return self.X.shape[1] + 1

    @cached_property
    def norms(self) -> np.ndarray:
        return row_norms(self.X, squared=True)

    def rows(self, chosen: np.ndarray) -> "Design":
        return Design(self.X[chosen], self.has_intercept)

    def dense(self, rows: slice) -> np.ndarray:
        block = self.X[rows].toarray() if sp.issparse(self.X) else self.X[rows]
        return np.hstack([block, np.full((len(block), 1), float(self.has_intercept))])

    def scores(self, coef: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(coef[:, :-1] @ self.X.T) + coef[:, -1:]

    def pull_back(self, slopes: np.ndarray) -> np.ndarray:
        """The transpose of `scores`."""
        return self._with_intercept(slopes @ self.X, slopes)

    def squares(self, weights: np.ndarray) -> np.ndarray:
        """The weighted sum of squares of each column, for each row of `weights`."""
        if sp.issparse(self.X):
            return self._with_intercept(weights @ self.X.power(2), weights)
        blocks = (weights[:, rows] @ np.square(self.X[rows]) for rows in self._blocks(2**16))
        return self._with_intercept(sum(blocks, np.zeros((len(weights), self.width - 1))), weights)

    def gram(self, weights: np.ndarray) -> np.ndarray:
        """Xᵀ diag(weights) X, for weights that are not negative."""
        gram = np.zeros((self.width, self.width))
        if sp.issparse(self.X) and self.X.nnz < 0.05 * self.X.shape[0] * self.X.shape[1]:
            gram[:-1, :-1] = (self.X.T @ (sp.diags(weights) @ self.X)).toarray()
        else:
            for rows in self._blocks(max(2**17, self.width**2)):
                block = self.X[rows].toarray() if sp.issparse(self.X) else self.X[rows]
                block = block * np.sqrt(weights[rows, None])
                gram[:-1, :-1] += block.T @ block
        if self.has_intercept:
            gram[-1] = gram[:, -1] = self.pull_back(weights[None])[0]
        return gram

    def _blocks(self, cells: int) -> list[slice]:
        n_rows, size = self.X.shape[0], max(1, cells // self.width)
        return [slice(start, start + size) for start in range(0, n_rows, size)]

    def _with_intercept(self, products: np.ndarray, factors: np.ndarray) -> np.ndarray:
        sums = factors.sum(axis=1, keepdims=True) * self.has_intercept
        return np.concatenate([products, sums], axis=1)


@dataclass(frozen=True)
class Solution:
    coef: np.ndarray
    objective: float
    gap: float  # how far the objective may be above the least, as a share of it
    n_iter: int
    duals: np.ndarray | None = None  # of the hinge: above 0 for the support vectors


def relative_gap(excess: float, objective: float) -> float:
    # The floor lets an objective whose infimum is 0 converge.
    return max(0.0, float(excess)) / max(abs(float(objective)), 1e-24)
