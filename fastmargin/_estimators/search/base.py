"""The fit that the cross-validated classifier and regressor share."""

import copy
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone

from fastmargin import _parameters as rules
from fastmargin._data.reader import EncodedData, RawData
from fastmargin._data.schema import count_rows
from fastmargin._estimators.boosted import BoostedEstimator
from fastmargin._estimators.boosting.booster import BaseBooster
from fastmargin._estimators.boosting.plan import RULES, BoosterPlan
from fastmargin._estimators.datasets import binning_of, unpacked
from fastmargin._estimators.search.candidates import (
    Lineup,
    Params,
    listed_candidates,
    random_draws,
    start_settings,
    thorough_settings,
    tree_sizes,
    unlike_trees,
)
from fastmargin._estimators.search.cv_results import results_table
from fastmargin._estimators.search.folded_data import FoldedData
from fastmargin._estimators.search.folds import Split, are_ordered, make_splits
from fastmargin._estimators.search.out_of_fold import out_of_fold
from fastmargin._estimators.search.stages import run_stages
from fastmargin._estimators.tree_estimator import model_of
from fastmargin._training.selection import Race, RaceRules, Trial

_RULES: rules.Rules = {
    "param_grid": [rules.NONE, rules.Instance(Mapping, "a mapping"), rules.LIST],
    "scoring": [rules.NONE, rules.Instance(str, "a scorer's name"), rules.CALLABLE],
    "refit": [rules.BOOLEAN],
    "prune": [rules.BOOLEAN],
    "blend": [rules.Choice("auto"), rules.BOOLEAN],
    "time_budget": [rules.NONE, rules.POSITIVE],
    "n_jobs": rules.N_JOBS,
    "random_state": rules.RANDOM_STATE,
    "verbose": rules.VERBOSE,
}


