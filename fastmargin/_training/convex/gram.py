"""The support vector machine on a Gram matrix, by sequential minimal optimisation."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils import gen_batches

from fastmargin._kernels.toolbox.coordinates import ascend_kernel_dual
from fastmargin._training.convex.design import Solution, relative_gap

# The kernel between two sets of training rows, each a slice or an array of positions.
Block = Callable[[Any, Any], np.ndarray]
_ALL = slice(None)


class Gram:
    """The kernel among the training rows. With its `diagonal`, a row is computed on first use."""

    def __init__(self, block: Block, n_rows: int, diagonal: np.ndarray | None) -> None:
        self.block = block
        self.values = np.empty((n_rows, n_rows))
        self.known = np.zeros(n_rows, np.uint8)
        if diagonal is None:
            for rows in batches(n_rows, n_rows):
                self.values[rows] = block(rows, _ALL)
            self.known[:] = 1
        self.diagonal = self.values.diagonal().copy() if diagonal is None else diagonal

    def fill_row(self, row: int) -> None:
        self.values[row] = self.block(slice(row, row + 1), _ALL)
        self.known[row] = 1


def batches(n_rows: int, n_columns: int) -> Any:
    return gen_batches(n_rows, max(128, 2**18 // max(1, n_columns)))


def solve_dual(
    gram: Gram, signs: np.ndarray, shares: np.ndarray, alpha: float, tol: float, max_iter: int
) -> tuple[Solution, np.ndarray] | None:
    """A coefficient and a score for each row; None if steps of two rows at a time are too slow."""
    bounds = signs * shares / (2 * alpha)
    lower, upper = np.minimum(bounds, 0), np.maximum(bounds, 0)
    coef, residuals = np.zeros(len(signs)), signs.copy()
    problem = (gram.values, gram.known, gram.fill_row, gram.diagonal, lower, upper, coef, residuals)
    steps_left, precision = 100 * len(signs) + 10_000, 1e-2
    for n_iter in range(1, max_iter + 1):
        steps_left -= ascend_kernel_dual(*problem, precision, steps_left)
        intercept = _best_intercept(residuals, signs, shares)
        norm = coef @ (signs - residuals)
        objective = alpha * norm + shares @ np.maximum(0, signs * (residuals - intercept))
        gap = relative_gap(objective - alpha * (2 * coef @ signs - norm), objective)
        if gap <= tol or n_iter == max_iter:
            solution = Solution(
                np.append(coef, intercept)[None], objective, gap, n_iter, coef / bounds
            )
            return solution, signs - residuals + intercept
        if steps_left <= 0 or precision < 1e-13:
            break
        precision *= max(0.01, min(0.5, tol / gap))
    return None


def _best_intercept(residuals: np.ndarray, signs: np.ndarray, shares: np.ndarray) -> float:
    """The risk's slope starts at minus the positive share and rises at each row's residual."""
    order = np.argsort(residuals, kind="stable")
    slopes = np.cumsum(shares[order]) - shares[signs > 0].sum()
    flat = np.searchsorted(slopes, [-1e-12, 1e-12]).clip(max=len(order) - 1)
    return residuals[order[flat]].mean()
