"""Censored times: (2, rows), the least and the greatest that each time can be."""

import numpy as np

from fastmargin._objectives.targets import WeightedTargets


def bounds_of(targets: WeightedTargets) -> np.ndarray:
    """A single row of targets is XGBoost's: a time that is not positive was censored."""
    if "bounds" not in targets.memo:
        y = targets.values
        if targets.y.ndim == 1:
            y = np.stack([np.abs(y[0]), np.where(y[0] > 0, y[0], np.inf)])
        check_bounds(y)
        targets.memo["bounds"] = np.maximum(y, 0)
    return targets.memo["bounds"]


def check_bounds(bounds: np.ndarray, name: str = "y") -> None:
    """A lower bound of minus infinity is as good as 0."""
    if len(bounds) != 2:
        raise ValueError(f"{name} needs a lower and an upper bound, not {len(bounds)} columns.")
    lower, upper = bounds
    faults = {
        "a time that is NaN": np.isnan(lower) | np.isnan(upper),
        "a negative time": ((lower < 0) & (lower > -np.inf)) | (upper < 0),
        "a lower bound above its upper bound": lower > upper,
        "an infinite time": lower == np.inf,
    }
    for fault, has_it in faults.items():
        refuse_rows(has_it, bounds, f"{name} has {fault}")


def refuse_rows(is_wrong: np.ndarray, bounds: np.ndarray, fault: str) -> None:
    if is_wrong.any():
        row = int(is_wrong.argmax())
        lower, upper = bounds[:, row]
        raise ValueError(f"{fault}: row {row} lies from {lower:g} to {upper:g}.")
