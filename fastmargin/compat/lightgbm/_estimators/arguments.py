"""From the arguments of an estimator's `fit` to those of `train`."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from fastmargin.compat._shared.options import as_list
from fastmargin.compat.lightgbm._dataset.dataset import Dataset


def eval_pairs(eval_set: Any, eval_X: Any, eval_y: Any) -> list:
    if eval_X is None and eval_y is None:
        return [eval_set] if isinstance(eval_set, tuple) else as_list(eval_set)
    if eval_set is not None:
        raise ValueError("Specify either 'eval_set' or 'eval_X' and 'eval_y'; both were given.")
    if eval_X is None or eval_y is None:
        raise ValueError("You must specify eval_X and eval_y, not just one of them.")
    if not isinstance(eval_X, tuple):
        return [(eval_X, eval_y)]
    if not isinstance(eval_y, tuple) or len(eval_X) != len(eval_y):
        raise ValueError("If eval_X is a tuple, eval_y must be a tuple of the same length.")
    return list(zip(eval_X, eval_y, strict=True))


def on_datasets(function: Callable[..., Any]) -> Callable[[np.ndarray, Dataset], Any]:
    """From a function of (y_true, y_pred[, weight[, group]]) to one that `train` can call."""
    n_arguments = len(inspect.signature(function).parameters)
    if not 2 <= n_arguments <= 4:
        raise TypeError(
            f"A custom objective or metric takes 2, 3 or 4 arguments, not {n_arguments}."
        )

    def adapted(predictions: np.ndarray, dataset: Dataset) -> Any:
        arguments = dataset.get_label(), predictions, dataset.get_weight(), dataset.get_group()
        return function(*arguments[:n_arguments])

    return adapted
