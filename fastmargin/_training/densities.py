"""Estimates of one class's density. Rows are standardised and distinct; their shares sum to 1."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sklearn.utils import gen_batches

_MOST_EM_STEPS = 500


class Density(Protocol):
    def log_density(self, X: np.ndarray) -> np.ndarray:
        """Up to a constant that is the same for every class."""


@dataclass(frozen=True)
class Product:
    """Independent features, with one density for each."""

    factors: list[Density]

    def log_density(self, X: np.ndarray) -> np.ndarray:
        logs = (factor.log_density(X[:, j : j + 1]) for j, factor in enumerate(self.factors))
        return sum(logs, np.zeros(len(X)))


class Gaussian:
    def __init__(self, X: np.ndarray, shares: np.ndarray, smoothing: float) -> None:
        self.mean = shares @ X
        spread = (X - self.mean) * np.sqrt(shares)[:, None]
        self.factor = cholesky(spread.T @ spread + smoothing * np.eye(X.shape[1]), lower=True)

    def log_density(self, X: np.ndarray) -> np.ndarray:
        whitened = solve_triangular(self.factor, (X - self.mean).T, lower=True)
        return -0.5 * np.square(whitened).sum(axis=0) - np.log(self.factor.diagonal()).sum()


class Mixture:
    """Gaussians by expectation–maximisation, which unlike scikit-learn's takes weights."""

    def __init__(
        self, X: np.ndarray, shares: np.ndarray, smoothing: float, n_components: int, seed: int
    ) -> None:
        from sklearn.cluster import kmeans_plusplus  # here, as it is slow to import

        count = min(n_components, len(X))
        centres, _ = kmeans_plusplus(X, count, sample_weight=shares, random_state=seed % 2**32)
        memberships = 1.0 * (cdist(centres, X).argmin(axis=0) == np.arange(count)[:, None])
        likelihood, self.converged = -np.inf, False
        for _ in range(_MOST_EM_STEPS):
            masses = [mass for mass in memberships * shares if mass.sum() > 1e-300]
            self.parts = [(np.log(m.sum()), Gaussian(X, m / m.sum(), smoothing)) for m in masses]
            joint = self._log_joint(X)
            total = np.logaddexp.reduce(joint)
            memberships = np.exp(joint - total)
            likelihood, previous = shares @ total, likelihood
            if likelihood - previous < 1e-4:
                self.converged = True
                break

    def log_density(self, X: np.ndarray) -> np.ndarray:
        return np.logaddexp.reduce(self._log_joint(X))

    def _log_joint(self, X: np.ndarray) -> np.ndarray:
        return np.array([log_share + part.log_density(X) for log_share, part in self.parts])


class KernelDensity:
    def __init__(self, X: np.ndarray, shares: np.ndarray, bandwidth: float) -> None:
        self.centres, self.bandwidth = X, bandwidth
        self.log_heights = np.log(shares) - X.shape[1] * np.log(bandwidth)

    def log_density(self, X: np.ndarray) -> np.ndarray:
        logs = np.empty(len(X))
        for rows in gen_batches(len(X), max(1, 2**20 // len(self.centres))):
            exponents = cdist(X[rows], self.centres, "sqeuclidean") / (-2 * self.bandwidth**2)
            logs[rows] = logsumexp(exponents + self.log_heights, axis=1)
        return logs


class Histogram:
    """Over rows of bin numbers. Only occupied cells are kept, so any dimension fits in memory."""

    def __init__(self, bins: np.ndarray, shares: np.ndarray, smoothing: float, n_bins: int) -> None:
        self.cells, cell_of_row = np.unique(as_cells(bins), return_inverse=True)
        self.log_floor = np.log(smoothing) - bins.shape[1] * np.log(n_bins)
        self.logs = np.logaddexp(np.log(np.bincount(cell_of_row, shares)), self.log_floor)

    def log_density(self, X: np.ndarray) -> np.ndarray:
        cells = as_cells(X)
        places = np.searchsorted(self.cells, cells).clip(max=len(self.cells) - 1)
        return np.where(self.cells[places] == cells, self.logs[places], self.log_floor)


def as_cells(bins: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(bins, "<i4").view(f"V{4 * bins.shape[1]}")[:, 0]
