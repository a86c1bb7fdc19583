"""Targets with the sums and scales over all machines that objectives and metrics ask of them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fastmargin._data.sums import finish, largest_magnitude, unit_of
from fastmargin._data.targets import Targets
from fastmargin._kernels.objectives.leaf_quantiles import Selection, towards_previous_rows
from fastmargin._kernels.runtime import exact_sums
from fastmargin._kernels.runtime.cluster import LOCAL, Cluster
from fastmargin._kernels.runtime.team import Team
from fastmargin._objectives.lazy import lazy


class WeightedTargets:
    """Kernels multiply the weights by `scale`, a power of two, so that no product overflows."""

    def __init__(
        self,
        targets: Targets,
        team: Team,
        cluster: Cluster = LOCAL,
        row_ids: np.ndarray | None = None,
    ) -> None:
        self.row_ids = row_ids  # as in a Dataset
        self.y, self.weight, self.offset = targets.y, targets.weight, targets.offset
        self.groups, self.positions = targets.groups, targets.positions
        self.n_rows, self.team, self.cluster = len(targets), team, cluster
        self.all_rows = int(cluster.sum(np.array([self.n_rows], np.int64))[0])
        self.weight_unit, self.scaled_total = 1.0, float(self.all_rows)
        if self.weight is not None:
            self.weight_unit = unit_of(largest_magnitude(cluster, self.weight))
            totals = exact_sums.group_totals(self.weight, None, 1.0, None, 1, team)
            self.scaled_total = finish(totals, cluster, 1 - math.frexp(self.weight_unit)[1])[0]
        self.scale = 1 / self.weight_unit
        self.round_number = 0  # whose derivatives are wanted, for objectives that draw
        self.memo: dict[Any, Any] = {}  # what objectives and metrics keep about these rows

    @lazy
    def values(self) -> np.ndarray:
        """The targets as float64 (targets, rows)."""
        return np.atleast_2d(np.asarray(self.y, np.float64))

    @lazy
    def codes(self) -> np.ndarray:
        """The targets as class codes."""
        return np.asarray(self.y, np.int32)

    @property
    def compact_codes(self) -> np.ndarray:
        """The same, but left in a byte each if they came so."""
        return self.y if self.y.dtype == np.int8 else self.codes

    @lazy
    def is_positive(self) -> np.ndarray:
        """uint8 (targets, rows)."""
        return (self.values > 0).view(np.uint8)

    @lazy
    def are_binary(self) -> bool:
        """Whether every target on this machine is 0 or 1."""
        return np.array_equal(self.values, self.is_positive)

    @lazy
    def positives(self) -> "WeightedTargets":
        """The same rows, with 1 for each positive target and 0 for any other."""
        y = self.is_positive.reshape(self.y.shape)
        targets = Targets(y, self.weight, None, self.groups)
        return WeightedTargets(targets, self.team, self.cluster, self.row_ids)

    @lazy
    def relative(self) -> "WeightedTargets":
        """The same rows, with each weight divided by its target's size, if that is above 1."""
        weight = (1 if self.weight is None else self.weight) / np.maximum(abs(self.y), 1)
        return WeightedTargets(Targets(self.y, weight, self.offset), self.team, self.cluster)

    @lazy
    def columns(self) -> list["WeightedTargets"]:
        """The same rows with each of several targets alone."""
        return [self.for_output(k, y) for k, y in enumerate(self.values)]

    def for_output(self, output: int, y: np.ndarray) -> "WeightedTargets":
        """The same rows and weights, with other targets for one of the outputs."""
        offset = None if self.offset is None else self.offset[output : output + 1]
        return WeightedTargets(Targets(y, self.weight, offset), self.team, self.cluster)

    @lazy
    def bounds(self) -> tuple[float, float]:
        """The least and the greatest target. All machines agree, so all refuse them together."""
        ends = np.array([-self.values.min(initial=np.inf), self.values.max(initial=-np.inf)])
        minus_least, greatest = self.cluster.max(ends).tolist()
        return -minus_least, greatest

    @lazy
    def unit(self) -> float:
        """A power of two near the largest target or offset."""
        return unit_of(largest_magnitude(self.cluster, self.y, self.offset))

    @property
    def mean_weight(self) -> float:
        return self.scaled_total / self.all_rows * self.weight_unit

    def kept(self, figure: Callable[["WeightedTargets"], float]) -> float:
        """A figure of the targets alone, which every round would otherwise work out again."""
        if figure not in self.memo:
            self.memo[figure] = figure(self)
        return self.memo[figure]

    def mean(self, values: np.ndarray) -> float:
        values = np.ascontiguousarray(values, np.float64)
        return self.mean_of_totals(
            exact_sums.group_totals(values, self.weight, self.scale, None, 1, self.team)
        )

    def mean_of_totals(self, totals: np.ndarray) -> float:
        """The mean, from a kernel's totals of value x scaled weight."""
        if not self.scaled_total:
            raise ValueError("There are no rows of positive weight to take a mean of.")
        # Dividing by the power of two first keeps the sum of huge values finite.
        fraction, exponent = math.frexp(self.scaled_total)
        return finish(totals, self.cluster, -exponent)[0] / fraction

    def group_sums(self, values: np.ndarray | None, group: np.ndarray, n_groups: int) -> np.ndarray:
        """Each group's sum of value x scaled weight; without values, of its scaled weights."""
        totals = exact_sums.group_totals(
            values, self.weight, self.scale, group, n_groups, self.team
        )
        return np.array(finish(totals, self.cluster))

    def class_shares(self, n_classes: int) -> np.ndarray:
        """Each class's share of the weight."""
        codes = np.asarray(self.compact_codes, np.int32)
        return self.group_sums(None, codes, n_classes) / self.scaled_total

    def leaf_quantiles(
        self,
        level: float,
        scores: np.ndarray,
        leaf_of_row: np.ndarray,
        n_leaves: int,
        method: str = "midpoint",
    ) -> np.ndarray:
        """Each leaf's quantile of y − score; 0 for an empty leaf.

        The methods are the kernel's, and "ramped" for `towards_previous_rows`.
        """
        rows: tuple[Any, Any, Any, Any] = self.y, scores, self.weight, leaf_of_row
        is_ramped = method == "ramped"
        rule = "highest" if is_ramped else method
        selection = Selection(*rows, n_leaves, level, rule, self.unit, self.team, self.cluster)
        quantiles = selection.quantiles()
        if is_ramped:
            towards_previous_rows(*rows, quantiles, selection.depths())
        return quantiles
