"""Custom objectives that are told the round, and may choose the splits by other derivatives."""

from abc import ABC, abstractmethod
from typing import Any

__all__ = ["Objective", "TreeObjective"]


class Objective(ABC):
    """Pass an instance of a subclass as `obj`."""

    @abstractmethod
    def __call__(self, iteration: int, y_pred: Any, dtrain: Any) -> tuple[Any, Any]:
        """The gradients and the Hessians at these margins."""


class TreeObjective(Objective):
    """With vector leaves, a few columns of derivatives can stand in for many in the search."""

    def split_grad(self, iteration: int, grad: Any, hess: Any) -> tuple[Any, Any] | None:
        """The derivatives that choose the splits. None is those that give the leaves."""
        return None
