"""Changes to a model's trees, in LightGBM's terms."""

from dataclasses import replace

import numpy as np

from fastmargin._model.exchange.lightgbm.conventions import SHRINKAGE
from fastmargin._model.exchange.lightgbm.layout import with_start
from fastmargin._model.model import Model
from fastmargin._model.trees import Trees
from fastmargin.compat.lightgbm._config.seeds import short_numbers


def with_trees(model: Model, trees: Trees, base_scores: np.ndarray) -> Model:
    ensemble = replace(model.ensemble, trees=trees, base_scores=base_scores)
    return replace(model, ensemble=ensemble, tree_weights=None)


def with_values(model: Model, values: np.ndarray) -> Model:
    ensemble = model.ensemble
    return with_trees(model, replace(ensemble.trees, value=values), ensemble.base_scores)


def with_shrinkage(model: Model, rates: np.ndarray) -> Model:
    return replace(model, parameters={**model.parameters, SHRINKAGE: {"trees": rates.tolist()}})


def start_in_first_round(model: Model) -> Model:
    """The same predictions, with base scores of zero. A forest spreads them over its rounds."""
    trees, base_scores = model.ensemble.trees, model.ensemble.base_scores
    if not (len(trees) and base_scores.any()):
        return model
    trees = with_start(trees, base_scores, model.averaged)
    return with_trees(model, trees, np.zeros(model.n_outputs))


def shuffled(model: Model, start: int, stop: int, rates: np.ndarray) -> Model:
    """LightGBM draws from one linear congruential sequence, whatever the seed."""
    order = np.arange(len(rates)).reshape(-1, model.trees_per_round)
    for here, number in zip(range(start, stop - 1), short_numbers(17), strict=False):
        there = here + 1 + number % (stop - here - 1)
        order[[here, there]] = order[[there, here]]
    ensemble = start_in_first_round(model).ensemble
    model = with_trees(model, ensemble.trees.take(order.ravel()), ensemble.base_scores)
    return with_shrinkage(model, rates[order.ravel()])
