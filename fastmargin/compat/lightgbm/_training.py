"""LightGBM's `train` and `cv`."""

import json
import os
import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold

from fastmargin._objectives.metrics import EvalSet
from fastmargin._parameters import Integer, check_value
from fastmargin._training.session import boost
from fastmargin.compat._shared.binning import Binning
from fastmargin.compat._shared.fitting import PeerSession
from fastmargin.compat._shared.options import as_list, refuse
from fastmargin.compat._shared.recipe import Data
from fastmargin.compat.lightgbm._booster import Booster
from fastmargin.compat.lightgbm._dataset import Dataset
from fastmargin.compat.lightgbm._metrics import chosen_metrics
from fastmargin.compat.lightgbm._objectives import make_loss
from fastmargin.compat.lightgbm._parameters import (
    make_recipe,
    read_settings,
    with_default,
    with_value,
)
from fastmargin.compat.lightgbm.callback import (
    CallbackEnv,
    EvalResult,
    _named_figures,
    early_stopping,
)


class CVBooster:
    """The `boosters` of the folds. Any method of theirs gives a list of their results."""

    def __init__(self) -> None:
        self.boosters: list[Booster] = []
        self.best_iteration = -1

    def model_to_string(
        self,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
    ) -> str:
        """One JSON text that holds the text of each booster."""
        options = num_iteration, start_iteration, importance_type
        texts = [booster.model_to_string(*options) for booster in self.boosters]
        return json.dumps({"boosters": texts, "best_iteration": self.best_iteration})

    def __getattr__(self, name: str) -> Callable[..., list]:
        if name.startswith("_") or not hasattr(Booster, name):
            raise AttributeError(name)
        if name == "save_model":
            refuse("CVBooster.save_model", "Save each of its boosters, or pickle it.")
        return lambda *args, **kwargs: [getattr(b, name)(*args, **kwargs) for b in self.boosters]


class _Job:
    """One call's parameters and binned data, from which its boosters start."""

    def __init__(self, params: dict[str, Any], train_set: Dataset, feval: Any, init: Any) -> None:
        _check_dataset(train_set, "train_set")
        self.params = train_set._inherited_params(params)
        self.settings, self.functions = read_settings(self.params), as_list(feval)
        earlier = None if init is None else earlier_booster(init)._in_codes()
        self._train_set, self._continues = train_set, earlier is not None
        self._data, root = self._read(train_set), train_set._root()
        rules = root._column_rules(self.settings)
        loss = make_loss(self.settings, self._data)
        recipe = make_recipe(self.settings, loss, rules.categorical)
        self.binning = Binning(recipe, root._features(), earlier, rules)

    def start(self, train_set: Dataset, sets: dict[str, Dataset]) -> "_Learner":
        data = self._data if train_set is self._train_set else self._read(train_set)
        session = PeerSession(self.binning, data)
        watched = {
            name: (each, session.watch_data(data if each is train_set else self._read(each)))
            for name, each in sets.items()
        }
        return _Learner(self, session, watched)

    def run(
        self,
        model: Any,
        first: int,
        learners: list["_Learner"],
        evaluate: Callable[[], list[EvalResult]],
        callbacks: Any,
    ) -> tuple[int, list[EvalResult]]:
        """Returns the best iteration, from 1 (0 if nothing chose one), and the results to keep."""
        ordered, n_rounds = self._ordered(callbacks), self.settings["num_iterations"]
        best, results = 0, list[EvalResult]()

        def call_back(before: bool, iteration: int) -> None:
            for call in ordered:
                if bool(getattr(call, "before_iteration", False)) == before:
                    known = None if before else results
                    call(CallbackEnv(model, self.params, iteration, first, first + n_rounds, known))

        def should_stop(done: int) -> bool:
            nonlocal best, results
            results = evaluate()
            try:
                call_back(False, first + done - 1)
            except Exception as signal:
                # By name, since a callback of LightGBM's own raises LightGBM's own class.
                if all(cls.__name__ != "EarlyStopException" for cls in type(signal).__mro__):
                    raise
                best, results = vars(signal)["best_iteration"] + 1, vars(signal)["best_score"]
                return True
            return False

        sessions = [learner.session for learner in learners]
        boost(sessions, n_rounds, should_stop, lambda done: call_back(True, first + done))
        for learner in learners:
            learner.booster._detach()
        return best, results

    def _ordered(self, callbacks: Any) -> list:
        callbacks, s = as_list(callbacks), self.settings
        if s["early_stopping_round"] > 0:
            options = s["first_metric_only"], s["verbosity"] > 0, s["early_stopping_min_delta"]
            callbacks.append(early_stopping(s["early_stopping_round"], *options))
        return sorted(callbacks, key=lambda call: getattr(call, "order", -1))

    def _read(self, dataset: Dataset) -> Data:
        data = dataset._read()
        if self._continues and data.offset is not None:
            warnings.warn("init_model takes the place of init_score, as in LightGBM.", stacklevel=4)
            return replace(data, offset=None)
        return data


