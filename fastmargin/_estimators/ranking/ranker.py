"""The boosted ranker."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fastmargin import _parameters as rules
from fastmargin._data.reader import EncodedData, RawData, Reader
from fastmargin._data.targets import as_values
from fastmargin._estimators.boosting.booster import BaseBooster, fit_arguments
from fastmargin._estimators.boosting.shared_docs import with_shared_docs
from fastmargin._estimators.datasets import unpacked
from fastmargin._estimators.ranking.base import BoostedRanker
from fastmargin._estimators.ranking.inputs import named_metric, require_pairs, with_queries
from fastmargin._estimators.ranking.plan import RankerPlan
from fastmargin._objectives.base import Objective
from fastmargin._objectives.metrics import Metric
from fastmargin._objectives.ranking.objectives import LambdaRank, XeNdcg
from fastmargin._objectives.ranking.position_bias import AdditiveBias
from fastmargin._objectives.ranking.queries import Gains
from fastmargin._training.monitoring import Callback
from fastmargin.losses import MarginLoss, get_loss

_LISTS = list, tuple, np.ndarray
_PAIR_RULES: rules.Rules = {
    "loss": [rules.Instance(str | MarginLoss, "a loss or its name")],
    "margin_width": [rules.NONE, rules.POSITIVE],
    "step": [rules.Choice("newton", "gradient")],
    "truncation": [rules.NONE, rules.Integer(1)],
    "sampled_pairs": [rules.NONE, rules.Integer(1)],
    "normalize": [rules.BOOLEAN],
}
_RULES: rules.Rules = {
    **_PAIR_RULES,
    "objective": [rules.Choice("ndcg", "map", "pairs", "xe_ndcg")],
    "gains": [rules.Choice("exponential", "linear"), rules.Instance(_LISTS, "a list")],
    "top_k": [rules.NONE, rules.Integer(1)],
    "position_l2": [rules.NON_NEGATIVE],
}


@with_shared_docs
@dataclass(kw_only=True, eq=False, repr=False)
class FastMarginRanker(BoostedRanker, BaseBooster):
    """Gradient-boosted trees whose scores put the most relevant rows of each query first.

    Its metrics are "ndcg", "map" and "precision", each with an optional cut-off such as "@5", and
    "concordance". The default is NDCG at `top_k`. A callable metric is also given `groups`.

    Parameters
    ----------
    objective : {"ndcg", "map", "pairs", "xe_ndcg"}, default="ndcg"
        LambdaRank weighs each pair of rows by what swapping them does to "ndcg", or to "map" for
        grades of 0 and 1. "pairs" weighs all pairs alike, and "xe_ndcg" is a listwise loss.
    loss : str or MarginLoss, default="logistic"
        The loss of a pair, whose margin is the better row's score less the worse row's.
    margin_width : float, optional
        The width of a canonical loss. None keeps the loss's own, which is 1 for a name.
    step : {"newton", "gradient"}, default="newton"
        Divide a leaf's gradient by its Hessian, or by its pairs' weight, as the hinge always does.
    gains : "exponential", "linear" or sequence, default="exponential"
        What a grade g is worth in NDCG: 2**g - 1, g itself, or `gains[g]`.
    top_k : int or None, default=10
        The ranks that count in `score` and in the default metric.
    truncation : int or None, default=30
        One row of a pair must be ranked within this. None takes all pairs, in quadratic time.
    sampled_pairs : int, optional
        Each row draws so many partners in each round, at any rank, in place of `truncation`.
    normalize : bool, default=True
        Divide a pair's weight by the gap between its scores, and damp the queries of many pairs.
    position_l2 : float, default=0.0
        The L2 penalty, for each row, on the biases of `positions`.
    {parameters}

    Attributes
    ----------
    positions_, position_bias_ : array
        After a fit with `positions`: each position, and what being shown there adds to a score.
    {attributes}
    """

    objective: str = "ndcg"
    loss: Any = "logistic"
    margin_width: float | None = None
    step: str = "newton"
    gains: Any = "exponential"
    top_k: int | None = 10
    truncation: int | None = 30
    sampled_pairs: int | None = None
    normalize: bool = True
    position_l2: float = 0.0
    l2_regularization: float | str = "auto"

    @rules.all_or_nothing
    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        positions: Any = None,
        offset: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        groups_val: Any = None,
        sample_weight_val: Any = None,
        offset_val: Any = None,
        callbacks: Sequence[Callback] | None = None,
    ) -> Self:
        """Grow the trees. A fit that fails leaves the earlier model as it was.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (rows, columns), or Dataset
            A Dataset brings its own y, weights, groups and so on, here and as `X_val`.
        y : array-like of shape (rows,)
            Relevance grades, of which higher is better.
        sample_weight : array-like of shape (rows,), optional
            Multiplies each row's derivatives. In a metric, a query weighs the mean of its rows.
        groups : array-like of shape (rows,)
            The label of each row's query, of any type. The rows may come in any order.
        positions : array-like of shape (rows,), optional
            A number for where each row was shown. The fit learns each position's bias, and
            leaves it out of the predictions.
        offset : array-like of shape (rows,), optional
            A known part of each score, to be given to `predict` too.
        X_val, y_val, groups_val, sample_weight_val, offset_val : optional
            Validation data, scored after each round for `history_` and early stopping.
        callbacks : list of callables, optional
            Each gets a `Progress` after every round, and ends the fit by returning True.
        """
        given = fit_arguments(locals(), groups="groups", positions="positions")
        (training, validation, callbacks), plan = given, RankerPlan(self)
        plan.check(bool(validation))
        plan.check_positions(training.positions)
        validation = {name: with_queries(each) for name, each in validation.items()}
        plan.fit(with_queries(training), validation, callbacks)
        return self

    def refit_leaves(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        positions: Any = None,
        offset: Any = None,
        decay: float = 0.9,
    ) -> Self:
        """A copy with the same splits, whose leaf values have moved towards these rows.

        `decay` is the share of its old value that a leaf keeps. The rest are as in `fit`, but the
        biases of `positions` stay as they were fitted.
        """
        rules.check_parameters(self, _RULES)
        rows = RawData(X, y, sample_weight, offset, groups, positions=positions)
        rows = unpacked(rows, takes=("offset", "groups", "positions"))
        return RankerPlan(self).refit_leaves(with_queries(rows), decay)

    def _check_parameters(self) -> None:
        rules.check_parameters(self, _RULES)
        if self.objective == "xe_ndcg":
            self._warn_if_set(list(_PAIR_RULES), "with objective='xe_ndcg', which has no pairs")
            return
        if self.sampled_pairs is not None:
            self._warn_if_set(["truncation"], "with sampled_pairs")
        penalties = self.l1_regularization, self.l2_regularization, self.min_child_weight
        if self.step == "newton" and not (self.normalize or self.min_split_gain or any(penalties)):
            self._warn_if_set(["margin_width"], "on the order, without a penalty or normalize")

    def _reader(self) -> Reader:
        return Reader(classifies=False, categorical_features=self.categorical_features)

    def _gains(self) -> Gains:
        if isinstance(self.gains, str):
            return self.gains
        return tuple(as_values(self.gains, len(self.gains), "gains").tolist())

    def _objective(self, data: EncodedData, bias: AdditiveBias | None = None) -> Objective:
        require_pairs(data.targets, data.cluster)
        seed = rules.seed_from(self.random_state)
        if self.objective == "xe_ndcg":
            return XeNdcg(gains=self._gains(), seed=seed)
        return LambdaRank(
            swap=self.objective,
            gains=self._gains(),
            truncation=None if self.sampled_pairs else self.truncation,
            sampled_pairs=self.sampled_pairs or 0,
            loss=get_loss(self.loss, self.margin_width),
            newton=self.step == "newton",
            by_score_gap=self.normalize,
            normalize=self.normalize,
            position_bias=bias,
            seed=seed,
        )

    def _default_metric(self) -> str:
        return "ndcg" if self.top_k is None else f"ndcg@{self.top_k}"

    def _metric(self, name: str) -> Metric:
        return named_metric(name, self._gains())

    def _ndcg(self) -> Metric:
        rules.check_parameters(self, _RULES)
        return self._metric(self._default_metric())
