"""Margin losses for classification, and a tool to design your own."""

from fastmargin.losses._base import MarginLoss
from fastmargin.losses._builtin import (
    Boosting,
    Exponential,
    Hinge,
    Logistic,
    Savage,
    Squared,
    SquaredHinge,
)
from fastmargin.losses._names import get_loss

__all__ = [
    "Boosting",
    "Exponential",
    "Hinge",
    "Logistic",
    "MarginLoss",
    "Savage",
    "Squared",
    "SquaredHinge",
    "get_loss",
]
