"""Cox's proportional hazards."""

import math
from dataclasses import dataclass, field

import numpy as np

from fastmargin._data.sums import finish
from fastmargin._kernels.objectives.loss_functions import log
from fastmargin._kernels.runtime import paths
from fastmargin._kernels.survival import cox
from fastmargin._model.link import EXP, Link
from fastmargin._objectives.base import Objective, Units, weighted_units
from fastmargin._objectives.gathering import all_rows, in_one_place
from fastmargin._objectives.metrics import EvalSet
from fastmargin._objectives.survival.times import bounds_of, refuse_rows
from fastmargin._objectives.targets import WeightedTargets


@dataclass(frozen=True, kw_only=True)
class Cox(Objective):
    """The negative partial log-likelihood for each event, with Breslow's ties."""

    link: Link = field(default=Link(EXP, "cox"))
    metric_name: str = "cox_loss"
    # Otherwise, as in XGBoost, a weight only multiplies its own row's derivatives.
    weighs_risk_sets: bool = True

    def check(self, targets: WeightedTargets) -> None:
        whole = all_rows(targets).targets if targets.cluster.distributed else targets
        _risk_sets(whole, self.weighs_risk_sets)

    def base_scores(self, targets: WeightedTargets) -> np.ndarray:
        """No constant changes the likelihood."""
        return np.zeros(1)

    def derivatives(self, targets: WeightedTargets, scores: np.ndarray, out: np.ndarray) -> Units:
        if targets.cluster.distributed:  # a row's risk set holds rows of every machine
            whole, all_scores = in_one_place(targets, scores)
            pairs = np.empty((*all_scores.shape, 2), np.float32)
            units = self.derivatives(whole, all_scores, pairs)
            out[:] = pairs[:, all_rows(targets).own]
            return units
        sets = self._sets_with_events(targets)
        sets.kernel.derivatives(scores[0], targets.weight, out[0], targets.team)
        return weighted_units(targets, 1.0, 1.0)

    def mean_loss(self, targets: WeightedTargets, scores: np.ndarray) -> float:
        targets, scores = in_one_place(targets, scores)
        return self._sets_with_events(targets).mean_loss(targets, scores[0])

    def _sets_with_events(self, targets: WeightedTargets) -> "_RiskSets":
        if not (sets := _risk_sets(targets, self.weighs_risk_sets)).events:
            raise ValueError("Cox's loss needs an event, but all of these rows are censored.")
        return sets


def unweighted_cox_loss(rows: EvalSet) -> float:
    """XGBoost's, which takes any prediction for a hazard. It is NaN without an event."""
    scores = rows.scores[0] if rows.objective.link.kind == EXP else log(rows.predictions())
    sets = _risk_sets(rows.targets, False)
    return sets.mean_loss(rows.targets, scores) if sets.events else math.nan


class _RiskSets:
    def __init__(self, targets: WeightedTargets, is_weighted: bool) -> None:
        time, upper = bounds = bounds_of(targets)
        is_event = time == upper
        refuse_rows(
            ~is_event & (upper < np.inf),
            bounds,
            "Cox's loss takes exact and right-censored times only, so use accelerated failure time",
        )
        weight = targets.weight if is_weighted else None
        last_step = _count_up_to(np.unique(time[is_event]), time)
        self.kernel = paths.fastest(cox).RiskSets(
            last_step, is_event.view(np.uint8), weight, targets.scale
        )
        self.events, self.log_unit = float(np.count_nonzero(is_event)), 0.0
        if weight is not None:  # the kernel's weights are scaled
            self.events = targets.mean(is_event) * targets.scaled_total
            self.log_unit = float(log(targets.weight_unit))

    def mean_loss(self, targets: WeightedTargets, scores: np.ndarray) -> float:
        (total,) = finish(self.kernel.total(scores, targets.team), targets.cluster)
        return total / self.events + self.log_unit


def _risk_sets(targets: WeightedTargets, is_weighted: bool) -> _RiskSets:
    key = _RiskSets, is_weighted and targets.weight is not None
    if key not in targets.memo:
        targets.memo[key] = _RiskSets(targets, is_weighted)
    return targets.memo[key]


def _count_up_to(increasing: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A search for values in order is several times quicker."""
    order, counts = np.argsort(values), np.empty(len(values), np.int32)
    counts[order] = np.searchsorted(increasing, values[order], "right")
    return counts
