"""What a search tries when the user lists nothing, and the checks on what the user does list."""

import math
from collections.abc import Mapping
from typing import Any

from sklearn.model_selection import ParameterGrid

from fastmargin._estimators.boosting.booster import BaseBooster

Params = dict[str, Any]

_FEW_ROWS = 2000
# These decide what the data or the yardstick is, or belong to the search itself.
_FIXED = (
    "categorical_features",
    "class_weight",
    "cost_matrix",
    "expectile",
    "gains",
    "metric",
    "n_jobs",
    "quantile",
    "top_k",
    "validation_fraction",
    "verbose",
    "warm_start",
)


def listed_candidates(param_grid: Any, base: BaseBooster) -> list[Params]:
    grids = [param_grid] if isinstance(param_grid, Mapping) else param_grid
    candidates = list(ParameterGrid(grids))
    if not candidates:
        raise ValueError("param_grid lists no candidates.")
    known = base.get_params(deep=False)
    for name in sorted({name for grid in grids for name in grid}, key=str):
        if name not in known:
            raise ValueError(f"param_grid names {name!r}, which {type(base).__name__} lacks.")
        if name in _FIXED:
            raise ValueError(f"param_grid cannot vary {name}: set it on estimator instead.")
    return candidates


def thorough_settings(base: BaseBooster, n_rows: int) -> Params:
    """Short steps on part of the features, for as long as they help.

    With few rows the error is mostly variance, which shorter steps on part of the rows reduce.
    """
    settings: Params = {"learning_rate": 0.1, "max_features": 0.4}
    if n_rows < _FEW_ROWS:
        settings |= {"learning_rate": 0.05, "subsample": 0.6}
        settings["min_samples_leaf"] = min(10, max(1, n_rows // 30))
    if base.boosting == "forest":
        del settings["learning_rate"]
    if base.early_stopping in ("auto", True):
        settings |= {"n_estimators": 3000, "n_iter_no_change": 50 if n_rows < _FEW_ROWS else 30}
    return {name: value for name, value in settings.items() if _is_unset(base, name)}


def tree_sizes(base: BaseBooster, n_rows: int) -> list[Params]:
    """A small tree for nearly additive data, and a large one that grows with the rows."""
    if not _is_unset(base, "max_leaf_nodes"):
        return [{}]
    large = min(255, max(32, math.isqrt(n_rows) // 3))
    return [{"max_leaf_nodes": size} for size in (max(6, large // 8), large)]


def other_margins(base: BaseBooster) -> list[Params]:
    """Other widths and losses. Under Newton steps, a width acts through the L2 penalty."""
    if not (_is_unset(base, "loss") and _is_unset(base, "margin_width")):
        return []
    others: list[Params] = [{"loss": "boosting", "margin_width": 1.0}]
    if base.step == "gradient" or base.l2_regularization:
        others += [{"loss": "logistic", "margin_width": width} for width in (0.125, 8.0)]
    return others


def _is_unset(base: BaseBooster, name: str) -> bool:
    default = (type(base).__init__.__kwdefaults__ or {}).get(name)
    value = getattr(base, name)
    return type(value) is type(default) and value == default
