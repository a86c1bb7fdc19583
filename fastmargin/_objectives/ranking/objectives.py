"""LambdaRank and XE-NDCG. A row's derivatives are multiplied by its own weight."""

from dataclasses import dataclass, field

import numpy as np

from fastmargin._data.sums import exact_sum, unit_of
from fastmargin._kernels.ranking import lambdas, xe_ndcg
from fastmargin._kernels.runtime import paths
from fastmargin._model.link import IDENTITY, Link
from fastmargin._objectives.base import Objective, Units, weighted_units
from fastmargin._objectives.metrics import EvalSet
from fastmargin._objectives.ranking import metrics
from fastmargin._objectives.ranking.position_bias import AdditiveBias, ClickPropensities
from fastmargin._objectives.ranking.queries import (
    Gains,
    discounts,
    gains_by_row,
    grade_levels,
    hits,
    layout_of,
    normalised_gains,
    query_weights,
    remembered,
)
from fastmargin._objectives.targets import WeightedTargets
from fastmargin.losses import Hinge, Logistic, MarginLoss
from fastmargin.losses._base import curve_of

_STREAM = 0x72616E6B  # keeps the draws apart from those that trees make from the same seed


@dataclass(frozen=True, kw_only=True)
class RankingObjective(Objective):
    link: Link = field(default_factory=Link)  # named after the objective, unless it has a name
    metric_name: str = "ranking_loss"
    gains: Gains = "exponential"
    seed: int = 0

    def __post_init__(self) -> None:
        if self.link == Link():
            object.__setattr__(self, "link", Link(IDENTITY, f"rank_{self._name}"))

    @property
    def _name(self) -> str:
        raise NotImplementedError

    @property
    def _key(self) -> int:
        return (self.seed ^ _STREAM) % 2**64

    def base_scores(self, targets: WeightedTargets) -> np.ndarray:
        return np.zeros(1)


@dataclass(frozen=True, kw_only=True)
class XeNdcg(RankingObjective):
    """A listwise bound on NDCG, whose gains take new noise in each round."""

    @property
    def _name(self) -> str:
        return "xe_ndcg"

    def check(self, targets: WeightedTargets) -> None:
        _listed_gains(targets, self.gains)

    def derivatives(self, targets: WeightedTargets, scores: np.ndarray, out: np.ndarray) -> Units:
        rows = scores[0], _listed_gains(targets, self.gains), targets.weight, targets.scale
        draws = self._key, targets.round_number
        queries = layout_of(targets).queries
        paths.fastest(xe_ndcg).derivatives(queries, *rows, *draws, out[0], targets.team)
        return weighted_units(targets, 1.0, 1.0)

    def mean_loss(self, targets: WeightedTargets, scores: np.ndarray) -> float:
        return 1 - metrics.ndcg(None, self.gains)(EvalSet(self, targets, scores))


