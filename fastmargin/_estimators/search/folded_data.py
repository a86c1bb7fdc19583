"""One data set, binned once and cut into folds, on which any number of candidates can run."""

import copy
import functools
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.metrics import check_scoring
from sklearn.utils import _safe_indexing

from fastmargin._data.batches.table import BatchedTable
from fastmargin._data.bin_settings import BinSettings
from fastmargin._data.binning import take_rows
from fastmargin._data.dataset import Dataset
from fastmargin._data.reader import EncodedData, RawData
from fastmargin._estimators.boosting.booster import BaseBooster
from fastmargin._estimators.boosting.plan import BoosterPlan
from fastmargin._estimators.datasets import EncodedRows
from fastmargin._estimators.ranking.base import BoostedRanker
from fastmargin._estimators.search.candidates import Params
from fastmargin._estimators.search.folds import Split
from fastmargin._kernels.runtime.threads import team_for
from fastmargin._model.model import Model
from fastmargin._training.additive.start import obstacle
from fastmargin._training.selection import Candidate, Fold

_MOST_COLUMNS_TO_START = 1000


class FoldedData:
    """A candidate is the base booster with some parameters changed."""

    def __init__(
        self, base: BaseBooster, raw: RawData, data: EncodedData, splits: list[Split], scoring: Any
    ) -> None:
        """Unless the booster ranks, the groups serve folds and statistics, and are no queries."""
        if scoring is not None and raw.offset is not None:
            raise ValueError(
                f"scoring={scoring!r} would predict without the offset. Leave it as None, and "
                "set the estimator's metric instead."
            )
        self._groups = data.targets.groups
        if not isinstance(base, BoostedRanker):
            data = replace(data, targets=replace(data.targets, groups=None))
        self.base, self._raw, self._data, self._splits = base, raw, data, splits
        self._scorer = None if scoring is None else check_scoring(base, scoring)
        self._team = team_for(base.n_jobs)
        self._binnings: dict[BinSettings, list[Fold]] = {}

    def candidate(self, params: Params) -> Candidate:
        plan, data = self._plan(params), self._data
        plan.check(has_validation=True)
        plan.costs(data.classes)  # bad costs are refused before the race, not after it
        objective = plan.objective(data)
        monitor = plan.monitor(objective, data.classes, has_validation=True)
        settings = plan.settings(data, self._team)
        return Candidate(
            folds=self._folds(plan.bin_settings()),
            objective=objective,
            settings=settings,
            rounds=plan.rounds(data, settings),
            n_estimators=plan.booster.n_estimators,
            metric=monitor.metrics[0],
            patience=monitor.patience,
            scorer=None if self._scorer is None else functools.partial(self._score, params),
        )

    def allows_start(self) -> bool:
        """Whether the base booster could have an additive start that is worth its trees."""
        plan, data = self._plan({}), self._data
        plan.check(has_validation=True)
        settings = plan.settings(data, self._team)
        parts = plan.objective(data), settings, plan.rounds(data, settings)
        return data.schema.n_columns <= _MOST_COLUMNS_TO_START and obstacle(*parts) is None

    def fitted(self, params: Params, model: Model) -> BaseBooster:
        """The candidate as an estimator that predicts with this model."""
        plan = self._plan(params)
        return plan.adopt(model, plan.costs(model.classes), plan.booster.random_state)

    def _plan(self, params: Params) -> BoosterPlan:
        return BoosterPlan(copy.copy(self.base).set_params(**params))

    def _folds(self, bins: BinSettings) -> list[Fold]:
        if bins not in self._binnings:
            rows = Dataset.build(self._data, bins, self._team)
            # Numbered afresh, the rows draw the same random numbers as in a fit on them alone.
            groups = self._groups
            self._binnings[bins] = [
                Fold(
                    rows.take(train, renumber=True),
                    rows.take(test),
                    None if groups is None else groups[train],
                )
                for train, test in self._splits
            ]
        return self._binnings[bins]

    def _score(self, params: Params, fold: int, model: Model) -> float:
        data, rows = self._data, self._splits[fold][1]
        y, weight = data.targets.y[..., rows].T, data.targets.weight
        return float(
            self._scorer(  # type: ignore[misc]
                self.fitted(params, model),
                self._X_of(rows),
                y if data.classes is None else data.classes[y],
                **({} if weight is None else {"sample_weight": weight[rows]}),
            )
        )

    def _X_of(self, rows: np.ndarray) -> Any:
        table, kept = self._data.table, self._data.kept
        if isinstance(table, BatchedTable):
            return EncodedRows(take_rows(table.whole("A scorer, unlike a metric,"), rows))
        return _safe_indexing(self._indexable, rows if kept is None else kept[rows])

    @functools.cached_property
    def _indexable(self) -> Any:
        X = self._raw.X
        if scipy.sparse.issparse(X):
            return X.tocsr()
        return X if hasattr(X, "__getitem__") else np.asarray(X)
