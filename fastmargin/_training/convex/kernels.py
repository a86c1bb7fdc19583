"""Kernel machines: a score is Σ coef · k(centre, x) + intercept, over some training rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg import lapack, solve_triangular
from sklearn.utils import gen_batches
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from fastmargin._kernels.runtime.memory import require_memory
from fastmargin._training.convex.design import Solution
from fastmargin._training.convex.gram import Block, Gram, batches, solve_dual
from fastmargin._training.convex.machines import Task, fit_linear
from fastmargin.losses import Hinge


@dataclass(frozen=True)
class Kernel:
    function: str | Callable[[Any, Any], Any]
    gamma: float
    degree: int
    coef0: float

    def __call__(self, A: Any, B: Any, norms: tuple[Any, Any] | None = None) -> np.ndarray:
        """`norms` are the rows' squared lengths, where the caller has them."""
        if callable(self.function):
            values = self.function(A, B)
            values = np.asarray(values.toarray() if hasattr(values, "toarray") else values, float)
            if values.shape != (shape := (A.shape[0], B.shape[0])):
                raise ValueError(f"kernel(A, B) must have the shape {shape}, not {values.shape}.")
        else:
            values = A @ B.T if isinstance(A, np.ndarray) else safe_sparse_dot(A, B.T)
            values = values if isinstance(values, np.ndarray) else values.toarray()
            first, second = norms or (row_norms(A, squared=True), row_norms(B, squared=True))
            values = self.of_products(values, first[:, None], second)
        if not np.isfinite(values).all():
            raise ValueError("The kernel gave NaN or infinity. Scale the features, or lower gamma.")
        return values

    def of_products(self, products: np.ndarray, first: Any, second: Any) -> np.ndarray:
        """In place, from inner products and the squared lengths of both sides."""
        if self.function == "rbf":
            products *= 2
            products -= first
            products -= second
            products *= self.gamma
            return np.exp(np.minimum(products, 0, out=products), out=products)
        if self.function == "poly":
            base = self.gamma * products + self.coef0
            products.fill(1)
            with np.errstate(over="ignore"):
                for bit in f"{self.degree:b}":  # many times faster than NumPy's power
                    products *= products
                    if bit == "1":
                        products *= base
        return products


def fit_kernel(
    block: Block, task: Task, landmarks: np.ndarray, diagonal: np.ndarray | None
) -> tuple[list[Solution], np.ndarray]:
    """Solutions with a coefficient for each row, and the rows' scores (outputs, rows).

    They are exact if every row is a landmark, and Nyström's approximation otherwise.
    """
    n_rows, n_landmarks = len(task.codes), len(landmarks)
    kind = "An exact kernel on" if n_landmarks == n_rows else f"{n_landmarks:,} components on"
    purpose = f"{kind} {n_rows:,} rows"
    advice = "Lower n_components, for a Nyström approximation."
    if n_landmarks == n_rows and isinstance(task.loss, Hinge) and task.alpha > 0:
        require_memory(n_rows**2, purpose, advice)
        if found := _fit_duals(Gram(block, n_rows, diagonal), task):
            return found
    require_memory(2 * n_landmarks * (n_rows + n_landmarks), purpose, advice)
    features, centres, factor = _features(block, n_rows, landmarks)
    solutions, scores = [], []
    for solution in fit_linear(features, task):
        weights, intercepts = solution.coef[:, :-1], solution.coef[:, -1:]
        coef = np.zeros((len(weights), n_rows + 1))
        coef[:, centres] = solve_triangular(factor, weights.T, lower=True, trans="T").T
        coef[:, -1:] = intercepts
        solutions.append(replace(solution, coef=coef))
        scores.append(weights @ features.T + intercepts)
    return solutions, np.vstack(scores)


def _features(
    block: Block, n_rows: int, landmarks: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Coordinates in the landmarks' span, the rows that span it, and their Cholesky factor."""
    gram = np.empty((len(landmarks), len(landmarks)))
    for rows in batches(*gram.shape):
        gram[rows] = block(landmarks[rows], landmarks)
    diagonal, largest = gram.diagonal().copy(), max(gram.max(), -gram.min())
    factor, order, rank, _ = lapack.dpstrf(gram.T, 1e-11 * largest, lower=True, overwrite_a=True)
    order, factor = order - 1, np.tril(factor[:, :rank])
    # What the factor leaves of a positive semi-definite matrix is zero.
    if np.abs(diagonal[order] - row_norms(factor, squared=True)).max() > 1e-3 * largest:
        raise ValueError("The kernel is not positive semi-definite, so the risk has no minimum.")
    if rank == 0:
        raise ValueError("The kernel is zero on the training rows.")
    centres, square = landmarks[order[:rank]], np.asfortranarray(factor[:rank])
    features = np.empty((n_rows, rank))
    if len(landmarks) == n_rows:
        features[landmarks[order]] = factor
    else:
        for rows in gen_batches(n_rows, 2048):
            features[rows] = solve_triangular(square, block(rows, centres).T, lower=True).T
    return features, centres, square


def _fit_duals(gram: Gram, task: Task) -> tuple[list[Solution], np.ndarray] | None:
    solutions, scores = [], []
    for signs in task.signs():
        found = solve_dual(gram, signs, task.shares, task.alpha, task.tol, task.max_iter)
        if found is None:
            return None
        solutions.append(found[0])
        scores.append(found[1])
    return solutions, np.vstack(scores)
