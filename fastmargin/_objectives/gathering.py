"""Every machine's rows in one place, for the losses and metrics that are not sums over rows.

Targets travel once, and scores each time that they are asked for. Every machine then works out
what one machine would have, so all get the same bits.
"""

import numpy as np

from fastmargin._data.targets import Targets
from fastmargin._objectives.targets import WeightedTargets


class AllRows:
    """`targets` are those of all machines in the order of the data, and `own` finds this one's."""

    def __init__(self, part: WeightedTargets) -> None:
        self._cluster = part.cluster
        ids = part.row_ids
        if ids is None:
            raise ValueError("Rows that are spread over machines need their global numbers.")
        all_ids = np.concatenate(part.cluster.gather(ids))
        self._order = np.argsort(all_ids, kind="stable")
        self.own = np.searchsorted(all_ids[self._order], ids)
        weight, groups = (None if a is None else self.join(a) for a in (part.weight, part.groups))
        self.targets = WeightedTargets(Targets(self.join(part.y), weight, None, groups), part.team)

    def join(self, values: np.ndarray) -> np.ndarray:
        """From an array whose last axis is this machine's rows."""
        return np.concatenate(self._cluster.gather(values), axis=-1).take(self._order, axis=-1)


def all_rows(part: WeightedTargets) -> AllRows:
    if AllRows not in part.memo:
        part.memo[AllRows] = AllRows(part)
    return part.memo[AllRows]


def in_one_place(
    targets: WeightedTargets, scores: np.ndarray
) -> tuple[WeightedTargets, np.ndarray]:
    """The targets and the scores of all machines. On one machine, they are those given."""
    if not targets.cluster.distributed:
        return targets, scores
    rows = all_rows(targets)
    return rows.targets, rows.join(scores)
