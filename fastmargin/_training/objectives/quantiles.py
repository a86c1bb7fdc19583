"""Weighted quantiles of the residuals in each leaf, without moving a row between machines."""

import numpy as np

from fastmargin._kernels.objectives.leaf_quantiles import Selection
from fastmargin._kernels.runtime.cluster import Cluster
from fastmargin._kernels.runtime.team import Team
from fastmargin._training.objective import Targets


def leaf_quantiles(
    targets: Targets,
    scores: np.ndarray,
    leaf_of_row: np.ndarray,
    n_leaves: int,
    level: float,
    team: Team,
    cluster: Cluster,
) -> np.ndarray:
    """The value of y − score that minimises each leaf's pinball loss; 0 for an empty leaf.

    Where a whole interval does, as for the median of an even count, this is its midpoint.
    """
    selection = Selection(targets.y, scores, targets.weight, leaf_of_row, n_leaves, level, team)
    while selection.is_open(cluster.max(selection.extremes())):
        selection.narrow(cluster.sum(selection.histograms()))
    return selection.quantiles()
