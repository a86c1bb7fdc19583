"""Between our base scores, which are margins, and XGBoost's `base_score`."""

from dataclasses import replace

import numpy as np

from fastmargin._kernels.objectives.loss_functions import exp, log
from fastmargin._model.exchange.common import refusal
from fastmargin._model.exchange.xgboost.objectives import floats_in, is_logarithmic
from fastmargin._model.exchange.xgboost.parsing import field
from fastmargin._model.link import LEAST_GAP, gap_scores, softplus
from fastmargin._model.model import Model
from fastmargin._model.storage.checks import require
from fastmargin._model.trees import Trees

_LEAST_SHARE = np.float32(1e-6)


def read_base_scores(shape: dict, objective: str, n_outputs: int, n_trees: int) -> np.ndarray:
    """Before 3.1 there was one for all outputs."""
    given = floats_in("base_score", field(shape, "base_score", str))
    require(len(given) in (1, n_outputs), "base_score does not have a value for each output")
    require((np.abs(given) < 3.4028235677e38).all(), "base_score is not a finite float32")
    if awaits_estimate(shape, n_trees):
        return given + np.zeros(n_outputs)  # until it is estimated, it serves as a margin
    return margins_of(objective, given.astype(np.float32)) + np.zeros(n_outputs)


def awaits_estimate(shape: dict, n_trees: int) -> bool:
    """Whether the first round is yet to choose the base score."""
    return not n_trees and shape.get("boost_from_average") == "1" and "[" in shape["base_score"]


def with_base_score(model: Model, objective: str, single: bool) -> tuple[Trees, np.ndarray]:
    """What `base_score` cannot say of the base goes into the first tree of each output."""
    trees, margins = model.ensemble.trees, model.ensemble.base_scores
    said = np.zeros_like(margins) if single and np.ptp(margins) else margins
    base_score = base_score_near(objective, said)
    rest = margins - margins_of(objective, base_score)
    if np.allclose(margins - rest, margins, rtol=2e-7, atol=_slack_of(objective)):
        return trees, base_score
    value, width = trees.value.copy(), trees.value.shape[1]
    for output, tree in zip(*np.unique(trees.outputs, return_index=True), strict=True):
        value[trees.starts[tree] : trees.starts[tree + 1]] += rest[output : output + width]
        rest[output : output + width] = 0
    if rest.any():
        raise refusal("XGBoost", "it has no tree to hold what base_score cannot")
    return replace(trees, value=value), base_score


def margins_of(objective: str, base_score: np.ndarray) -> np.ndarray:
    """`base_score` is float32, and in the units of a prediction but for many classes."""
    if objective.endswith(":logistic"):
        require(((base_score >= 0) & (base_score <= 1)).all(), "base_score is not a probability")
        share = base_score.clip(_LEAST_SHARE, np.float32(1) - _LEAST_SHARE)
        return -log((np.float32(1) / share - np.float32(1)).astype(np.float64))
    if is_logarithmic(objective):
        require((base_score > 0).all(), "base_score is not positive")
        return log(base_score.astype(np.float64))
    if objective == "reg:expectileerror":
        return gap_scores(base_score.astype(np.float64))
    return base_score.astype(np.float64)


def base_score_near(objective: str, margins: np.ndarray) -> np.ndarray:
    if objective.endswith(":logistic"):
        return (1 / (1 + exp(-margins.clip(-13.8, 13.8)))).astype(np.float32)
    if objective == "reg:expectileerror":
        margins = np.r_[margins[0], LEAST_GAP + softplus(margins[1:])].cumsum()
    is_logarithm = is_logarithmic(objective)
    base_score = exp(margins.clip(-87, 87)) if is_logarithm else margins.clip(-3e38, 3e38)
    return base_score.astype(np.float32)


def _slack_of(objective: str) -> float:
    """The error of a margin near zero that has been through `base_score`."""
    is_curved = objective.endswith(":logistic") or is_logarithmic(objective)
    return 1e-6 if is_curved else 0.0
