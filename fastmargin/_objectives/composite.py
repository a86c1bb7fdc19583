"""Objectives that hand other targets to an objective of one score."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fastmargin._data.targets import Targets
from fastmargin._model.link import MARGIN, SIGMOIDS, SIGNED_SQUARE, Link
from fastmargin._objectives.base import Leaves, Objective, Units
from fastmargin._objectives.classification import classification_objective
from fastmargin._objectives.regression import SquaredError
from fastmargin._objectives.targets import WeightedTargets
from fastmargin.losses import MarginLoss

RowFactors = Callable[[np.ndarray], np.ndarray]  # from the rows' class codes, 0 or 1


@dataclass(frozen=True, kw_only=True)
class EachAlone(Objective):
    """Each output is a problem of its own: one target or label. The loss is their mean."""

    single: Objective

    @property
    def renews_leaves(self) -> bool:  # type: ignore[override]
        return self.single.renews_leaves

    @property
    def hessian_is_weight(self) -> bool:  # type: ignore[override]
        return self.single.hessian_is_weight

    def problems(self, targets: WeightedTargets) -> list[WeightedTargets]:
        if (count := len(targets.values)) != self.n_outputs:
            raise ValueError(f"There are {count} targets for {self.n_outputs} scores.")
        return targets.columns

    def trained_problems(self, targets: WeightedTargets) -> list[WeightedTargets]:
        """Those that the derivatives see."""
        return self.problems(targets)

    def check(self, targets: WeightedTargets) -> None:
        for problem in self.problems(targets):
            self.single.check(problem)

    def base_scores(self, targets: WeightedTargets) -> np.ndarray:
        return np.concatenate([self.single.base_scores(each) for each in self.problems(targets)])

    def row_curvature(self, targets: WeightedTargets) -> float:
        curvatures = map(self.single.row_curvature, self.trained_problems(targets))
        return math.fsum(curvatures) / self.n_outputs

    def derivatives(self, targets: WeightedTargets, scores: np.ndarray, out: np.ndarray) -> Units:
        units = [
            self.single.derivatives(problem, scores[k : k + 1], out[k : k + 1])
            for k, problem in enumerate(self.trained_problems(targets))
        ]
        common = Units(*map(max, zip(*units, strict=True)))
        for pairs, own in zip(out, units, strict=True):
            for part in (0, 1):
                if own[part] != common[part]:
                    pairs[:, part] *= own[part] / common[part]
        return common

    def mean_loss(self, targets: WeightedTargets, scores: np.ndarray) -> float:
        problems = enumerate(self.problems(targets))
        losses = (self.single.mean_loss(problem, scores[k : k + 1]) for k, problem in problems)
        return math.fsum(losses) / self.n_outputs

    def leaf_values(self, targets: WeightedTargets, output: int, leaves: Leaves) -> np.ndarray:
        return self.single.leaf_values(self.trained_problems(targets)[output], 0, leaves)


@dataclass(frozen=True, kw_only=True)
class OneAgainstAll(EachAlone):
    """Each class against the rest, with probabilities that need not sum to 1."""

    row_factors: RowFactors | None = None  # on each problem's weights, in training alone

    def problems(self, targets: WeightedTargets) -> list[WeightedTargets]:
        if (key := (OneAgainstAll, self.n_outputs)) not in targets.memo:
            least, greatest = targets.bounds
            if least < 0 or greatest >= self.n_outputs:
                raise ValueError(f"The labels must be classes from 0 to {self.n_outputs - 1}.")
            members = (targets.codes == k for k in range(self.n_outputs))
            targets.memo[key] = [
                targets.for_output(k, each.astype(np.int32)) for k, each in enumerate(members)
            ]
        return targets.memo[key]

    def trained_problems(self, targets: WeightedTargets) -> list[WeightedTargets]:
        if (factors := self.row_factors) is None:
            return self.problems(targets)
        if (key := (OneAgainstAll, factors)) not in targets.memo:
            weight, place = 1 if targets.weight is None else targets.weight, targets.cluster
            targets.memo[key] = [
                WeightedTargets(Targets(each.y, factors(each.y) * weight), targets.team, place)
                for each in self.problems(targets)
            ]
        return targets.memo[key]


class OnSquareRoots(EachAlone):
    """The loss of the targets' signed square roots."""

    def problems(self, targets: WeightedTargets) -> list[WeightedTargets]:
        if OnSquareRoots not in targets.memo:
            roots = np.copysign(np.sqrt(np.abs(targets.y)), targets.y)
            targets.memo[OnSquareRoots] = [targets.for_output(0, roots)]
        return targets.memo[OnSquareRoots]


def for_each_target(single: Objective, n_targets: int) -> Objective:
    """A score for each of several targets or, under a margin loss, labels of 0 and 1."""
    if n_targets == 1:
        return single
    if single.n_outputs > 1:
        raise ValueError(
            f"Several targets take one score each, but this loss has {single.n_outputs}. "
            "Give one quantile or expectile, or fit a model for each target."
        )
    if isinstance(single, SquaredError):  # its kernel takes them all in one pass
        return replace(single, n_outputs=n_targets, parameters=np.zeros(n_targets))
    link = replace(single.link, kind=SIGMOIDS) if single.link.kind == MARGIN else single.link
    return EachAlone(n_outputs=n_targets, **_wrapping(single, link))


def one_against_all(
    loss: MarginLoss, n_classes: int, newton: bool = True, row_factors: RowFactors | None = None
) -> OneAgainstAll:
    fields = _wrapping(classification_objective(loss, 1, newton), Link(SIGMOIDS, loss))
    fields["metric_name"] = f"{loss.name}_loss"
    return OneAgainstAll(n_outputs=n_classes, row_factors=row_factors, **fields)


def on_square_roots(single: Objective) -> OnSquareRoots:
    return OnSquareRoots(**_wrapping(single, replace(single.link, kind=SIGNED_SQUARE)))


def _wrapping(single: Objective, link: Link) -> dict:
    shared = {"metric_name": single.metric_name, "hessian_factor": single.hessian_factor}
    return {"single": single, "link": link, **shared}
