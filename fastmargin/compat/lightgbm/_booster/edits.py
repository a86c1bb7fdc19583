"""Changes to a model's trees, in LightGBM's terms."""

from dataclasses import replace

import numpy as np

from fastmargin._model.exchange.common import take_trees
from fastmargin._model.exchange.lightgbm.conventions import SHRINKAGE
from fastmargin._model.model import Model
from fastmargin._model.trees import Trees


def with_trees(model: Model, trees: Trees, base_scores: np.ndarray) -> Model:
    return replace(model, ensemble=replace(model.ensemble, trees=trees, base_scores=base_scores))


def with_values(model: Model, values: np.ndarray) -> Model:
    ensemble = model.ensemble
    return with_trees(model, replace(ensemble.trees, value=values), ensemble.base_scores)


def with_shrinkage(model: Model, rates: np.ndarray) -> Model:
    return replace(model, parameters={**model.parameters, SHRINKAGE: {"trees": rates.tolist()}})


def start_in_first_round(model: Model) -> Model:
    """The same predictions, to the bit, with base scores of zero."""
    trees, base_scores = model.ensemble.trees, model.ensemble.base_scores
    if not (len(trees) and base_scores.any()):
        return model
    values, sizes = trees.value.copy(), np.diff(trees.starts[: model.n_outputs + 1])
    values[: sizes.sum(), 0] += np.repeat(base_scores, sizes)
    return with_trees(model, replace(trees, value=values), np.zeros(model.n_outputs))


def shuffled(model: Model, start: int, stop: int, rates: np.ndarray) -> Model:
    """LightGBM draws from one linear congruential sequence, whatever the seed."""
    order, state = np.arange(len(rates)).reshape(-1, model.trees_per_round), 17
    for here in range(start, stop - 1):
        state = (214_013 * state + 2_531_011) % 2**31
        there = here + 1 + (state >> 16) % (stop - here - 1)
        order[[here, there]] = order[[there, here]]
    ensemble = start_in_first_round(model).ensemble
    model = with_trees(model, take_trees(ensemble.trees, order.ravel()), ensemble.base_scores)
    return with_shrinkage(model, rates[order.ravel()])
