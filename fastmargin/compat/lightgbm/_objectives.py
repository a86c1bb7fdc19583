"""LightGBM's objectives, by their names."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from fastmargin._kernels.objectives.loss_functions import exp
from fastmargin._model.link import IDENTITY, Link
from fastmargin._objectives.targets import WeightedTargets
from fastmargin._parameters import NON_NEGATIVE, POSITIVE, Real, check_value
from fastmargin._training.rounds.unsplit import UnsplitTrees
from fastmargin.compat._shared import recipe
from fastmargin.compat._shared.options import refuse
from fastmargin.compat._shared.recipe import Data, Loss, log_link, regression, smooth
from fastmargin.compat.lightgbm._metrics import metric_names, objective_name
from fastmargin.compat.lightgbm._parameters import Settings

_MEDIANS = replace(recipe.PLAIN, tie_side=0, weighted_quantile="ramped")
_MEDIAN_LINK = Link(IDENTITY, "absolute_error")
_LEAST_SHARE = 1e-15

# Each objective goes by the name of its own metric.
OBJECTIVES: dict[str, Callable[[Settings], Loss]] = {
    "l2": lambda s: regression(),
    "l1": lambda s: regression("absolute_error", conventions=_MEDIANS),
    "mape": lambda s: replace(
        regression("relative_error", conventions=_MEDIANS).adjusted(link=_MEDIAN_LINK),
        parameters={"loss": "absolute_error"},
    ),
    "huber": lambda s: replace(
        smooth("huber", s["alpha"]), parameters={"loss": "huber", "huber_delta": s["alpha"]}
    ),
    "fair": lambda s: smooth("fair", s["fair_c"]),
    "quantile": lambda s: _quantile(s["alpha"]),
    "poisson": lambda s: log_link("poisson", NON_NEGATIVE).adjusted(
        hessian_factor=float(exp(s["poisson_max_delta_step"]))
    ),
    # It is the gamma metrics that refuse a zero, and LightGBM always sets its metrics up.
    "gamma": lambda s: log_link(
        "gamma", POSITIVE if {"gamma", "gamma_deviance"} & {*metric_names(s)} else NON_NEGATIVE
    ),
    "tweedie": lambda s: log_link(
        "tweedie", NON_NEGATIVE, tweedie_power=s["tweedie_variance_power"]
    ),
    "binary_logloss": lambda s: recipe.binary(
        start=recipe.log_odds, row_factors=_balance(s), as_codes=lambda y: (y > 0) * 1
    ),
    "multi_logloss": lambda s: _softmax(s["num_class"]),
    "cross_entropy": lambda s: smooth("cross_entropy"),
}


def make_loss(settings: Settings, data: Data) -> Loss:
    name = objective_name(settings)
    if name == "custom":
        loss = _custom_loss(settings["objective"], settings["num_class"])
    elif name not in OBJECTIVES:
        refuse(f"objective={settings['objective']!r}")
    elif (name == "multi_logloss") != (settings["num_class"] > 1):
        raise ValueError(
            "Number of classes must be 1 for non-multiclass training: leave num_class out."
            if settings["num_class"] > 1
            else "Number of classes should be specified and greater than 1 for multiclass "
            "training: set num_class."
        )
    else:
        loss = OBJECTIVES[name](settings)
    start = loss.start or loss.objective.base_scores
    starts_late = data.offset is None and not settings["boost_from_average"]

    def unsplit(labels: WeightedTargets) -> UnsplitTrees:
        # A first tree without a split takes the average that the model did not start from.
        first = start(labels) + np.zeros(settings["num_class"]) if starts_late else None
        return UnsplitTrees(math.inf, False, first, True, _idle_outputs(name, loss, labels))

    from_zero = data.offset is not None or starts_late
    return replace(loss, start=(lambda _: 0.0) if from_zero else start, unsplit=unsplit)


def _idle_outputs(name: str, loss: Loss, labels: WeightedTargets) -> tuple[int, ...]:
    """A class that has none of the rows, or all of them, is not trained."""
    if name == "binary_logloss":
        return (0,) if labels.bounds[0] == labels.bounds[1] else ()
    shares = labels.class_shares(loss.n_classes) if name == "multi_logloss" else ()
    return tuple(k for k, share in enumerate(shares) if not _LEAST_SHARE < share < 1 - _LEAST_SHARE)


def _quantile(alpha: float) -> Loss:
    check_value("alpha", alpha, [Real(0, 1, "()")])
    loss = regression("quantile", conventions=replace(_MEDIANS, tie_side=1), quantile=alpha)
    loss = loss.adjusted(parameters=np.array([np.float32(alpha)], np.float64))
    return recipe.starting_on_a_label(loss)


def _softmax(n_classes: int) -> Loss:
    factor = n_classes / (n_classes - 1)
    loss = recipe.softmax(
        n_classes, factor, lambda shares: shares.clip(_LEAST_SHARE), centred=False
    )
    return replace(loss, as_codes=np.trunc)


def _balance(settings: Settings) -> Callable[[np.ndarray], np.ndarray] | None:
    if not settings["is_unbalance"]:
        return recipe.favour_positives(settings["scale_pos_weight"])
    if settings["scale_pos_weight"] != 1:
        raise ValueError("Set is_unbalance or scale_pos_weight, not both.")

    def raise_the_rarer(codes: np.ndarray) -> np.ndarray:
        counts = np.bincount(codes)
        return counts.max() / counts[codes]

    return raise_the_rarer


def _custom_loss(function: Any, n_outputs: int) -> Loss:
    def derivatives(data: Data, scores: np.ndarray) -> Any:
        pair = function(scores, data.handle)
        for part in pair if isinstance(pair, tuple | list) else ():
            if np.size(part) != scores.size and np.ndim(part):
                raise ValueError(
                    f"The custom objective's gradient and Hessian need the shape {scores.shape}: "
                    f"the rows times the number of models per one iteration ({n_outputs}). One has "
                    f"the shape {np.shape(part)}."
                )
        if n_outputs == 1:
            return pair
        # The older convention is one vector, a class after another.
        return [np.reshape(part, scores.shape, order="F") for part in pair]

    n_classes = n_outputs if n_outputs > 1 else 0
    scores_alone = regression(n_targets=n_outputs).objective
    return Loss(scores_alone, {}, n_classes, start=lambda _: 0.0, derivatives=derivatives)
