"""Bayes' rule over estimated class densities."""

import warnings
from typing import Any, Self

import numpy as np
from scipy.special import log_softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from fastmargin import _parameters as rules
from fastmargin._estimators.portable import PortableEstimator
from fastmargin._estimators.toolbox.machine import read_classes
from fastmargin._estimators.toolbox.minimum_cost import CostAwareMixin
from fastmargin._training import densities

_RULES: rules.Rules = {
    "density": [rules.Choice("gaussian", "mixture", "kernel", "histogram")],
    "naive": [rules.Choice("auto"), rules.BOOLEAN],
    "n_components": [rules.Integer(1)],
    "bandwidth": [rules.Choice("scott"), rules.Real(1e-12, 1e12, "[]")],
    "n_bins": [rules.Integer(2)],
    "smoothing": [rules.Real(1e-12)],
    "random_state": rules.RANDOM_STATE,
}


class DensityClassifier(CostAwareMixin, PortableEstimator):
    """Estimate p(x | class) and apply Bayes' rule. The features' units do not matter.

    Parameters
    ----------
    density : {"gaussian", "mixture", "kernel", "histogram"}, default="gaussian"
    naive : bool or "auto", default="auto"
        Whether the features are independent within a class. "auto" assumes so only for a
        histogram of more than three features, whose joint cells would be nearly all empty.
    n_components : int, default=2
        The Gaussians in each class's mixture.
    bandwidth : float or "scott", default="scott"
        Of the Gaussian kernel, in standard deviations of each feature. Scott's rule is
        n^(−1 / (dimensions + 4)), for n distinct rows in the mean class.
    n_bins : int, default=10
        Equal bins over each feature's range. Values outside it join the end bins.
    smoothing : float, default=1e-3
        The share of each feature's variance that is added to a Gaussian's, or the weight of the
        uniform density that is added to a histogram.
    priors : array (classes,), optional
        The classes' probabilities; by default their shares of the weight.
    cost_matrix : array or frame, optional
        The cost of each action (column) for each true class (row), for `predict`.
    random_state : int or generator, optional
        Starts the mixtures. None is a fixed seed.

    Attributes
    ----------
    classes_, priors_ : array (classes,)
    """

    def __init__(
        self,
        density: str = "gaussian",
        *,
        naive: bool | str = "auto",
        n_components: int = 2,
        bandwidth: float | str = "scott",
        n_bins: int = 10,
        smoothing: float = 1e-3,
        priors: Any = None,
        cost_matrix: Any = None,
        random_state: Any = None,
    ) -> None:
        rules.keep_arguments(self, locals())

    @rules.all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Only the ratios of the weights matter."""
        rules.check_parameters(self, _RULES)
        X = validate_data(self, X, dtype=np.float64)
        self.classes_, codes, shares = read_classes(y, sample_weight, len(X))
        self._check_costs()
        self.priors_ = self._read_priors(np.bincount(codes, shares))
        X, codes, shares = X[shares > 0], codes[shares > 0], shares[shares > 0]
        self._set_units(X, shares)
        X = self._in_units(X)
        naive = self.naive
        if naive == "auto":
            naive = self.density == "histogram" and X.shape[1] > 3
        groups = {k: (X[codes == k], shares[codes == k]) for k in np.flatnonzero(self.priors_)}
        groups = {k: _merge_repeats(*group) for k, group in groups.items()}
        # One bandwidth for all: in many dimensions the narrower kernel would always win or lose.
        mean_size = float(np.mean([len(rows) for rows, _ in groups.values()]))
        self._densities: dict[int, densities.Density] = {}
        for k, (rows, masses) in groups.items():
            parts = (
                [_merge_repeats(x[:, None], masses) for x in rows.T] if naive else [(rows, masses)]
            )
            fits = [self._estimate(values, mass, mean_size) for values, mass in parts]
            self._densities[int(k)] = densities.Product(fits) if naive else fits[0]
        return self

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithm of each class's posterior probability."""
        check_is_fitted(self)
        X = self._in_units(validate_data(self, X, dtype=np.float64, reset=False))
        joint = np.full((len(X), len(self.classes_)), -np.inf)
        for k, density in self._densities.items():
            joint[:, k] = np.log(self.priors_[k]) + density.log_density(X)
        return log_softmax(joint, axis=1)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's posterior probability."""
        return np.exp(self.predict_log_proba(X))

    def _read_priors(self, shares: np.ndarray) -> np.ndarray:
        if self.priors is None:
            return shares
        priors = np.array(self.priors, dtype=np.float64)
        if priors.shape != shares.shape or priors.min() < 0 or not np.isclose(priors.sum(), 1):
            raise ValueError(
                f"priors must be {len(shares)} probabilities that sum to 1; got {self.priors!r}."
            )
        if priors[shares == 0].any():
            raise ValueError("priors must be 0 for a class whose rows have no weight.")
        return priors

    def _set_units(self, X: np.ndarray, shares: np.ndarray) -> None:
        self._origin, spans = X.min(axis=0), np.ptp(X, axis=0)
        self._n_bins = self.n_bins if self.density == "histogram" else None
        # An infinite unit turns a constant feature into 0, whatever values it takes later.
        self._unit = np.where(spans > 0, spans, np.inf)
        if self._n_bins is None:
            within = (X - self._origin) / self._unit
            self._unit *= np.sqrt(shares @ np.square(within - shares @ within)).clip(min=1e-150)

    def _in_units(self, X: np.ndarray) -> np.ndarray:
        X = (X - self._origin) / self._unit
        if self._n_bins is None:
            return X.clip(-1e100, 1e100)
        return np.floor(X * self._n_bins).clip(0, self._n_bins - 1)

    def _estimate(self, X: np.ndarray, shares: np.ndarray, mean_size: float) -> densities.Density:
        if self.density == "gaussian":
            return densities.Gaussian(X, shares, self.smoothing)
        if self.density == "histogram":
            return densities.Histogram(X, shares, self.smoothing, self.n_bins)
        if self.density == "kernel":
            scott = mean_size ** (-1 / (X.shape[1] + 4))
            width = scott if isinstance(self.bandwidth, str) else self.bandwidth
            return densities.KernelDensity(X, shares, width)
        seed = rules.seed_from(self.random_state)
        mixture = densities.Mixture(X, shares, self.smoothing, self.n_components, seed)
        if not mixture.converged:
            message = "A class's mixture did not converge. Lower n_components or raise smoothing."
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        return mixture


def _merge_repeats(X: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sorted distinct rows, so that neither order nor repeats in place of weights change a fit."""
    distinct, place = np.unique(X, axis=0, return_inverse=True)
    return distinct, np.bincount(place.ravel(), shares) / shares.sum()
