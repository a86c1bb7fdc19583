"""What the default penalty and the guards on categories count as one row."""

import numpy as np

from fastmargin._data.targets import Targets
from fastmargin._objectives.targets import WeightedTargets

_MOST_INFLATION = 8  # of the mean weight by a few rows, before they are discounted


def typical_weight(targets: WeightedTargets) -> float:
    """The mean weight, unless it is mostly that of a few rows; then they count as the next does.

    A few is one row in twenty, or ten rows if that is more, but at most one in ten.
    """
    weight, n_rows, mean = targets.weight, targets.all_rows, targets.mean_weight
    if weight is None or n_rows < 10:
        return mean
    n_few = min(max(n_rows // 20, 10), n_rows // 10)
    weights = WeightedTargets(Targets(weight, None), targets.team, targets.cluster)
    one_leaf = np.zeros(len(weight)), np.zeros(len(weight), np.uint16), 1
    cap = weights.leaf_quantiles(1 - (n_few + 0.5) / n_rows, *one_leaf)[0]
    capped = weights.mean(np.minimum(weight, cap))
    return capped if 0 < _MOST_INFLATION * capped < mean else mean


def rows_per_event(targets: WeightedTargets) -> float:
    """Rows for each positive target. Under a log link, only those tell how large a mean is."""
    n_events = int(targets.cluster.sum(np.array([np.count_nonzero(targets.y)], np.int64))[0])
    return targets.all_rows / max(n_events, 1)
