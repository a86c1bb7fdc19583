"""The parameters and the fit that the boosted classifier and regressor share."""

import copy
import functools
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from fastmargin._data.binned import Bins
from fastmargin._data.binning import apply_bins, learn_bins
from fastmargin._estimators.boosted_model import BoostedModel
from fastmargin._estimators.inputs import Given, Prepared, Reader
from fastmargin._estimators.metrics import chosen_metrics, loss_metric
from fastmargin._kernels.runtime.cluster import LOCAL, Cluster
from fastmargin._kernels.runtime.team import Team
from fastmargin._kernels.runtime.threads import team_for
from fastmargin._model.ensemble import Ensemble
from fastmargin._model.trees import Trees
from fastmargin._parameters import (
    BOOLEAN,
    CALLABLE,
    N_JOBS,
    NON_NEGATIVE,
    NONE,
    POSITIVE,
    RANDOM_STATE,
    SHARE,
    VERBOSE,
    Choice,
    Instance,
    Integer,
    Real,
    Rules,
    all_or_nothing,
    check_parameters,
    check_value,
    seed_from,
)
from fastmargin._training.booster import Booster
from fastmargin._training.constraints import interaction_groups, monotone_trends
from fastmargin._training.monitoring import History, Monitor, Patience, Progress
from fastmargin._training.objective import Objective, Targets
from fastmargin._training.objectives import exact_mean
from fastmargin._training.rows import Rows, hold_out, total_count
from fastmargin._training.settings import MOST_LEAVES, TreeSettings

Callback = Callable[[Progress], object]

_LIST = Instance(list | tuple, "a list")
RULES: Rules = {
    "n_estimators": [Integer(1)],
    "learning_rate": [POSITIVE],
    "max_leaf_nodes": [NONE, Integer(2, MOST_LEAVES)],
    "max_depth": [NONE, Integer(1)],
    "grow_policy": [Choice("best_first", "depthwise")],
    "min_samples_leaf": [Integer(1)],
    "min_child_weight": [NON_NEGATIVE],
    "min_split_gain": [NON_NEGATIVE],
    "l1_regularization": [NON_NEGATIVE],
    "l2_regularization": [Choice("auto"), NON_NEGATIVE],
    "subsample": [SHARE],
    "max_features": [SHARE],
    "max_features_per_tree": [SHARE],
    "max_bins": [Integer(2, 65_535)],
    "monotonic_cst": [NONE, Instance(Iterable, "a sequence or a mapping")],
    "interaction_cst": [Choice(None, "pairwise", "no_interactions"), _LIST],
    "early_stopping": [Choice("auto"), BOOLEAN],
    "validation_fraction": [Real(0, 1, "()")],
    "n_iter_no_change": [Integer(1)],
    "tol": [NON_NEGATIVE],
    "metric": [NONE, Instance(str, "a name"), CALLABLE, _LIST],
    "warm_start": [BOOLEAN],
    "n_jobs": N_JOBS,
    "random_state": RANDOM_STATE,
    "verbose": VERBOSE,
}


