"""LightGBM's `cv`."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedKFold

from fastmargin._parameters import Integer, check_value
from fastmargin.compat.lightgbm._booster.booster import Booster
from fastmargin.compat.lightgbm._booster.job import Job
from fastmargin.compat.lightgbm._dataset.dataset import Dataset, check_dataset
from fastmargin.compat.lightgbm._dataset.queries import query_codes
from fastmargin.compat.lightgbm._metrics import is_ranking
from fastmargin.compat.lightgbm._parameters import with_value
from fastmargin.compat.lightgbm._training.cv_booster import CVBooster
from fastmargin.compat.lightgbm._training.rounds import earlier_model, run, with_rounds
from fastmargin.compat.lightgbm.callback import EvalResult, _named_figures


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
    check_dataset(train_set, "train_set", "cv")
    params = with_rounds(params, num_boost_round)
    params = params if metrics is None else with_value(params, "metric", metrics)
    job = Job(params, train_set, earlier_model(init_model))
    history: dict[str, Any] = {}

    def booster_of(fitted_rows: Any, held_rows: Any) -> Booster:
        fitted, held, own_job = train_set.subset(fitted_rows), train_set.subset(held_rows), job
        if fpreproc is not None:
            fitted, held, own_params = fpreproc(fitted, held, dict(params))
            for each in (fitted, held):
                check_dataset(each, "a result of fpreproc", "cv")
            own_job = Job(own_params, fitted, job.earlier)
            own_job.binning.team = job.binning.team
        booster = Booster()._begin(own_job, fitted)
        if eval_train_metric:
            booster.add_valid(fitted, "train")
        return booster.add_valid(held, "valid")

    def evaluate() -> list[EvalResult]:
        return _summaries([booster.eval_valid(feval) for booster in boosters], history)

    if folds is None and train_set.group is not None and is_ranking(job.settings):
        check_value("nfold", nfold, [Integer(2, int(np.count_nonzero(train_set.group)))])
        folds = GroupKFold(nfold)
    splits, cvbooster = _splits(train_set, folds, nfold, stratified, shuffle, seed), CVBooster()
    boosters = cvbooster.boosters = [booster_of(*split) for split in splits]
    if not boosters:
        raise ValueError("folds holds no pair of training and test rows.")
    first = boosters[0].current_iteration()
    best, _ = run(job, cvbooster, boosters, 0, evaluate, callbacks)
    for booster in boosters if best else ():
        booster.best_iteration = first + best
    cvbooster.best_iteration = best or -1
    history = {name: curve[: best or None] for name, curve in history.items()}
    return history | ({"cvbooster": cvbooster} if return_cvbooster else {})


def _summaries(by_fold: list[list[EvalResult]], history: dict[str, Any]) -> list[EvalResult]:
    summaries = []
    for results in zip(*by_fold, strict=True):
        set_name, metric_name, _, maximize = results[0][:4]
        values = np.array([result.metric_value for result in results], np.float64)
        mean = float(values.sum()) / len(values)  # much quicker than np.mean and np.std
        deviation = math.sqrt(np.square(values - mean).sum() / len(values))
        summaries.append(EvalResult(set_name, metric_name, mean, maximize, deviation))
        for name, value in _named_figures(summaries[-1]):
            history.setdefault(f"{set_name} {name}", []).append(value)
    return summaries


def _splits(
    dataset: Dataset, folds: Any, n_folds: int, stratified: bool, shuffle: bool, seed: int
) -> Iterable:
    """The same rows as LightGBM takes for the same seed."""
    n_rows, labels = dataset.num_data(), dataset.get_label()
    if hasattr(folds, "split"):
        queries = query_codes(dataset.group, n_rows)
        by_query = {} if queries is None else {"groups": queries}
        return folds.split(np.empty(n_rows), labels, **by_query)
    if folds is not None:
        return folds
    check_value("nfold", n_folds, [Integer(2, n_rows)])
    if stratified:
        splitter = StratifiedKFold(n_folds, shuffle=shuffle, random_state=seed if shuffle else None)
        return splitter.split(np.empty(n_rows), labels)
    order = np.random.RandomState(seed).permutation(n_rows) if shuffle else np.arange(n_rows)
    return [(np.delete(np.arange(n_rows), held), held) for held in np.array_split(order, n_folds)]
