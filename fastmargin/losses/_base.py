"""What every margin loss offers."""

import dataclasses
import functools
import numbers
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastmargin._kernels.objectives import loss_functions
from fastmargin._kernels.objectives.curve import Curve
from fastmargin._kernels.runtime import paths


@dataclasses.dataclass(frozen=True)
class MarginLoss(ABC):
    """A loss φ of the margin v = yF(x), where the label y is ±1 and F is the score.

    Methods take a number or an array and return the same shape. To make a loss of your own,
    call `design_loss`: training needs a compiled loss, so it cannot run a subclass's Python.

    Attributes
    ----------
    name : str
    has_probabilities : bool
        Whether scores can be turned into probabilities.
    is_canonical : bool
        Whether the gradient is the error of the predicted probability, φ′ = f⁻¹ − 1.
    is_convex : bool
    """

    def __init_subclass__(cls, **kwargs: Any) -> None:
        """skops stores a class by its module and name, which must outlast any move of its file."""
        super().__init_subclass__(**kwargs)
        if cls.__module__.startswith("fastmargin.losses.") and cls.__name__[0] != "_":
            cls.__module__ = "fastmargin.losses"

    @property
    def has_probabilities(self) -> bool:
        return True

    @property
    def is_canonical(self) -> bool:
        return False

    @property
    def is_convex(self) -> bool:
        return True

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    def value(self, v: ArrayLike) -> np.ndarray:
        """The loss φ(v)."""
        return paths.fastest(loss_functions).value(self._curve, v)

    def gradient(self, v: ArrayLike) -> np.ndarray:
        """The first derivative φ′(v); at a kink, the one from the right."""
        return paths.fastest(loss_functions).gradient(self._curve, v)

    def hessian(self, v: ArrayLike) -> np.ndarray:
        """The second derivative φ″(v), which is negative where the loss is not convex."""
        return paths.fastest(loss_functions).hessian(self._curve, v)

    def inverse_link(self, v: ArrayLike) -> np.ndarray:
        """The probability f⁻¹(v) of the positive class that a score stands for."""
        self._require_probabilities()
        return paths.fastest(loss_functions).inverse_link(self._curve, v)

    def link(self, eta: ArrayLike) -> np.ndarray:
        """The score f(η) with the least expected loss when the positive class has probability η."""
        with np.errstate(divide="ignore", over="ignore"):
            return np.asarray(self._link(checked_probabilities(eta)))[()]

    def minimum_risk(self, eta: ArrayLike) -> np.ndarray:
        """That least expected loss, C(η) = ηφ(f(η)) + (1 − η)φ(−f(η))."""
        eta = checked_probabilities(eta)
        rarer = np.minimum(eta, 1 - eta)
        score = self.link(rarer)
        return rarer * np.where(rarer == 0, 0, self.value(score)) + (1 - rarer) * self.value(-score)

    @abstractmethod
    def _link(self, eta: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _compile(self) -> Curve: ...

    @functools.cached_property
    def _curve(self) -> Curve:
        return self._compile()

    def _require_probabilities(self) -> None:
        if not self.has_probabilities:
            raise ValueError(f"The {self.name} loss has no inverse link, and so no probabilities.")

    def __reduce__(self) -> tuple[Any, ...]:
        # Through the constructor, which validates, and without the compiled curve.
        return type(self), tuple(getattr(self, field.name) for field in dataclasses.fields(self))


def curve_of(loss: MarginLoss, needs_probabilities: bool = False) -> Curve:
    """The loss as the kernels take it."""
    if needs_probabilities:
        loss._require_probabilities()
    return loss._curve


def checked_probabilities(eta: ArrayLike) -> np.ndarray:
    eta = np.asarray(eta, np.float64)
    outside = (eta < 0) | (eta > 1)
    if outside.any():
        raise ValueError(f"eta is a probability, from 0 to 1, but it holds {eta[outside][0]}.")
    return eta


def checked_width(margin_width: object) -> float:
    if isinstance(margin_width, bool) or not isinstance(margin_width, numbers.Real):
        raise TypeError(f"margin_width must be a positive number, not {margin_width!r}.")
    width: Any = margin_width.item() if isinstance(margin_width, np.generic) else margin_width
    if not 1e-200 <= width <= 1e200:
        raise ValueError(f"margin_width must be positive, from 1e-200 to 1e200, not {width!r}.")
    return float(width)
