"""Between our links and base scores, and XGBoost's objectives."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastmargin._kernels.objectives.loss_functions import exp, log
from fastmargin._model.exchange.common import refusal
from fastmargin._model.link import EXP, IDENTITY, MARGIN, SHARES, SIGMOIDS, SORTED, Link
from fastmargin._model.model import Model
from fastmargin._model.storage.checks import require
from fastmargin.losses import Hinge, Logistic

# The keys of `Model.parameters`: what training takes, and what else a file said.
PARAMETERS, FILE = "xgboost", "xgboost file"

_WEIGHTED = {"reg_loss_param": {"scale_pos_weight": "1"}}
_SOFTMAX = {"softmax_multiclass_param": {"num_class": "0"}}
_RANKING: tuple[Link, dict] = Link(IDENTITY, "ranking"), {}
_AFT = {"aft_loss_param": {"aft_loss_distribution": "normal", "aft_loss_distribution_scale": "1"}}
# Each objective's link, and the parameters that its files hold, with their defaults.
_OBJECTIVES: dict[str, tuple[Link, Mapping[str, Mapping[str, str]]]] = {
    "reg:squarederror": (Link(IDENTITY, "squared_error"), _WEIGHTED),
    "reg:squaredlogerror": (Link(IDENTITY, "squared_log"), _WEIGHTED),
    "reg:absoluteerror": (Link(IDENTITY, "absolute_error"), {}),
    "reg:pseudohubererror": (
        Link(IDENTITY, "pseudo_huber"),
        {"pseudo_huber_param": {"huber_slope": "1"}},
    ),
    "reg:quantileerror": (
        Link(IDENTITY, "quantile"),
        {"quantile_loss_param": {"quantile_alpha": "[0.5]"}},
    ),
    "reg:gamma": (Link(EXP, "gamma"), _WEIGHTED),
    "reg:tweedie": (
        Link(EXP, "tweedie"),
        {"tweedie_regression_param": {"tweedie_variance_power": "1.5"}},
    ),
    "count:poisson": (
        Link(EXP, "poisson"),
        {"poisson_regression_param": {"max_delta_step": "0.699999988"}},
    ),
    "survival:cox": (Link(EXP, "cox"), {}),
    "survival:aft": (Link(EXP, "aft"), _AFT),
    "reg:logistic": (Link(SIGMOIDS, Logistic()), _WEIGHTED),
    "binary:logistic": (Link(MARGIN, Logistic()), _WEIGHTED),
    "binary:logitraw": (Link(), _WEIGHTED),
    "binary:hinge": (Link(MARGIN, Hinge()), {}),
    "multi:softprob": (Link(MARGIN, Logistic()), _SOFTMAX),
    "multi:softmax": (Link(MARGIN, Logistic()), _SOFTMAX),
    **dict.fromkeys(("rank:ndcg", "rank:map", "rank:pairwise"), _RANKING),
}
_FOR_TRAINING = ("quantile_alpha", "tweedie_variance_power", "huber_slope", "scale_pos_weight")
_RAW_SCORES_HINT = "Pass raw_score=True to export the raw scores, or use to_onnx"
_LEAST_SHARE = np.float32(1e-6)


def saved_name(objective: str) -> str:
    return "reg:squarederror" if objective == "reg:linear" else objective


def link_of(objective: str, n_outputs: int) -> Link:
    require(objective in _OBJECTIVES, f"the objective {objective[:40]} is not supported")
    if objective == "binary:logistic" and n_outputs > 1:
        return Link(SIGMOIDS, Logistic())
    require(
        n_outputs > 1
        if objective.startswith("multi:")
        else n_outputs == 1 or "hinge" not in objective,
        f"the objective {objective} with {n_outputs} outputs is not supported",
    )
    return _OBJECTIVES[objective][0]


def objective_for(model: Model) -> tuple[str, float]:
    """The objective that predicts what the model does, and a factor for the scores."""
    link, n_outputs = model.link, model.n_outputs
    recorded = str(model.parameters.get(FILE, {}).get("objective"))
    if recorded in _OBJECTIVES and link_of(recorded, n_outputs) == link:
        return recorded, 1.0
    if link.kind in (IDENTITY, SHARES):
        return "reg:squarederror", 1.0
    if link.kind == EXP:
        return {"gamma": "reg:gamma", "tweedie": "reg:tweedie"}.get(link.loss, "count:poisson"), 1.0
    if link.kind == SORTED:
        reason = "XGBoost cannot sort several quantiles to keep them from crossing"
        raise refusal("XGBoost", f"{reason}. {_RAW_SCORES_HINT}")
    if isinstance(link.loss, Hinge) and n_outputs == 1:
        return "binary:hinge", 1.0
    is_softmax, rate = link.kind == MARGIN and n_outputs > 1, link.sigmoid_rate
    if rate is None or (is_softmax and not isinstance(link.loss, Logistic)):
        reason = f"XGBoost has no link like that of the {link.loss.name} loss"
        raise refusal("XGBoost", f"{reason}. {_RAW_SCORES_HINT}")
    each_alone = "reg:logistic" if model.classes is None else "binary:logistic"
    return ("multi:softprob" if is_softmax else each_alone), rate


def objective_block(objective: str, settings: Mapping[str, Any], n_outputs: int) -> dict[str, Any]:
    """`settings` are by XGBoost's names, and may hold others."""
    block: dict[str, Any] = {"name": objective}
    given = {name: each for name, each in settings.items() if each is not None}
    for group, defaults in _OBJECTIVES[objective][1].items():
        block[group] = {name: as_text(given.get(name, each)) for name, each in defaults.items()}
    if objective.startswith("multi:"):
        block["softmax_multiclass_param"] = {"num_class": str(n_outputs)}
    if objective.startswith("rank:"):
        block["lambdarank_param"] = {k: as_text(v) for k, v in given.items() if "lambdarank" in k}
        block["lambda_rank_param"] = {}  # its name before 2.0
    return block


