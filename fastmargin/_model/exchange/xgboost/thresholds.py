"""XGBoost rounds to float32 and asks `x < condition`. We ask `x <= threshold` in float64."""

import numpy as np

LOWEST = np.finfo(np.float32).min  # as a condition, it sends every finite value right

_PAST_FLOAT32 = 2.0**128  # where the next value would be, if it were not infinity
_WHOLE_NUMBERS = 2.0**24  # float32 holds them all up to here


def to_conditions(thresholds: np.ndarray) -> np.ndarray:
    """The least float32 above each, so that every float32 value keeps its side.

    A learned threshold is midway between two values. So those keep their sides as well, unless
    they round to the same float32. An infinite one, which parts only the missing values from the
    rest, becomes LOWEST with the sides swapped: many readers of dumps fail on infinity.
    """
    with np.errstate(over="ignore"):
        nearest = thresholds.astype(np.float32)
        above = np.where(nearest > thresholds, nearest, np.nextafter(nearest, np.float32(np.inf)))
    return np.where(thresholds == np.inf, LOWEST, above)


def to_thresholds(conditions: np.ndarray) -> np.ndarray:
    """The greatest float64 that rounds to less than each; the reverse of `to_conditions`."""
    below, above = _neighbours(conditions)
    middle = (below + above) / 2
    with np.errstate(over="ignore"):
        rounds_up = middle.astype(np.float32) >= conditions
    # No middle is zero, so the float64 before it is one step away in its bits.
    bits = middle.view(np.int64)
    thresholds = (bits - rounds_up * np.sign(bits)).view(np.float64)
    return np.where(conditions <= LOWEST, np.inf, thresholds)


def blurred_columns(columns: np.ndarray, thresholds: np.ndarray) -> list[int]:
    """Those whose splits show values so close, for their size, that float32 merges many of them.

    The model does not keep its rows, so the span of a column's thresholds stands in for theirs.
    """
    finite = np.abs(thresholds) < np.finfo(np.float64).max
    columns, thresholds = columns[finite], thresholds[finite]
    least, most = np.full((2, columns.max(initial=0) + 1), [[np.inf], [-np.inf]])
    np.minimum.at(least, columns, thresholds)
    np.maximum.at(most, columns, thresholds)
    size, span = np.abs(thresholds), most[columns] / 2 - least[columns] / 2
    is_huge = size > -float(LOWEST)
    near = np.flatnonzero(is_huge | (span < size / 4) | (span < 2.0**-130))
    columns, thresholds, size, span = (each[near] for each in (columns, thresholds, size, 2 * span))
    conditions = to_conditions(thresholds)
    below, above = _neighbours(conditions)
    # Data in float32 gives only these thresholds, and so does a model from XGBoost.
    is_finer = (thresholds != below) & (thresholds != (below + above) / 2)
    is_finer &= thresholds != to_thresholds(conditions)
    is_narrow = (span > 0) & (span < 2.0**14 * (above - below))
    is_large_count = (size > _WHOLE_NUMBERS) & (span < 2.0**20 * (above - below))
    is_large_count &= (span > 0) | (thresholds % 0.5 == 0)
    return np.unique(columns[is_huge[near] | (is_finer & (is_narrow | is_large_count))]).tolist()


def _neighbours(conditions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The float32 before each and the value itself, as finite float64."""
    bits = (conditions + np.float32(0)).view(np.int32)  # which makes -0.0 zero
    before = np.where(bits == 0, np.int32(1 - 2**31), bits - np.sign(bits)).view(np.float32)
    before = np.where(conditions == -np.inf, conditions, before)
    below, above = (each.astype(np.float64) for each in (before, conditions))
    return below.clip(-_PAST_FLOAT32, _PAST_FLOAT32), above.clip(-_PAST_FLOAT32, _PAST_FLOAT32)
