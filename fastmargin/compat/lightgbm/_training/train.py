"""LightGBM's `train`."""

from typing import Any

import numpy as np

from fastmargin.compat._shared.options import as_list
from fastmargin.compat.lightgbm._booster.booster import Booster
from fastmargin.compat.lightgbm._booster.job import Job
from fastmargin.compat.lightgbm._dataset.dataset import Dataset, check_dataset
from fastmargin.compat.lightgbm._training.rounds import earlier_model, run, with_rounds
from fastmargin.compat.lightgbm.callback import EvalResult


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
    """Train a booster. Unless it is kept in training, its trees end at the best iteration."""
    check_dataset(train_set, "train_set", "train")
    job = Job(with_rounds(params, num_boost_round), train_set, earlier_model(init_model))
    booster, sets = Booster()._begin(job, train_set), as_list(valid_sets)
    for name, each in zip(_names(train_set, sets, as_list(valid_names)), sets, strict=True):
        if each is train_set:
            booster.set_train_data_name(name)
        else:
            booster.add_valid(each, name)

    def evaluate() -> list[EvalResult]:
        return (booster.eval_train(feval) if train_set in sets else []) + booster.eval_valid(feval)

    booster.best_iteration, first = 0, booster.current_iteration()
    booster.best_iteration, results = run(job, booster, [booster], first, evaluate, callbacks)
    for set_name, metric_name, value, *_ in results:
        booster.best_score[set_name][metric_name] = np.float64(value)
    if not keep_training_booster:
        booster.free_dataset()
        booster._latest = booster._part(*booster._rounds(0, None))
    return booster


def _names(train_set: Dataset, sets: list, given: list[str]) -> list[str]:
    if len(set(given)) < len(given):
        raise ValueError(f"The names of the validation sets must differ; got {given}.")
    for place, each in enumerate(sets):
        if not isinstance(each, Dataset):
            kind = type(each)
            raise TypeError(
                f"Every item in valid_sets must be a Dataset object. Item {place} has type "
                f"{kind.__name__!r}. It is from {kind.__module__}, not fastmargin.compat.lightgbm."
            )
    usual = ["training" if each is train_set else f"valid_{k}" for k, each in enumerate(sets)]
    return given[: len(sets)] + usual[len(given) :]