class BaseBooster(BoostedModel, ABC):
    """Subclasses set the parameters in RULES, and say how to read and to score their targets."""

    history_: History

    @all_or_nothing
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        offset_val: Any = None,
        callbacks: Sequence[Callback] | None = None,
    ) -> Self:
        """Grow the trees. A fit that fails leaves the earlier model as it was.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (rows, columns)
        y : array-like of shape (rows,)
        sample_weight : array-like of shape (rows,), optional
            Non-negative. A row of weight zero is as good as absent.
        offset : array-like of shape (rows,) or (rows, outputs), optional
            A known part of each raw score, to be given to `predict` too.
        X_val, y_val, sample_weight_val, offset_val : optional
            Validation data, scored after each round for `history_` and early stopping.
        callbacks : list of callables, optional
            Each gets a `Progress` after every round, and ends the fit by returning True.
        """
        validation = {}
        if any(part is not None for part in (X_val, y_val, sample_weight_val, offset_val)):
            if X_val is None or y_val is None or (offset is not None and offset_val is None):
                raise ValueError("Validation needs X_val, y_val and, with an offset, offset_val.")
            validation["validation"] = Given(X_val, y_val, sample_weight_val, offset_val, "_val")
        check_value("callbacks", callbacks, [NONE, _LIST])
        for callback in callbacks or ():
            check_value("Each of callbacks", callback, [CALLABLE])
        self._fit(Given(X, y, sample_weight, offset), validation, callbacks or ())
        return self

    @abstractmethod
    def _check_parameters(self) -> None: ...

    @abstractmethod
    def _reader(self) -> Reader: ...

    @abstractmethod
    def _adopt_loss(self, classes: np.ndarray | None) -> None:
        """Set `loss_`, and whatever else it takes to turn scores into predictions."""

    @abstractmethod
    def _objective(self, targets: Targets, team: Team, cluster: Cluster) -> Objective: ...

    @abstractmethod
    def _metric_input(self, scores: np.ndarray) -> np.ndarray:
        """What a metric is given as the prediction."""

    def _fit(
        self,
        given: Given,
        validation: Mapping[str, Given],
        callbacks: Sequence[Callback],
        cluster: Cluster = LOCAL,
    ) -> None:
        """Fit in place. Of several validation sets, the last decides when to stop."""
        check_parameters(self, RULES)
        self._check_parameters()
        earlier = self._earlier_model()
        reader = replace(self._reader(), cluster=cluster)
        if earlier is not None:
            reader = replace(reader, schema=self._schema, classes=getattr(self, "classes_", None))
        training = reader.read(given)
        others = {name: reader.after(training).read(each) for name, each in validation.items()}
        self._adopt_loss(training.classes)
        team = team_for(self.n_jobs)
        boost = functools.partial(self._boost, training, others, callbacks, earlier, team, cluster)
        trees, base_scores = team.hold(boost)
        if not np.isfinite(trees.value).all():
            raise FloatingPointError("Training diverged; lower learning_rate or add a penalty.")
        if earlier is not None:
            trees = Trees.concatenate([earlier.trees, trees])
        ensemble = Ensemble(trees, base_scores, training.schema.n_columns)
        ensemble.prepare()
        self._adopt(training.schema, ensemble)

    def _boost(
        self,
        training: Prepared,
        others: Mapping[str, Prepared],
        callbacks: Sequence[Callback],
        earlier: Ensemble | None,
        team: Team,
        cluster: Cluster,
    ) -> tuple[Trees, np.ndarray]:
        """The new trees and the base scores. Sets `n_iter_` and `history_`."""
        make_objective = functools.partial(self._objective, team=team, cluster=cluster)
        objective = make_objective(training.targets)
        settings = self._tree_settings(training, objective)
        monitor = self._monitor(training, objective, bool(others), callbacks)
        if earlier is not None:
            monitor.history = copy.deepcopy(self.history_)
        bins = learn_bins(
            training.table,
            training.schema.n_levels,
            self.max_bins,
            team,
            cluster,
            training.row_ids,
        )
        rows = self._binned(training, bins, team, earlier)
        watched = {name: self._binned(each, bins, team, earlier) for name, each in others.items()}
        if monitor.patience is not None and not watched:
            rows, watched["validation"] = self._split(rows, training, settings.seed, cluster)
        so_far = () if earlier is None else (earlier.base_scores, self.n_iter_)
        booster = Booster(bins, rows, make_objective, settings, *so_far)
        scored = {"training": booster.training} if self._scores_training(watched, monitor) else {}
        scored |= {name: booster.watch(each) for name, each in watched.items()}
        self.n_iter_ = monitor.run(booster, scored, self.n_estimators)
        self.history_ = monitor.history
        return booster.trees(self.n_iter_), booster.base_scores

    def _earlier_model(self) -> Ensemble | None:
        if not (self.warm_start and self.__sklearn_is_fitted__()):
            return None
        if self.n_estimators < self.n_iter_:
            raise ValueError(
                f"With warm_start, n_estimators={self.n_estimators} must be at least the "
                f"{self.n_iter_} rounds already fitted."
            )
        before = self.loss_
        self._adopt_loss(getattr(self, "classes_", None))
        n_outputs = self._reader().n_regression_outputs
        if self.loss_ != before or (before == "quantile" and n_outputs != self._ensemble.n_outputs):
            raise ValueError(f"With warm_start, the loss must stay as it was: {before!r}.")
        return self._ensemble

    def _binned(self, data: Prepared, bins: Bins, team: Team, earlier: Ensemble | None) -> Rows:
        codes = apply_bins(data.table, bins, team)
        prior = None if earlier is None else earlier.raw_scores(data.table, team).T
        return Rows(codes, data.targets, data.row_ids, prior)

    def _tree_settings(self, training: Prepared, objective: Objective) -> TreeSettings:
        n_classes = 0 if training.classes is None else len(training.classes)
        automatic = isinstance(self.l2_regularization, str)
        return TreeSettings(
            learning_rate=self.learning_rate,
            max_leaf_nodes=self.max_leaf_nodes,
            max_depth=self.max_depth,
            depthwise=self.grow_policy == "depthwise",
            min_samples_leaf=self.min_samples_leaf,
            min_child_weight=self.min_child_weight,
            min_split_gain=self.min_split_gain,
            l1_regularization=self.l1_regularization,
            l2_regularization=_mean_weight(objective) if automatic else self.l2_regularization,
            subsample=self.subsample,
            max_features_per_tree=self.max_features_per_tree,
            max_features=self.max_features,
            monotone=monotone_trends(self.monotonic_cst, training.schema, n_classes),
            interactions=interaction_groups(self.interaction_cst, training.schema),
            seed=seed_from(self.random_state),
        )

    def _monitor(
        self,
        training: Prepared,
        objective: Objective,
        has_validation: bool,
        callbacks: Sequence[Callback],
    ) -> Monitor:
        stops = self._stops_early(has_validation)
        loss = loss_metric(objective.metric_name, may_overflow=training.classes is None)
        metrics = chosen_metrics(self.metric, loss, self._metric_input, training.classes)
        if callable(self.loss) and self.metric is None:
            if stops or has_validation:
                raise ValueError("A custom loss needs a metric to score validation data.")
            metrics = []
        patience = Patience(self.n_iter_no_change, self.tol) if stops else None
        return Monitor(metrics, patience, callbacks, bool(self.verbose))

    def _stops_early(self, has_validation: bool) -> bool:
        stops = has_validation if self.early_stopping == "auto" else self.early_stopping
        if not stops:
            self._warn_if_set(["n_iter_no_change", "tol"], "without early stopping")
        if not stops or has_validation:
            self._warn_if_set(["validation_fraction"], "unless the fit holds rows out itself")
        return bool(stops)

    def _scores_training(self, watched: Mapping[str, Rows], monitor: Monitor) -> bool:
        """It takes time, so it is done only for a reader."""
        has_reader = monitor.callbacks or monitor.show_progress
        return self.metric is not None or bool(has_reader and not watched)

    def _split(self, rows: Rows, data: Prepared, seed: int, cluster: Cluster) -> tuple[Rows, Rows]:
        y = rows.targets.y
        strata = np.zeros(len(y), np.uint8) if data.classes is None else y
        held = hold_out(strata, rows.ids, self.validation_fraction, seed, cluster)
        if not total_count(int(held.sum()), cluster):
            raise ValueError(
                f"validation_fraction={self.validation_fraction} of these few samples leaves none "
                "to stop on. Raise it, or set early_stopping=False."
            )
        return rows.take(np.flatnonzero(~held)), rows.take(np.flatnonzero(held))

    def _warn_if_set(self, names: list[str], when: str) -> None:
        defaults = type(self).__init__.__kwdefaults__ or {}
        for name in names:
            if name in defaults and not np.array_equal(getattr(self, name), defaults[name]):
                warnings.warn(f"{name} has no effect {when}.", UserWarning, stacklevel=6)


def _mean_weight(objective: Objective) -> float:
    weight = objective.targets.weight
    return 1.0 if weight is None else exact_mean(weight, None, objective.team, objective.cluster)
