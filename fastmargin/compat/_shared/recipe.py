"""A peer's request in our terms: the data, the loss and the way to grow trees."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from fastmargin._estimators.boosting.classifier import FastMarginClassifier
from fastmargin._estimators.boosting.regressor import FastMarginRegressor

# "own" is the link of our estimator's loss; "sigmoid" treats each output alone.
Link = Literal["own", "identity", "sigmoid"]


@dataclass(frozen=True, eq=False)
class Data:
    """Checked float64 targets for the `rows` of X. Labels are class codes."""

    X: Any
    y: np.ndarray  # (rows,) or (rows, targets)
    weight: np.ndarray | None = None
    offset: Any = None  # as the user gave it
    rows: np.ndarray | None = None  # increasing; None is all of them
    handle: Any = None  # the Dataset or DMatrix that the user's functions expect
    missing: float = math.nan  # a number that stands for a missing value in X


@dataclass(frozen=True)
class Loss:
    """One of our losses or, with `derivatives`, a formula that applies the weights itself."""

    parameters: Mapping[str, Any] = field(default_factory=dict)  # of our estimator
    n_classes: int = 0
    n_outputs: int = 1
    link: Link = "own"
    derivatives: Callable[[Data, np.ndarray], Any] | None = None
    start: Callable[[Data], Any] | None = None  # the base scores; None is the best constant
    row_factors: Callable[[np.ndarray], np.ndarray] | None = None  # unseen by the metrics
    hessian_factor: float = 1.0  # the peers damp some Newton steps by overstating the Hessian


@dataclass(frozen=True)
class Recipe:
    loss: Loss
    parameters: Mapping[str, Any]  # of our estimator
    max_step: float = math.inf
    counts_by_hessian: bool = False
    max_features_per_level: float = 1.0
    # From a share of the columns to their number. We and LightGBM take the nearest.
    round_columns: Callable[[float], int] | None = None
    # What the columns that no interaction group names may do.
    ungrouped: Literal["interact", "stand_alone", "go_unused"] = "interact"
    # The names of options that we lack, and that matter only to categorical columns.
    category_options: tuple[str, ...] = ()
    negative_codes_are_missing: bool = False
    absent_is_missing: bool = False
    offset_replaces_base: bool = False

    def estimator(self) -> Any:
        kind = FastMarginClassifier if self.loss.n_classes else FastMarginRegressor
        return kind(**self.parameters, **self.loss.parameters)


def class_loss(n_classes: int, **options: Any) -> Loss:
    return Loss(n_classes=n_classes, n_outputs=n_classes if n_classes > 2 else 1, **options)


def favour_positives(factor: float) -> Callable[[np.ndarray], np.ndarray] | None:
    return None if factor == 1 else lambda y: np.where(y == 1, factor, 1.0)