class _Learner:
    """A booster in training, with the sets that it is scored on."""

    def __init__(
        self, job: _Job, session: PeerSession, watched: dict[str, tuple[Dataset, EvalSet]]
    ) -> None:
        self.job, self.session, self.watched = job, session, watched
        self.metrics = chosen_metrics(job.settings) if watched else []
        self.booster = Booster(job.params)
        if callable(job.settings["objective"]):  # the function may not survive a pickle
            self.booster.params = with_value(job.params, "objective", "custom")
        self.booster._session, self.booster._n_jobs = session, job.binning.recipe.n_jobs

    def evaluate(self) -> list[EvalResult]:
        results = []
        for name, (dataset, rows) in self.watched.items():
            figures = [(m.name, m.measure(rows), m.greater_is_better) for m in self.metrics]
            for function in self.job.functions:
                returned = function(rows.predictions(), dataset)
                figures += returned if isinstance(returned, list) else [returned]
            results += [EvalResult(name, label, value, up) for label, value, up in figures]
        return results


def train(
    params: dict[str, Any],
    train_set: Dataset,
    num_boost_round: int = 100,
    valid_sets: Any = None,
    valid_names: Any = None,
    feval: Any = None,
    init_model: Any = None,
    keep_training_booster: bool = False,
    callbacks: Any = None,
) -> Booster:
    """Train a booster. After early stopping it keeps the trees up to the best iteration."""
    job = _Job(
        with_default(params, "num_iterations", num_boost_round), train_set, feval, init_model
    )
    sets = _named_sets(train_set, as_list(valid_sets), as_list(valid_names))
    learner = job.start(train_set, sets)
    booster, first = learner.booster, learner.session.first_round
    booster._train_data_name = next((name for name in sets if sets[name] is train_set), "")
    booster.best_iteration = 0
    booster.best_iteration, results = job.run(
        booster, first, [learner], learner.evaluate, callbacks
    )
    for set_name, metric_name, value, *_ in results:
        booster.best_score[set_name][metric_name] = np.float64(value)
    if booster.best_iteration and not keep_training_booster:
        booster._latest = booster._part(*booster._rounds(0, None))
    return booster


