"""The ranker that chooses its own settings, on folds of whole queries."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fastmargin import _parameters as rules
from fastmargin._data.reader import EncodedData, RawData
from fastmargin._estimators.boosting.booster import BaseBooster
from fastmargin._estimators.boosting.plan import BoosterPlan
from fastmargin._estimators.docstrings import with_parts
from fastmargin._estimators.ranking.base import BoostedRanker
from fastmargin._estimators.ranking.inputs import with_queries
from fastmargin._estimators.ranking.ranker import FastMarginRanker
from fastmargin._estimators.search.base import BaseSearch
from fastmargin._estimators.search.candidates import Lineup, tree_sizes
from fastmargin._estimators.search.cross_validated import ATTRIBUTES
from fastmargin._estimators.search.folded_data import FoldedData
from fastmargin._estimators.search.folds import Split, make_splits
from fastmargin._objectives.metrics import Metric


@with_parts(attributes=ATTRIBUTES)
class FastMarginRankerCV(BoostedRanker, BaseSearch):
    """A ranker whose size and number of trees are chosen by cross-validation over queries.

    `fit` needs `groups`, the label of each row's query. Candidates are compared by the estimator's
    `metric`, or else by NDCG at its `top_k`.

    Parameters
    ----------
    estimator : FastMarginRanker, optional
        What all candidates share. A tree size that is set here is not searched.
    param_grid : mapping or list of mappings, optional
        Your own candidates, as in `FastMarginClassifierCV`.
    cv : int, splitter or list of (train, test), default=5
        A number of folds shuffles the queries. Folds that divide a query are refused.
    refit, prune, n_jobs, random_state, verbose
        As in `FastMarginClassifierCV`.

    Attributes
    ----------
    {attributes}
    """

    _booster_class = FastMarginRanker
    scoring = None  # scikit-learn's scorers know nothing of queries

    def __init__(
        self,
        estimator: FastMarginRanker | None = None,
        param_grid: Any = None,
        *,
        cv: Any = 5,
        refit: bool = False,
        prune: bool = True,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        rules.keep_arguments(self, locals())

    def _read(self, base: BaseBooster, raw: RawData) -> tuple[EncodedData, list[Split]]:
        data = BoosterPlan(base).reader().read(with_queries(raw))
        queries: Any = data.targets.groups
        for_splitter = raw if hasattr(self.cv, "split") else replace(raw, groups=None)
        splits = make_splits(self.cv, for_splitter, data, base.random_state)
        if any(np.isin(queries[test], queries[train]).any() for train, test in splits):
            raise ValueError(
                "cv puts rows of one query on both sides of a fold. Give a number of folds, or a "
                "splitter that keeps groups whole, such as GroupKFold."
            )
        return data, splits

    def _lineup(self, asked: BaseBooster, folded: FoldedData, data: EncodedData) -> Lineup:
        return Lineup(tree_sizes(asked, len(data.targets)))

    def _refit(self, best: Any, raw: RawData) -> BaseBooster:
        return best.fit(raw.X, raw.y, raw.sample_weight, groups=raw.groups, offset=raw.offset)

    def _default_metric(self, boosters: Sequence[BaseBooster]) -> str:
        return boosters[0]._default_metric()

    def _ndcg(self) -> Metric:
        return (FastMarginRanker() if self.estimator is None else self.estimator)._ndcg()