class BaseSearch(BoostedEstimator, ABC):
    """Subclasses set the parameters in _RULES, `estimator` and `cv`."""

    blend: bool | str = False
    time_budget: float | None = None
    _booster_class: ClassVar[type[BaseBooster]]
    # Scorers that are metrics of our own, which can judge a candidate after every round.
    _metric_of_scorer: ClassVar[dict[str, str]]

    @rules.all_or_nothing
    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        offset: Any = None,
    ) -> Self:
        """Run the search. A fit that fails leaves the earlier model as it was.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (rows, columns), or Dataset
            A Dataset brings its own y, weights, groups and offset.
        y : array-like of shape (rows,), or (rows, targets) for several targets or labels
        sample_weight : array-like of shape (rows,), optional
            Weighs both the training and the scores. A row of weight zero is as good as absent.
        groups : array-like of shape (rows,), optional
            Passed to a splitter. With a number of folds, each group stays within one fold. Target
            statistics never draw on a row's own group.
        offset : array-like of shape (rows,) or (rows, outputs), optional
            A known part of each raw score, to be given to `predict` too.
        """
        rules.check_parameters(self, _RULES)
        deadline = time.monotonic() + (self.time_budget or math.inf)
        blends = self._blends()
        raw = unpacked(RawData(X, y, sample_weight, offset, groups), takes=("offset", "groups"))
        base = self._base()
        base.set_params(**(shared := binning_of(raw, base)))
        listed = None if self.param_grid is None else listed_candidates(self.param_grid, base)
        if fixed := shared.keys() & {name for each in listed or () for name in each}:
            raise ValueError(f"param_grid cannot vary {min(fixed)}, which the Dataset sets.")
        data, splits = self._read(base, raw)
        n_rows, asked = len(data.targets), copy.copy(base)
        if self.estimator is None or listed is None:
            shared |= thorough_settings(base, n_rows)
        base.set_params(**shared)
        shared.pop("n_iter_no_change", None)  # of no use to a booster made from `best_params_`
        base.metric, scoring = self._yardstick(base, listed or [{}])
        folded = FoldedData(base, raw, data, splits, scoring)
        lineup = Lineup(listed) if listed else self._lineup(asked, folded, data)
        race_rules = RaceRules(self.prune, blends, are_ordered(splits, n_rows), deadline)
        race, params = run_stages(folded, lineup, race_rules, self.verbose or base.verbose)
        self._record(race, [shared | each for each in params])
        held_out = map(race.held_out, range(len(splits)))
        self._keep_predictions(out_of_fold(held_out, splits, data, count_rows(raw.X)), data)
        if self.refit:
            del race, folded, held_out
            best = self._refit(self._best_booster(base), raw)
        else:
            best = folded.fitted(params[self.best_index_], race.blend.model())
        self._adopt(model_of(best))
        return self

    @property
    def best_estimator_(self) -> BaseBooster:
        """The booster with `best_params_`, fitted on all rows. It needs `refit=True`."""
        model = model_of(self)
        best = self._best_booster(self._base())
        of_one_fit = best.parallel_trees * (1 if best.vector_leaves else model.n_outputs)
        if model.trees_per_round != of_one_fit or not self.refit:
            raise AttributeError("best_estimator_ needs refit=True; the search itself predicts.")
        best.history_ = {}
        return BoosterPlan(best).adopt(model, model.costs, best.random_state)

    @abstractmethod
    def _default_metric(self, boosters: Sequence[BaseBooster]) -> str:
        """A metric by which these can all be compared."""

    def _read(self, base: BaseBooster, raw: RawData) -> tuple[EncodedData, list[Split]]:
        """The rows and their folds."""
        data = BoosterPlan(base).reader().read(raw)
        return data, make_splits(self.cv, raw, data, base.random_state)

    def _refit(self, best: BaseBooster, raw: RawData) -> BaseBooster:
        """By its plan, since `fit` takes no groups for the target statistics to keep apart."""
        BoosterPlan(best).fit(raw, {}, ())
        return best

    def _lineup(self, asked: BaseBooster, folded: FoldedData, data: EncodedData) -> Lineup:
        """The built-in candidates, for the estimator as the user gave it."""
        n_rows = len(data.targets)
        start = start_settings(asked, data.schema) if folded.allows_start() else {}
        has_own_size = tree_sizes(asked, n_rows) == [{}] and self.blend in ("auto", False)
        first = [{}] if has_own_size else unlike_trees(asked, n_rows, start)
        return Lineup(first, draws=random_draws(asked, n_rows, start))

    def _keep_predictions(self, predictions: np.ndarray, data: EncodedData) -> None:
        self.oof_prediction_ = predictions

    def _blends(self) -> bool:
        if self.blend == "auto":
            return self.param_grid is None and not self.refit
        if self.blend and self.refit:
            raise ValueError("refit=True keeps the winner alone, so it cannot go with blend=True.")
        return bool(self.blend)

    def _base(self) -> BaseBooster:
        """A copy of the estimator, with this search's threads and a seed fixed once."""
        kind = self._booster_class
        allowed: list[rules.Rule] = [rules.NONE, rules.Instance(kind, f"a {kind.__name__}")]
        rules.check_value("estimator", self.estimator, allowed)
        base = kind() if self.estimator is None else clone(self.estimator)
        rules.check_parameters(base, RULES)
        if base.warm_start:
            raise ValueError("A search starts afresh, so its estimator cannot have warm_start.")
        state = base.random_state if self.random_state is None else self.random_state
        n_jobs = base.n_jobs if self.n_jobs is None else self.n_jobs
        return base.set_params(random_state=rules.seed_from(state), n_jobs=n_jobs)

    def _yardstick(self, base: BaseBooster, candidates: list[Params]) -> tuple[Any, Any]:
        """The metric that chooses the rounds, and the scorer, if any, that then ranks."""
        if base.metric is not None:
            return base.metric, self.scoring
        if isinstance(self.scoring, str) and self.scoring in self._metric_of_scorer:
            return self._metric_of_scorer[self.scoring], None
        boosters = [copy.copy(base).set_params(**each) for each in candidates]
        return self._default_metric(boosters), self.scoring

    def _record(self, race: Race, params: list[Params]) -> None:
        trials, self.n_splits_ = race.trials, len(race.winner.runs)
        scores = np.full((len(trials), self.n_splits_), np.nan)
        for row, trial in zip(scores, trials, strict=True):
            row[: len(trial.scores)] = trial.scores
        dropped = np.array([trial.dropped for trial in trials])
        params = [
            each | {"n_estimators": t.n_rounds} for each, t in zip(params, trials, strict=True)
        ]
        self.cv_results_ = results_table(params, scores, dropped) | {
            "mean_fit_time": np.array([_mean_seconds(trial) for trial in trials]),
            "dropped": dropped,
        }
        self.best_index_ = trials.index(race.winner)
        self.best_score_ = float(self.cv_results_["mean_test_score"][self.best_index_])
        self.best_params_ = params[self.best_index_]
        weights = dict(zip(race.blend.trials, race.blend.weights, strict=True))
        self.blend_weights_ = np.array([weights.get(trial, 0.0) for trial in trials])
        self.blend_score_ = race.blend.mean_score() if len(weights) > 1 else self.best_score_
        if np.isnan(self.best_score_):
            raise ValueError(f"scoring={self.scoring!r} is NaN on some fold for every candidate.")

    def _best_booster(self, base: BaseBooster) -> BaseBooster:
        defaults = type(base).__init__.__kwdefaults__ or {}
        stopping = ("early_stopping", "n_iter_no_change", "tol", "validation_fraction", "metric")
        return base.set_params(**self.best_params_ | {name: defaults[name] for name in stopping})


def _mean_seconds(trial: Trial) -> float:
    return sum(run.seconds for run in trial.runs) / len(trial.runs)
