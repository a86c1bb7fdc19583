"""LightGBM's objectives, by their names."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from fastmargin._kernels.objectives.loss_functions import exp
from fastmargin._model.link import IDENTITY, Link
from fastmargin._objectives.classification import classification_objective
from fastmargin._objectives.composite import on_square_roots, one_against_all
from fastmargin._objectives.intensity import Intensity
from fastmargin._objectives.ranking.objectives import LambdaRank, XeNdcg
from fastmargin._objectives.ranking.position_bias import AdditiveBias
from fastmargin._objectives.targets import WeightedTargets
from fastmargin._parameters import NON_NEGATIVE, POSITIVE, Real, check_value
from fastmargin._training.rounds.unsplit import UnsplitTrees
from fastmargin.compat._shared import recipe
from fastmargin.compat._shared.options import finite, refuse, unsigned_seed
from fastmargin.compat._shared.recipe import Data, Loss, log_link, regression, smooth
from fastmargin.compat.lightgbm._config.conflicts import TAKE_ROOTS
from fastmargin.compat.lightgbm._config.seeds import own_seed
from fastmargin.compat.lightgbm._metrics import (
    is_ranking,
    label_gains,
    metric_names,
    objective_name,
)
from fastmargin.compat.lightgbm._parameters import Settings
from fastmargin.losses import Logistic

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
    "binary_logloss": lambda s: _binary(s),
    "multi_logloss": lambda s: _softmax(s["num_class"]),
    "multiclassova": lambda s: _one_against_all(s),
    "cross_entropy": lambda s: smooth("cross_entropy"),
    "cross_entropy_lambda": lambda s: Loss(
        Intensity(), counts_every_row=True, allowed_labels=Real(0, 1, "[]")
    ),
    "lambdarank": lambda s: Loss(_lambdarank(s)),
    "rank_xendcg": lambda s: Loss(
        XeNdcg(seed=unsigned_seed(int(s["seed"]) + (own_seed(s, "objective_seed") << 32)))
    ),
}


def make_loss(settings: Settings, data: Data) -> Loss:
    name = objective_name(settings)
    if name == "custom":
        loss = _custom_loss(settings["objective"], settings["num_class"])
    elif name not in OBJECTIVES:
        refuse(f"objective={settings['objective']!r}")
    elif is_ranking(settings) and data.groups is None:
        raise ValueError("Ranking tasks require query information: give the Dataset a group.")
    elif (name in ("multi_logloss", "multiclassova")) != (settings["num_class"] > 1):
        raise ValueError(
            "Number of classes must be 1 for non-multiclass training: leave num_class out."
            if settings["num_class"] > 1
            else "Number of classes should be specified and greater than 1 for multiclass "
            "training: set num_class."
        )
    else:
        loss = OBJECTIVES[name](settings)
    if settings["reg_sqrt"] and name in TAKE_ROOTS:
        loss = _on_square_roots(loss)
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
    if name == "multiclassova":
        counts = np.bincount(labels.codes, minlength=loss.n_classes)
        return tuple(np.flatnonzero(counts % labels.n_rows == 0).tolist())
    shares = labels.class_shares(loss.n_classes) if name == "multi_logloss" else ()
    return tuple(k for k, share in enumerate(shares) if not _LEAST_SHARE < share < 1 - _LEAST_SHARE)


def _quantile(alpha: float) -> Loss:
    check_value("alpha", alpha, [Real(0, 1, "()")])
    loss = regression("quantile", conventions=replace(_MEDIANS, tie_side=1), quantile=alpha)
    loss = loss.adjusted(parameters=np.array([np.float32(alpha)], np.float64))
    return recipe.starting_on_a_label(loss)


def _on_square_roots(loss: Loss) -> Loss:
    objective, start = on_square_roots(loss.objective), loss.start or loss.objective.base_scores
    return replace(
        loss, objective=objective, start=lambda labels: start(objective.problems(labels)[0])
    )


def _binary(s: Settings) -> Loss:
    return Loss(
        classification_objective(Logistic(1 / s["sigmoid"]), 1),
        n_classes=2,
        start=lambda labels: recipe.log_odds(labels) / s["sigmoid"],
        row_factors=_binary_factors(s),
        as_codes=lambda y: (y > 0) * 1,
    )


def _one_against_all(s: Settings) -> Loss:
    def start(labels: WeightedTargets) -> np.ndarray:
        return np.concatenate([*map(recipe.log_odds, objective.problems(labels))]) / s["sigmoid"]

    n_classes = s["num_class"]
    objective = one_against_all(Logistic(1 / s["sigmoid"]), n_classes, True, _binary_factors(s))
    return Loss(objective, {}, n_classes, start)


def _softmax(n_classes: int) -> Loss:
    factor = n_classes / (n_classes - 1)
    loss = recipe.softmax(
        n_classes, factor, lambda shares: shares.clip(_LEAST_SHARE), centred=False
    )
    return replace(loss, as_codes=np.trunc)


def _lambdarank(s: Settings) -> LambdaRank:
    penalty = finite(s["lambdarank_position_bias_regularization"])
    return LambdaRank(
        gains=label_gains(s),
        truncation=s["lambdarank_truncation_level"],
        loss=Logistic(margin_width=1 / s["sigmoid"]),
        loss_scale=s["sigmoid"],
        by_score_gap=bool(s["lambdarank_norm"]),
        normalize=bool(s["lambdarank_norm"]),
        position_bias=AdditiveBias(rate=s["learning_rate"], l2=penalty),
    )


def _binary_factors(s: Settings) -> Callable[[np.ndarray], np.ndarray] | None:
    """LightGBM's loss is `sigmoid` times ours of the margin width 1 / `sigmoid`."""
    balance, sigmoid = _balance(s), float(s["sigmoid"])
    if sigmoid == 1:
        return balance
    return lambda codes: sigmoid * (np.ones(len(codes)) if balance is None else balance(codes))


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