def cv(
    params: dict[str, Any],
    train_set: Dataset,
    num_boost_round: int = 100,
    folds: Any = None,
    nfold: int = 5,
    stratified: bool = True,
    shuffle: bool = True,
    metrics: Any = None,
    feval: Any = None,
    init_model: Any = None,
    fpreproc: Any = None,
    seed: int = 0,
    callbacks: Any = None,
    eval_train_metric: bool = False,
    return_cvbooster: bool = False,
) -> dict[str, Any]:
    """Train on every fold in step, and give each metric's mean and deviation after each round."""
    _check_dataset(train_set, "train_set")
    params = with_default(params, "num_iterations", num_boost_round)
    params = params if metrics is None else with_value(params, "metric", metrics)
    job = _Job(params, train_set, feval, init_model)
    history: dict[str, Any] = {}
    cvbooster = CVBooster()

    def learner_of(fitted_rows: Any, held_rows: Any) -> _Learner:
        fitted, held, own_job = train_set.subset(fitted_rows), train_set.subset(held_rows), job
        if fpreproc is not None:
            fitted, held, own_params = fpreproc(fitted, held, dict(params))
            own_job = _Job(own_params, fitted, feval, init_model)
            own_job.binning.team = job.binning.team
        return own_job.start(
            fitted, ({"train": fitted} if eval_train_metric else {}) | {"valid": held}
        )

    splits = _splits(train_set, folds, nfold, stratified, shuffle, seed)
    if not (learners := [learner_of(*split) for split in splits]):
        raise ValueError("folds holds no pair of training and test rows.")
    cvbooster.boosters = [learner.booster for learner in learners]
    best, _ = job.run(cvbooster, 0, learners, lambda: _summaries(learners, history), callbacks)
    for learner in learners if best else ():
        learner.booster.best_iteration = learner.session.first_round + best
    cvbooster.best_iteration = best or -1
    history = {name: curve[: best or None] for name, curve in history.items()}
    return history | ({"cvbooster": cvbooster} if return_cvbooster else {})


def _summaries(learners: list[_Learner], history: dict[str, Any]) -> list[EvalResult]:
    summaries = []
    for results in zip(*[learner.evaluate() for learner in learners], strict=True):
        set_name, metric_name, _, maximize = results[0][:4]
        values = [result.metric_value for result in results]
        mean, deviation = float(np.mean(values)), float(np.std(values))
        summaries.append(EvalResult(set_name, metric_name, mean, maximize, deviation))
        for name, value in _named_figures(summaries[-1]):
            history.setdefault(f"{set_name} {name}", []).append(value)
    return summaries


def _splits(
    dataset: Dataset, folds: Any, n_folds: int, stratified: bool, shuffle: bool, seed: int
) -> Iterable:
    """The same rows as LightGBM takes for the same seed."""
    n_rows, labels = dataset.num_data(), dataset.get_label()
    if folds is not None:
        return folds.split(np.empty(n_rows), labels) if hasattr(folds, "split") else folds
    check_value("nfold", n_folds, [Integer(2, n_rows)])
    if stratified:
        splitter = StratifiedKFold(n_folds, shuffle=shuffle, random_state=seed if shuffle else None)
        return splitter.split(np.empty(n_rows), labels)
    order = np.random.RandomState(seed).permutation(n_rows) if shuffle else np.arange(n_rows)
    return [(np.setdiff1d(order, held), held) for held in np.array_split(order, n_folds)]


def _named_sets(train_set: Dataset, sets: list, names: list[str]) -> dict[str, Dataset]:
    """The training set comes first, wherever it was listed."""
    pairs = []
    for position, each in enumerate(sets):
        _check_dataset(each, "Each of valid_sets")
        usual = "training" if each is train_set else f"valid_{position}"
        pairs.append((names[position] if position < len(names) else usual, each))
    if len(set(names)) < len(names):
        raise ValueError(f"The names of the validation sets must differ; got {names}.")
    return dict(sorted(pairs, key=lambda pair: pair[1] is not train_set))


def _check_dataset(value: Any, name: str) -> None:
    if not isinstance(value, Dataset):
        kind = f"{type(value).__module__}.{type(value).__name__}"
        raise TypeError(f"{name} must be a fastmargin.compat.lightgbm.Dataset, not a {kind}.")


def earlier_booster(init_model: Any) -> Booster:
    """From a path, or from a booster or an estimator, ours or LightGBM's own."""
    booster = getattr(init_model, "booster_", init_model)
    if isinstance(booster, str | os.PathLike):
        booster = Booster(model_file=booster)
    elif not isinstance(booster, Booster):
        if not hasattr(booster, "model_to_string"):
            raise TypeError(f"init_model must be a path, a Booster or a model; got {init_model!r}.")
        booster = Booster(model_str=booster.model_to_string(num_iteration=-1))
    return booster
