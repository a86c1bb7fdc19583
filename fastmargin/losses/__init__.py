"""Margin losses for classification, and a tool to design your own."""

from fastmargin.losses._analysis import LossAnalysis, analyze_loss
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
from fastmargin.losses._design import design_loss
from fastmargin.losses._names import get_loss
from fastmargin.losses._table import TabulatedLoss

__all__ = [
    "Boosting",
    "Exponential",
    "Hinge",
    "Logistic",
    "LossAnalysis",
    "MarginLoss",
    "Savage",
    "Squared",
    "SquaredHinge",
    "TabulatedLoss",
    "analyze_loss",
    "design_loss",
    "get_loss",
]
