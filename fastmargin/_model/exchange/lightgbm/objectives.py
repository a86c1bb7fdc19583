"""Between a link and the `objective` line of a LightGBM text model."""

from fastmargin._model.exchange.common import refusal
from fastmargin._model.exchange.lightgbm.conventions import HEADER, PARAMETERS
from fastmargin._model.link import (
    EXP,
    IDENTITY,
    MARGIN,
    SHARES,
    SIGMOIDS,
    SIGNED_SQUARE,
    SOFTPLUS,
    SORTED,
    Link,
)
from fastmargin._model.model import Model
from fastmargin._model.storage.checks import require
from fastmargin.losses import Logistic

RANKING = {"lambdarank": "rank_ndcg", "rank_xendcg": "rank_xe_ndcg"}  # with the names of our links

_RAW_SCORES_HINT = "Pass raw_score=True to export the raw scores, or use to_onnx"
_REGRESSION_LOSSES = {
    "regression": "squared_error",
    "regression_l1": "absolute_error",
    **{name: name for name in ("huber", "fair", "quantile", "mape", "custom")},
    **RANKING,
}
_LOG_LINKS = ("poisson", "gamma", "tweedie")
_ALIASES = {
    "regression": "regression_l2 l2 mse mean_squared_error l2_root rmse root_mean_squared_error",
    "regression_l1": "l1 mae mean_absolute_error",
    "mape": "mean_absolute_percentage_error",
    "multiclass": "softmax",
    "multiclassova": "multiclass_ova ova ovr",
    "cross_entropy": "xentropy",
    "cross_entropy_lambda": "xentlambda",
    "rank_xendcg": "xendcg xe_ndcg xe_ndcg_mart xendcg_mart",
    "custom": "none null na",
}
_SAVED_NAMES = {alias: name for name, aliases in _ALIASES.items() for alias in aliases.split()}


def saved_name(objective: str) -> str:
    """The one of an objective's names that LightGBM writes today."""
    name = objective.strip().lower()
    return _SAVED_NAMES.get(name, name)


def read_objective(header: dict[str, str], n_outputs: int) -> tuple[str, Link]:
    name, *words = header.get("objective", "").split() or ["custom"]
    name, options = saved_name(name), dict(word.partition(":")[::2] for word in words)
    unknown = options.keys() - {"num_class", "sigmoid", "sqrt"}
    require(not unknown, f"the objective's option {min(unknown, default='')[:40]} is not supported")
    many = name in ("multiclass", "multiclassova")
    require(
        name == "custom" or many == (n_outputs > 1),
        f"the objective {name[:40]} cannot have num_class={n_outputs}",
    )
    if name in ("binary", "multiclassova"):
        factor = float(options.get("sigmoid", header.get("sigmoid", "nan")))  # a line, in 2.0
        require(1e-200 < factor < 1e200, "the objective has no positive sigmoid factor")
        return name, Link(SIGMOIDS if many else MARGIN, Logistic(1 / factor))
    if name in ("multiclass", "cross_entropy"):
        return name, Link(MARGIN, Logistic())
    if name in _LOG_LINKS:
        return name, Link(EXP, name)
    if name == "cross_entropy_lambda":
        return name, Link(SOFTPLUS, name)
    require(name in _REGRESSION_LOSSES, f"the objective {name[:40]} is not supported")
    is_root = "sqrt" in options and name in (
        "regression",
        "regression_l1",
        "fair",
        "quantile",
        "mape",
    )
    return name, Link(SIGNED_SQUARE if is_root else IDENTITY, _REGRESSION_LOSSES[name])


def objective_line(model: Model) -> tuple[str, float]:
    """The objective with its options, and a factor for the leaves.

    Some readers ignore `sigmoid:`, so only a model in LightGBM's own terms keeps it.
    """
    n_outputs, link, recorded = model.n_outputs, model.link, model.parameters
    name = str({**recorded.get(PARAMETERS, {}), **recorded.get(HEADER, {})}.get("objective"))
    if link.kind in (IDENTITY, SHARES):
        single = name if name in _REGRESSION_LOSSES else _usual_name(link)
        return (single if n_outputs == 1 else "custom"), 1.0
    if link.kind == SIGNED_SQUARE and n_outputs == 1:
        return f"{name if name in _REGRESSION_LOSSES else 'regression'} sqrt", 1.0
    if link.kind == SOFTPLUS and n_outputs == 1:
        return "cross_entropy_lambda", 1.0
    if link.kind == EXP and n_outputs == 1:
        return (link.loss if link.loss in _LOG_LINKS else "poisson"), 1.0
    if link.kind == SORTED:
        reason = "LightGBM cannot sort several quantiles to keep them from crossing"
        raise refusal("LightGBM", f"{reason}. {_RAW_SCORES_HINT}")
    if link.kind not in (MARGIN, SIGMOIDS):
        reason = f"LightGBM has no {link.kind!r} link for {n_outputs} scores"
        raise refusal("LightGBM", f"{reason}. {_RAW_SCORES_HINT}")
    rate = link.sigmoid_rate
    if rate is None or (n_outputs > 1 and not isinstance(link.loss, Logistic)):
        reason = f"LightGBM has no link like that of the {link.loss.name} loss"
        raise refusal("LightGBM", f"{reason}. {_RAW_SCORES_HINT}")
    sigmoid, factor = (rate, 1.0) if PARAMETERS in recorded else (1.0, rate)
    if link.kind == SIGMOIDS and n_outputs > 1:
        return f"multiclassova num_class:{n_outputs} sigmoid:{sigmoid:.15g}", factor
    if n_outputs > 1:
        return f"multiclass num_class:{n_outputs}", rate
    return (name, rate) if name == "cross_entropy" else (f"binary sigmoid:{sigmoid:.15g}", factor)


def _usual_name(link: Link) -> str:
    if not str(link.loss).startswith("rank_"):
        return "regression"
    return "rank_xendcg" if link.loss == RANKING["rank_xendcg"] else "lambdarank"
