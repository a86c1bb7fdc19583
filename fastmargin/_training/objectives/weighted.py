"""What the objectives share: their weights, and the search for a best constant."""

import functools
import math
from collections.abc import Callable

from fastmargin._training.objective import Objective, Units
from fastmargin._training.objectives.lazy import lazy
from fastmargin._training.objectives.sums import RowWeights


class WeightedObjective(Objective):
    @lazy
    def weights(self) -> RowWeights:
        return RowWeights(self.targets.weight, len(self.targets.y), self.team, self.cluster)

    def row_curvature(self) -> float:
        return self.weights.mean_weight

    def weighted_units(self, gradient: float, hessian: float) -> Units:
        """Units for derivatives that are stored in these units, times the scaled weights."""
        units = Units(gradient * self.weights.unit, hessian * self.weights.unit)
        if not (0 < units.gradient < math.inf and 0 < units.hessian < math.inf):
            raise ValueError(
                f"sample_weight (about {self.weights.unit:.0e}) times the loss's derivatives is "
                "beyond the range of float64. Rescale the weights or the targets."
            )
        return units


def zero_of(slope: Callable[[float], float], start: float, step: float) -> float:
    """Where a rising slope crosses zero, searching outwards from `start`."""
    from scipy.optimize import brentq

    slope = functools.cache(slope)
    if slope(start) == 0:
        return start
    direction = -math.copysign(1, slope(start))
    near = start
    for doublings in range(64):
        far = start + direction * math.ldexp(step, doublings)
        if direction * slope(far) >= 0:
            return brentq(slope, near, far, xtol=max(1e-12 * step, 5e-324), disp=False)
        near = far
    return start
