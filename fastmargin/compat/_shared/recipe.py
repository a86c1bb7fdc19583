"""A peer's request in our terms: the data, the loss and the way to grow trees."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from fastmargin._kernels.objectives.loss_functions import log
from fastmargin._objectives.base import Objective
from fastmargin._objectives.classification import classification_objective
from fastmargin._objectives.pointwise import pointwise_objective
from fastmargin._objectives.regression import Conventions, regression_objective
from fastmargin._objectives.targets import WeightedTargets
from fastmargin._parameters import Real
from fastmargin._training.rounds.unsplit import UnsplitTrees
from fastmargin.compat._shared.inputs import named
from fastmargin.losses import Logistic

# No peer puts a floor under a Hessian. The rest is scikit-learn's, and the other two amend it.
PLAIN = Conventions(tie_side=-1, least_curvature=0, quantile="linear", weighted_quantile="lowest")
_ANY_LABEL = Real(-math.inf)


@dataclass(frozen=True, eq=False)
class Data:
    """Checked float64 targets for the `rows` of X. Labels are class codes."""

    X: Any
    y: np.ndarray  # (rows,) or (rows, targets)
    weight: np.ndarray | None = None
    offset: Any = None  # as the user gave it
    rows: np.ndarray | None = None  # None is all of them
    handle: Any = None  # the Dataset or DMatrix that the user's functions expect
    missing: float = math.nan  # a number that stands for a missing value in X
    names: list | None = None  # assigned to the columns
    memory: dict | None = None  # where the peer's matrix keeps its binned rows between fits
    groups: np.ndarray | None = None  # an int32 query code for each row
    positions: np.ndarray | None = None  # an int32 code for where each row was shown

    def named_X(self) -> Any:
        return named(self.X, self.names)


@dataclass(frozen=True)
class Loss:
    """One of our objectives, and what the peer does differently around it."""

    objective: Objective
    parameters: Mapping[str, Any] = field(default_factory=dict)  # of our estimator for it
    n_classes: int = 0
    start: Callable[[WeightedTargets], Any] | None = None  # None is the best constant
    row_factors: Callable[[np.ndarray], np.ndarray] | None = None  # unseen by the metrics
    counts_every_row: bool = False  # as one in category guards, whatever its weight
    allowed_labels: Real = _ANY_LABEL  # in training, if the objective does not check them
    as_codes: Callable[[np.ndarray], np.ndarray] = np.asarray  # from the labels of classes
    # From the training labels.
    unsplit: Callable[[WeightedTargets], UnsplitTrees] = lambda _: UnsplitTrees(math.inf)
    # The user's own, which replace the objective's and apply the weights themselves.
    derivatives: Callable[[Data, np.ndarray], Any] | None = None

    def adjusted(self, **fields: Any) -> "Loss":
        """With other fields in its objective, such as `link` or `hessian_factor`."""
        return replace(self, objective=replace(self.objective, **fields))


@dataclass(frozen=True)
class Recipe:
    loss: Loss
    parameters: Mapping[str, Any]  # by the names in `_training.parameters.RULES`
    n_jobs: int | None = None
    categorical_features: Any = "auto"
    max_step: float = math.inf
    counts_by_hessian: bool = False
    # Fields of TreeSettings or RoundSettings, where `parameters` cannot say what the peer does.
    exact_settings: Mapping[str, Any] = field(default_factory=dict)
    max_features_per_level: float = 1.0
    # From a share of the columns to their number. We and LightGBM take the nearest.
    round_columns: Callable[[float], int] | None = None
    # What the columns that no interaction group names may do.
    ungrouped: Literal["interact", "stand_alone", "go_unused"] = "interact"
    offset_replaces_base: bool = False
    # The number that a missing value goes with, in a column that had none. None is the larger side.
    unseen_missing: float | None = None


def regression(
    loss: str = "squared_error",
    n_targets: int = 1,
    conventions: Conventions = PLAIN,
    **parameters: Any,
) -> Loss:
    objective = regression_objective(loss, n_targets=n_targets, **parameters)
    objective = replace(objective, conventions=conventions)
    return Loss(objective, {"loss": loss, **parameters}, counts_every_row=n_targets > 1)


def log_link(loss: str, labels: Real, conventions: Conventions = PLAIN, **parameters: Any) -> Loss:
    """Only the training labels have to be in range."""
    unchecked = replace(conventions, checks_targets=False)
    return replace(regression(loss, 1, unchecked, **parameters), allowed_labels=labels)


def starting_on_a_label(loss: Loss) -> Loss:
    """A start that float32 cannot tell from a label is that label, so that the two tie."""

    def start(labels: WeightedTargets) -> np.ndarray:
        scores, y = loss.objective.base_scores(labels), labels.y
        nearest = np.array([y[abs(y - score).argmin()] for score in scores])
        return np.where(abs(nearest - scores) <= 2.0**-24 * abs(nearest), nearest, scores)

    return replace(loss, start=start)


def smooth(name: str, parameter: float = 1.0, n_targets: int = 1) -> Loss:
    objective = pointwise_objective(name, parameter, n_targets)
    n_classes = 2 if (name, n_targets) == ("cross_entropy", 1) else 0
    return Loss(objective, n_classes=n_classes, counts_every_row=True)


def binary(**options: Any) -> Loss:
    return Loss(classification_objective(Logistic(), 1), n_classes=2, **options)


def softmax(
    n_classes: int,
    hessian_factor: float = 1.0,
    above_zero: Callable[[np.ndarray], np.ndarray] = lambda shares: shares.clip(2.0**-52),
    centred: bool = True,
) -> Loss:
    """A score for each class, even of two. It starts from the logarithm of the class's share."""

    def start(labels: WeightedTargets) -> np.ndarray:
        scores = log(above_zero(labels.class_shares(n_classes)))
        return scores - scores.mean() if centred else scores

    objective = classification_objective(Logistic(), n_classes)
    loss = Loss(objective, {}, n_classes, start, counts_every_row=n_classes == 2)
    return loss.adjusted(hessian_factor=hessian_factor)


log_odds = pointwise_objective("cross_entropy").base_scores


def favour_positives(factor: float) -> Callable[[np.ndarray], np.ndarray] | None:
    return None if factor == 1 else lambda y: np.where(y == 1, factor, 1.0)
