"""The trees of a round, as XGBoost arranges them."""

from dataclasses import replace

import numpy as np

from fastmargin._model.exchange.common import single_output_trees
from fastmargin._model.model import Model
from fastmargin._model.trees import Trees


def by_output(model: Model) -> Model:
    """Within each round, all the trees of one output come before those of the next."""
    trees, weights = model.ensemble.trees, model.tree_weights
    order = np.lexsort([trees.outputs, np.arange(len(trees)) // model.trees_per_round])
    return model.with_trees(trees.take(order), None if weights is None else weights[order])


def in_equal_rounds(model: Model) -> Model:
    """XGBoost's first round is no larger than the others, so each gets one tree for each output."""
    if not model.opening_trees:
        return model
    layers = model.ensemble.trees.layers(model.n_outputs)
    model = model.with_trees(model.ensemble.trees.take(layers.ravel()))
    return replace(model, trees_per_round=layers.shape[1], opening_trees=0)


def for_each_output(trees: Trees) -> Trees:
    """Trees with vector leaves as a copy for each output. The copies share its gains and covers."""
    width, copies = trees.value.shape[1], single_output_trees(trees)
    return replace(copies, gain=copies.gain / width, weight=copies.weight / width)


def with_single_values(model: Model) -> Model:
    """The same predictions from a tree for each output, which can join other such trees."""
    trees, weights = model.ensemble.trees, model.tree_weights
    if (width := trees.value.shape[1]) == 1:
        return model
    model = model.with_trees(
        for_each_output(trees), None if weights is None else weights.repeat(width)
    )
    return by_output(replace(model, trees_per_round=model.trees_per_round * width))
