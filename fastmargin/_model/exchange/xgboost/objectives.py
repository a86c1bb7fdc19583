"""Between our links and base scores, and XGBoost's objectives."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastmargin._model.exchange.common import refusal
from fastmargin._model.exchange.xgboost.parsing import count
from fastmargin._model.link import EXP, GAPS, IDENTITY, MARGIN, SHARES, SIGMOIDS, SORTED, STEP, Link
from fastmargin._model.model import Model
from fastmargin._model.storage.checks import require
from fastmargin.losses import Hinge, Logistic

# The keys of `Model.parameters`: what training takes, and what else a file said.
PARAMETERS, FILE = "xgboost", "xgboost file"

_WEIGHTED = {"reg_loss_param": {"scale_pos_weight": "1"}}
_SOFTMAX = {"softmax_multiclass_param": {"num_class": "0"}}
ALL_PAIRS = 2**32 - 1  # as lambdarank_num_pair_per_sample, it means that none was given
_LAMBDARANK = {
    "lambdarank_param": {
        "lambdarank_bias_norm": "1",
        "lambdarank_normalization": "1",
        "lambdarank_num_pair_per_sample": str(ALL_PAIRS),
        "lambdarank_pair_method": "topk",
        "lambdarank_score_normalization": "1",
        "lambdarank_unbiased": "0",
        "ndcg_exp_gain": "1",
    }
}
_RANKERS = {"rank_ndcg": "rank:ndcg", "rank_map": "rank:map", "rank_pairs": "rank:pairwise"}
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
    "reg:expectileerror": (
        Link(IDENTITY, "expectile"),
        {"expectile_loss_param": {"expectile_alpha": "[0.5]"}},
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
    **{name: (Link(IDENTITY, loss), _LAMBDARANK) for loss, name in _RANKERS.items()},
}
# With several outputs, these have another link.
_SEVERAL = {
    "binary:logistic": Link(SIGMOIDS, Logistic()),
    "binary:hinge": Link(STEP, "hinge"),
    "reg:expectileerror": Link(GAPS, "expectile"),
}
# The objectives' parameters that a file passes on to further training, by their type.
_NAMES = ("aft_loss_distribution", "lambdarank_pair_method")
_NUMBERS = (
    *("quantile_alpha", "expectile_alpha", "tweedie_variance_power", "huber_slope"),
    *("scale_pos_weight", "aft_loss_distribution_scale", "lambdarank_bias_norm"),
)
_COUNTS = [name for name in _LAMBDARANK["lambdarank_param"] if name not in (*_NAMES, *_NUMBERS)]
FOR_TRAINING = (*_NAMES, *_NUMBERS, *_COUNTS)
PROPENSITIES = ("ti+", "tj-")  # of a click, and of none, at each position
_RAW_SCORES_HINT = "Pass raw_score=True to export the raw scores, or use to_onnx"


def saved_name(objective: str) -> str:
    return "reg:squarederror" if objective == "reg:linear" else objective


def link_of(objective: str, n_outputs: int) -> Link:
    require(objective in _OBJECTIVES, f"the objective {objective[:40]} is not supported")
    if n_outputs > 1 and objective in _SEVERAL:
        return _SEVERAL[objective]
    require(
        n_outputs > 1 or not objective.startswith("multi:"),
        f"the objective {objective} with {n_outputs} outputs is not supported",
    )
    return _OBJECTIVES[objective][0]


def objective_for(model: Model) -> tuple[str, float]:
    """The objective that predicts what the model does, and a factor for the scores."""
    link, n_outputs = model.link, model.n_outputs
    recorded = str(model.parameters.get(FILE, {}).get("objective"))
    if recorded in _OBJECTIVES and link_of(recorded, n_outputs) == link:
        return recorded, 1.0
    if link.kind == IDENTITY and str(link.loss).startswith("rank"):
        return _RANKERS.get(link.loss, recorded if recorded[:5] == "rank:" else "rank:ndcg"), 1.0
    if link.kind in (IDENTITY, SHARES):
        return "reg:squarederror", 1.0
    if link.kind == EXP:
        alike = (name for name, (each, _) in _OBJECTIVES.items() if each == link)
        return next(alike, "count:poisson"), 1.0
    if link.kind in (STEP, GAPS):
        return "binary:hinge" if link.kind == STEP else "reg:expectileerror", 1.0
    if link.kind == SORTED:
        reason = "XGBoost cannot sort several quantiles or expectiles to keep them from crossing"
        raise refusal("XGBoost", f"{reason}. {_RAW_SCORES_HINT}")
    if isinstance(link.loss, Hinge) and n_outputs == 1:
        return "binary:hinge", 1.0
    if link.kind not in (MARGIN, SIGMOIDS):
        raise refusal("XGBoost", f"XGBoost has no {link.kind} link. {_RAW_SCORES_HINT}")
    is_softmax, rate = link.kind == MARGIN and n_outputs > 1, link.sigmoid_rate
    if rate is None or (is_softmax and not isinstance(link.loss, Logistic)):
        reason = f"XGBoost has no link like that of the {link.loss.name} loss"
        raise refusal("XGBoost", f"{reason}. {_RAW_SCORES_HINT}")
    each_alone = "reg:logistic" if model.classes is None else "binary:logistic"
    return ("multi:softprob" if is_softmax else each_alone), rate


def objective_block(objective: str, settings: Mapping[str, Any], n_outputs: int) -> dict[str, Any]:
    """`settings` are by XGBoost's names, and may hold others."""
    block: dict[str, Any] = {"name": objective} | parameter_groups(objective, settings)
    if objective.startswith("multi:"):
        block["softmax_multiclass_param"] = {"num_class": str(n_outputs)}
    if objective.startswith("rank:"):
        block["lambda_rank_param"] = {}  # its name before 2.0
        if block["lambdarank_param"]["lambdarank_unbiased"] == "1":
            block |= {name: np.array(settings.get(name, ()), np.float32) for name in PROPENSITIES}
    return block


def parameter_groups(objective: str, settings: Mapping[str, Any]) -> dict[str, dict[str, str]]:
    given = {name: each for name, each in settings.items() if each is not None}
    return {
        group: {name: as_text(given.get(name, each)) for name, each in defaults.items()}
        for group, defaults in _OBJECTIVES[objective][1].items()
    }


def settings_in(block: dict[str, Any]) -> dict[str, str]:
    groups = [group for group in block.values() if type(group) is dict]
    return {name: each for group in groups for name, each in group.items() if type(each) is str}


def for_training(settings: dict[str, str]) -> dict[str, Any]:
    """Those that go on when the model is trained further."""
    kept: dict[str, Any] = {name: settings[name] for name in _NAMES if name in settings}
    for name in filter(settings.__contains__, _NUMBERS):
        values = floats_in(name, settings[name]).tolist()
        kept[name] = values if len(values) > 1 else values[0]
    kept |= {name: count(settings, name) for name in _COUNTS if name in settings}
    if kept.get("lambdarank_num_pair_per_sample") == ALL_PAIRS:
        del kept["lambdarank_num_pair_per_sample"]
    return kept


def as_text(value: Any) -> str:
    """A parameter as XGBoost writes it."""
    if isinstance(value, str) and value.lower() in ("true", "false"):
        value = value.lower() == "true"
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


def is_logarithmic(objective: str) -> bool:
    return _OBJECTIVES[objective][0].kind == EXP