@dataclass(frozen=True, kw_only=True)
class LambdaRank(RankingObjective):
    """A margin loss of each pair of rows with different grades, in a query."""

    swap: str = "ndcg"  # a pair weighs what swapping it does to "ndcg" or "map"; or 1 for "pairs"
    truncation: int | None = 30  # one row of a pair must be ranked within this
    sampled_pairs: int = 0  # if positive, each row draws so many partners instead
    loss: MarginLoss = field(default_factory=Logistic)
    loss_scale: float = 1.0
    newton: bool = True
    by_score_gap: bool = True  # divide a pair's weight by 0.01 + the gap between its scores
    normalize: bool = True  # damp a query's lambdas to their sum's logarithm, or average the draws
    unit_mean_weight: bool = False  # rescale the weights so that the queries' average 1
    position_bias: AdditiveBias | ClickPropensities | None = None

    @property
    def _name(self) -> str:
        return self.swap

    @property
    def _width(self) -> float:
        return getattr(self.loss, "margin_width", 1.0)

    @property
    def _is_newton(self) -> bool:
        return self.newton and not isinstance(self.loss, Hinge)

    def check(self, targets: WeightedTargets) -> None:
        if not 1e-9 <= self._width <= 1e9:
            raise ValueError("To rank, margin_width (or sigmoid) must be from 1e-9 to 1e9.")
        self._swap_terms(targets)

    def derivatives(self, targets: WeightedTargets, scores: np.ndarray, out: np.ndarray) -> Units:
        bias = self.position_bias
        if isinstance(bias, ClickPropensities):
            propensities, costs = bias.values(targets, self.truncation), np.zeros(out[0].shape)
            units = self._lambdas(targets, scores[0], out[0], propensities, costs)
            bias.learn(targets, propensities, costs)
        elif bias is not None and targets.positions is not None:
            shown = scores[0] + bias.values(targets).take(targets.positions)
            units = self._lambdas(targets, shown, out[0])
            bias.learn(targets, out[0], units)
        else:
            units = self._lambdas(targets, scores[0], out[0])
        return units

    def mean_loss(self, targets: WeightedTargets, scores: np.ndarray) -> float:
        """What the metric that weighs the pairs falls short of 1."""
        measures = {
            "ndcg": metrics.ndcg(self.truncation, self.gains),
            "map": metrics.average_precision(),
            "pairs": metrics.concordance,
        }
        return 1 - measures[self.swap](EvalSet(self, targets, scores))

    def _swap_terms(self, targets: WeightedTargets) -> tuple[np.ndarray, np.ndarray | None]:
        return _swap_terms(targets, self.swap, self.gains, self.truncation)

    def _lambdas(
        self,
        targets: WeightedTargets,
        scores: np.ndarray,
        out: np.ndarray,
        propensities: np.ndarray | None = None,
        costs: np.ndarray | None = None,
    ) -> Units:
        layout, scale = layout_of(targets), self.loss_scale
        if self.normalize and self.sampled_pairs:
            scale /= self.sampled_pairs
        if self.unit_mean_weight:
            scale /= _mean_query_weight(targets)
        curvature = scale / self._width if self._is_newton else scale
        units = unit_of(scale), unit_of(curvature)
        paths.fastest(lambdas).derivatives(
            layout.queries,
            curve_of(self.loss),
            scores,
            *self._swap_terms(targets),
            targets.weight,
            targets.scale,
            out,
            targets.team,
            truncation=layout.depth(self.truncation),
            sampled_pairs=self.sampled_pairs,
            seed=self._key,
            round_number=targets.round_number,
            newton=self._is_newton,
            by_score_gap=self.by_score_gap,
            damping=2 * self.loss_scale if self.normalize and not self.sampled_pairs else 0,
            gradient_scale=scale / units[0],
            hessian_scale=curvature / units[1],
            propensities=propensities,
            costs=costs,
        )
        return weighted_units(targets, *units)


@remembered
def _listed_gains(targets: WeightedTargets, gains: Gains) -> np.ndarray:
    rows = layout_of(targets).rows
    return gains_by_row(targets, gains)[rows]


@remembered
def _swap_terms(
    targets: WeightedTargets, swap: str, gains: Gains, truncation: int | None
) -> tuple[np.ndarray, np.ndarray | None]:
    """The kernel's gains and discounts, whose differences multiply to a pair's weight."""
    layout = layout_of(targets)
    if swap == "ndcg":
        shares, _ = normalised_gains(targets, gains, truncation)
        return shares, np.tile(discounts(targets, None), (2, 1))
    if swap == "map":
        is_hit, n_hits = hits(targets, None)
        return is_hit / layout.spread(np.maximum(n_hits, 1)), None
    return grade_levels(targets), np.repeat([[1.0], [0.0]], layout.depth(None), axis=1)


@remembered
def _mean_query_weight(targets: WeightedTargets) -> float:
    weights = query_weights(targets)
    total = exact_sum(weights, None, targets.team, targets.cluster)
    return total / len(weights) * targets.weight_unit
