"""What a search tries when the user lists nothing, and the checks on what the user does list."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid

from fastmargin._data.schema import Schema
from fastmargin._estimators.boosting.booster import BaseBooster
from fastmargin._training.additive.start import FEWEST_LEVELS

Params = dict[str, Any]

USUAL_MARGIN: Params = {"loss": "logistic", "margin_width": 1.0}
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


@dataclass(frozen=True)
class Lineup:
    """The changes to the base booster that a search tries."""

    first: list[Params]
    margins: list[Params] = field(default_factory=list)  # for the winner of those
    draws: Iterable[Params] = ()  # for as long as a time budget lasts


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
    if base.early_stopping in ("auto", True):
        settings |= {"n_estimators": 3000, "n_iter_no_change": 50 if n_rows < _FEW_ROWS else 30}
    return _unset_of(base, settings)


def tree_sizes(base: BaseBooster, n_rows: int) -> list[Params]:
    """A small tree for nearly additive data, and a large one that grows with the rows."""
    if not _is_unset(base, "max_leaf_nodes"):
        return [{}]
    large = _large_size(n_rows)
    return [{"max_leaf_nodes": size} for size in (max(6, large // 8), large)]


def start_settings(base: BaseBooster, schema: Schema) -> Params:
    """The options of an additive start that these columns have a use for."""
    settings = {"linear_start": True}
    if schema.n_levels.max(initial=0) >= FEWEST_LEVELS:
        settings["target_statistics"] = True
    return _unset_of(base, settings)


def unlike_trees(base: BaseBooster, n_rows: int, start: Params) -> list[Params]:
    """Members whose errors differ, so that their mean is better than any of them.

    Large trees find interactions, random cuts smooth them, and small trees on a linear start suit
    data that is nearly additive. Large trees may need statistics to keep them off thin levels.
    """
    sizes, leaf = tree_sizes(base, n_rows), min(20, max(4, n_rows // 5000), max(1, n_rows // 30))
    greedy = {"min_samples_leaf": leaf, "max_features": 0.3}
    at_random = {"min_samples_leaf": leaf, "max_features": 0.7, "random_cuts": True}
    members = [
        sizes[-1] | _unset_of(base, greedy),
        sizes[0] | start,
        sizes[-1] | _unset_of(base, at_random),
    ]
    if "target_statistics" in start:
        members.append(members[0] | {"target_statistics": True})
    return [each for k, each in enumerate(members) if each not in members[:k]]


def random_draws(base: BaseBooster, n_rows: int, start: Params) -> Iterator[Params]:
    """Further members without end, which take shorter steps."""
    # RandomState's stream is frozen, so the draws are the same under every NumPy.
    random = np.random.RandomState(np.random.MT19937(base.random_state))

    def between(low: float, high: float) -> float:
        return float(f"{low * (high / low) ** random.uniform():.2g}")

    while True:
        drawn: Params = {
            "learning_rate": between(0.02, 0.08),
            "max_leaf_nodes": round(between(4, 2 * _large_size(n_rows))),
            "min_samples_leaf": round(between(2, min(50, max(2, n_rows // 30)))),
            "max_features": between(0.15, 0.9),
            "subsample": between(0.6, 1),
            "random_cuts": random.uniform() < 0.5,
        }
        drawn |= {name: True for name in start if random.uniform() < 0.4}
        yield _unset_of(base, drawn) | {"random_state": random.randint(2**31)}


def other_margins(base: BaseBooster) -> list[Params]:
    """Other widths and losses. Under Newton steps, a width acts through the L2 penalty."""
    if not (_is_unset(base, "loss") and _is_unset(base, "margin_width")):
        return []
    others: list[Params] = [{"loss": "boosting", "margin_width": 1.0}]
    if base.step == "gradient" or base.l2_regularization:
        others += [{"loss": "logistic", "margin_width": width} for width in (0.125, 8.0)]
    return others


def _large_size(n_rows: int) -> int:
    return min(255, max(32, math.isqrt(n_rows) // 3))


def _unset_of(base: BaseBooster, settings: Params) -> Params:
    """Those that the user has left open, and that the kind of model can use."""
    barred = {"learning_rate": base.boosting == "forest", "random_cuts": base.vector_leaves}
    return {
        name: value
        for name, value in settings.items()
        if _is_unset(base, name) and not barred.get(name)
    }


def _is_unset(base: BaseBooster, name: str) -> bool:
    default = (type(base).__init__.__kwdefaults__ or {}).get(name)
    value = getattr(base, name)
    return type(value) is type(default) and value == default