def settings_in(block: dict[str, Any]) -> dict[str, str]:
    groups = [group for group in block.values() if type(group) is dict]
    return {name: each for group in groups for name, each in group.items() if type(each) is str}


def for_training(settings: dict[str, str]) -> dict[str, Any]:
    """Those that go on when the model is trained further."""
    values = {name: floats_in(name, settings[name]) for name in _FOR_TRAINING if name in settings}
    return {name: each.tolist() if len(each) > 1 else each.item() for name, each in values.items()}


def as_text(value: Any) -> str:
    """A parameter as XGBoost writes it."""
    if isinstance(value, bool | np.bool_):
        return str(int(value))
    if isinstance(value, float | np.floating):
        return f"{value:.9g}"
    if isinstance(value, list | tuple | np.ndarray):
        return f"[{','.join(map(as_text, value))}]"
    return str(value)


def floats_in(name: str, text: str) -> np.ndarray:
    """From one number, or several in either kind of brackets."""
    try:
        values = np.array(json.loads(f"[{text.strip().strip('[]()').rstrip(',')}]"), np.float64)
    except (ValueError, TypeError, OverflowError, RecursionError):
        values = np.zeros(0)
    require(values.ndim == 1 and len(values), f"{name} is not one or more numbers")
    return values


def margins_of(objective: str, base_score: np.ndarray) -> np.ndarray:
    """`base_score` is float32, and in the units of a prediction but for many classes."""
    if objective.endswith(":logistic"):
        require(((base_score >= 0) & (base_score <= 1)).all(), "base_score is not a probability")
        share = base_score.clip(_LEAST_SHARE, np.float32(1) - _LEAST_SHARE)
        return -log((np.float32(1) / share - np.float32(1)).astype(np.float64))
    if _OBJECTIVES[objective][0].kind == EXP:
        require((base_score > 0).all(), "base_score is not positive")
        return log(base_score.astype(np.float64))
    return base_score.astype(np.float64)


def base_score_near(objective: str, margins: np.ndarray) -> np.ndarray:
    if objective.endswith(":logistic"):
        return (1 / (1 + exp(-margins.clip(-13.8, 13.8)))).astype(np.float32)
    is_logarithm = _OBJECTIVES[objective][0].kind == EXP
    base_score = exp(margins.clip(-87, 87)) if is_logarithm else margins.clip(-3e38, 3e38)
    return base_score.astype(np.float32)


def slack_of(objective: str) -> float:
    """The error of a margin near zero that has been through `base_score`."""
    is_curved = objective.endswith(":logistic") or _OBJECTIVES[objective][0].kind == EXP
    return 1e-6 if is_curved else 0.0
