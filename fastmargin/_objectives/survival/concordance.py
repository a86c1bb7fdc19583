"""Harrell's concordance, for exact times and intervals."""

import numpy as np

from fastmargin._kernels.survival import pairs
from fastmargin._objectives.metrics import EvalSet
from fastmargin._objectives.survival.cox import Cox
from fastmargin._objectives.survival.times import bounds_of
from fastmargin._objectives.targets import WeightedTargets


def concordance(targets: WeightedTargets, risks: np.ndarray) -> float:
    """Of the pairs whose order in time is certain, the share with the higher risk first.

    Equal risks count half, and a pair weighs the product of its rows' weights. A row that was
    censored at the time of another's event outlived it.
    """
    if "pairs" not in targets.memo:
        targets.memo["pairs"] = _orders(*bounds_of(targets))
    weight = np.ones(targets.n_rows) if targets.weight is None else targets.weight * targets.scale
    ranks = np.unique(risks, return_inverse=True)[1]
    share = pairs.concordance(ranks, weight, *targets.memo["pairs"])
    if np.isnan(share):
        raise ValueError("Concordance needs an event that another row outlived, but there is none.")
    return share


def concordance_of_scores(rows: EvalSet) -> float:
    """Cox's scores are risks, and any others rise with the time."""
    rows = rows.gathered()
    scores = rows.scores[0]
    return concordance(rows.targets, scores if isinstance(rows.objective, Cox) else -scores)


def _orders(lower: np.ndarray, upper: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    start = np.where(lower < upper, np.nextafter(lower, np.inf), lower)
    by_end, by_start = np.argsort(upper, kind="stable"), np.argsort(start, kind="stable")
    return by_end, by_start, np.searchsorted(upper[by_end], start[by_start])
