"""The fit that the cross-validated classifier and regressor share."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from tqdm.auto import tqdm

from fastmargin import _parameters as rules
from fastmargin._data.reader import EncodedData, RawData
from fastmargin._estimators.boosted import BoostedEstimator
from fastmargin._estimators.boosting.booster import BaseBooster
from fastmargin._estimators.boosting.plan import RULES, BoosterPlan
from fastmargin._estimators.datasets import binning_of, unpacked
from fastmargin._estimators.search.candidates import (
    Params,
    listed_candidates,
    thorough_settings,
    tree_sizes,
)
from fastmargin._estimators.search.cv_results import results_table
from fastmargin._estimators.search.folded_data import FoldedData
from fastmargin._estimators.search.folds import Split, make_splits
from fastmargin._estimators.tree_estimator import model_of
from fastmargin._kernels.runtime.threads import thread_count
from fastmargin._training.selection import Race, Trial, Workers

_RULES: rules.Rules = {
    "param_grid": [rules.NONE, rules.Instance(Mapping, "a mapping"), rules.LIST],
    "scoring": [rules.NONE, rules.Instance(str, "a scorer's name"), rules.CALLABLE],
    "refit": [rules.BOOLEAN],
    "prune": [rules.BOOLEAN],
    "n_jobs": rules.N_JOBS,
    "random_state": rules.RANDOM_STATE,
    "verbose": rules.VERBOSE,
}


class BaseSearch(BoostedEstimator, ABC):
    """Subclasses set the parameters in _RULES, `estimator` and `cv`."""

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
            Passed to a splitter. With a number of folds, each group stays within one fold.
        offset : array-like of shape (rows,) or (rows, outputs), optional
            A known part of each raw score, to be given to `predict` too.
        """
        rules.check_parameters(self, _RULES)
        raw = unpacked(RawData(X, y, sample_weight, offset, groups), takes=("offset", "groups"))
        base = self._base()
        base.set_params(**(shared := binning_of(raw, base)))
        listed = None if self.param_grid is None else listed_candidates(self.param_grid, base)
        if fixed := shared.keys() & {name for each in listed or () for name in each}:
            raise ValueError(f"param_grid cannot vary {min(fixed)}, which the Dataset sets.")
        data, splits = self._read(base, raw)
        n_rows = len(data.targets)
        if self.estimator is None or listed is None:
            shared |= thorough_settings(base, n_rows)
        base.set_params(**shared)
        shared.pop("n_iter_no_change", None)  # of no use to a booster made from `best_params_`
        first = listed or tree_sizes(base, n_rows)
        base.metric, scoring = self._yardstick(base, first)
        folded = FoldedData(base, raw, data, splits, scoring)
        race, params = self._race(folded, first, [] if listed else self._refinements(base))
        self._record(race, [shared | each for each in params])
        if self.refit:
            race.winner.release()
            del race, folded
            best = self._refit(self._best_booster(base), raw)
        else:
            best = folded.fitted(params[self.best_index_], race.winner.average())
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
        """The rows and their folds. The groups serve the folds only, and are no queries."""
        data = BoosterPlan(base).reader().read(raw)
        splits = make_splits(self.cv, raw, data, base.random_state)
        return replace(data, targets=replace(data.targets, groups=None)), splits

    def _refit(self, best: BaseBooster, raw: RawData) -> BaseBooster:
        return best.fit(raw.X, raw.y, raw.sample_weight, offset=raw.offset)

    def _refinements(self, base: BaseBooster) -> list[Params]:
        """The changes to try on the best size of tree."""
        return []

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

    def _race(
        self, folded: FoldedData, first: list[Params], refinements: list[Params]
    ) -> tuple[Race, list[Params]]:
        """Race the first candidates, then each refinement of their winner."""
        if refinements:
            first = [each | {"loss": "logistic", "margin_width": 1.0} for each in first]
        candidates = [folded.candidate(each) for each in first]
        folds, n_threads = candidates[0].folds, thread_count(folded.base.n_jobs)
        n_fits = (len(first) + len(refinements)) * len(folds)
        quiet = not (self.verbose or folded.base.verbose)
        with (
            Workers(n_threads, folds[0].n_cells * candidates[0].objective.n_outputs) as workers,
            tqdm(total=n_fits, unit="fit", miniters=0, disable=quiet) as bar,
        ):
            race = Race(workers, self.prune, bar.update)
            race.enter(candidates)
            second = [first[race.trials.index(race.winner)] | each for each in refinements]
            # These seldom gain much, so each must lead on the first folds to earn the rest.
            race.enter([folded.candidate(each) for each in second], lenient=False)
        return race, first + second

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
        if np.isnan(self.best_score_):
            raise ValueError(f"scoring={self.scoring!r} is NaN on some fold for every candidate.")

    def _best_booster(self, base: BaseBooster) -> BaseBooster:
        defaults = type(base).__init__.__kwdefaults__ or {}
        stopping = ("early_stopping", "n_iter_no_change", "tol", "validation_fraction", "metric")
        return base.set_params(**self.best_params_ | {name: defaults[name] for name in stopping})


def _mean_seconds(trial: Trial) -> float:
    return sum(run.seconds for run in trial.runs) / len(trial.runs)
