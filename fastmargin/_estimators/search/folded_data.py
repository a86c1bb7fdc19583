"""One data set, binned once and cut into folds, on which any number of candidates can run."""

import copy
import functools
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.metrics import check_scoring
from sklearn.utils import _safe_indexing

from fastmargin._data.binned import Bins
from fastmargin._data.binning import learn_bins
from fastmargin._estimators.boosting.booster import RULES, BaseBooster
from fastmargin._estimators.inputs import Given, Prepared
from fastmargin._estimators.search.candidates import Params
from fastmargin._estimators.search.folds import Split
from fastmargin._kernels.runtime.cluster import LOCAL
from fastmargin._kernels.runtime.threads import team_for
from fastmargin._model.ensemble import Ensemble
from fastmargin._parameters import check_parameters
from fastmargin._training.selection import Candidate, Fold
from fastmargin._training.selection.trials import Model


class FoldedData:
    """A candidate is the base booster with some parameters changed."""

    def __init__(
        self, base: BaseBooster, given: Given, data: Prepared, splits: list[Split], scoring: Any
    ) -> None:
        if scoring is not None and given.offset is not None:
            raise ValueError(
                f"scoring={scoring!r} would predict without the offset. Leave it as None, and "
                "set the estimator's metric instead."
            )
        self.base, self._given, self._data, self._splits = base, given, data, splits
        self._scorer = None if scoring is None else check_scoring(base, scoring)
        self._team = team_for(base.n_jobs)
        self._binnings: dict[int, tuple[Bins, list[Fold]]] = {}

    def candidate(self, params: Params) -> Candidate:
        booster, data = self._booster(params), self._data
        check_parameters(booster, RULES)
        booster._check_parameters()
        booster._adopt_loss(data.classes)
        objective = booster._objective(data.targets, self._team, LOCAL)
        monitor = booster._monitor(data, objective, has_validation=True, callbacks=())
        return Candidate(
            *self._binned(booster.max_bins),
            make_objective=functools.partial(booster._objective, cluster=LOCAL),
            settings=booster._tree_settings(data, objective),
            n_outputs=objective.n_outputs,
            n_estimators=booster.n_estimators,
            metric=monitor.metrics[0],
            patience=monitor.patience,
            scorer=None if self._scorer is None else functools.partial(self._score, params),
        )

    def fitted(self, params: Params, model: Model) -> BaseBooster:
        """The candidate as an estimator that predicts with this model."""
        booster, schema = self._booster(params), self._data.schema
        booster._adopt_loss(self._data.classes)
        booster._adopt(schema, Ensemble(*model, schema.n_columns))
        booster.n_iter_ = len(model[0]) // len(model[1])
        return booster

    def _booster(self, params: Params) -> BaseBooster:
        return copy.copy(self.base).set_params(**params)

    def _binned(self, max_bins: int) -> tuple[Bins, list[Fold]]:
        if max_bins not in self._binnings:
            data = self._data
            bins = learn_bins(data.table, data.schema.n_levels, max_bins, self._team)
            rows = self.base._binned(data, bins, self._team, None)
            # Numbered afresh, the rows draw the same random numbers as in a fit on them alone.
            folds = [
                Fold(replace(rows.take(train), ids=None), rows.take(test))
                for train, test in self._splits
            ]
            self._binnings[max_bins] = bins, folds
        return self._binnings[max_bins]

    def _score(self, params: Params, fold: int, model: Model) -> float:
        data, rows = self._data, self._splits[fold][1]
        y, weight = data.targets.y[rows], data.targets.weight
        return float(
            self._scorer(  # type: ignore[misc]
                self.fitted(params, model),
                _safe_indexing(self._indexable, rows if data.kept is None else data.kept[rows]),
                y if data.classes is None else data.classes[y],
                **({} if weight is None else {"sample_weight": weight[rows]}),
            )
        )

    @functools.cached_property
    def _indexable(self) -> Any:
        X = self._given.X
        if scipy.sparse.issparse(X):
            return X.tocsr()
        return X if hasattr(X, "__getitem__") else np.asarray(X)
