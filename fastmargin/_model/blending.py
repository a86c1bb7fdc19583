"""Several models of one problem as one, whose raw score is their weighted mean."""

import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fastmargin._model.model import Model
from fastmargin._model.trees import Trees


def blended(members: Sequence[Sequence[Model]], weights: Sequence[float], n_rounds: int) -> Model:
    """Each member is the mean of its models, and the weights add up to 1.

    Every model advances evenly over the `n_rounds`, which are no more than some member has. The
    trees that do not fill a round open the first.
    """
    models = [model for member in members for model in member]
    first, parts, progress, bases = models[0], [], [], []
    for member, weight in zip(members, weights, strict=True):
        for model in member:
            trees = model.ensemble.trees.scaled(weight, len(member))
            parts.append(replace(trees, gain=trees.gain * weight))
            progress.append(_progress(model))
        total = functools.reduce(np.add, (model.ensemble.base_scores for model in member))
        bases.append(total * weight / len(member))
    trees, reached = Trees.concatenate(parts), np.concatenate(progress)
    layers = trees.layers(first.n_outputs)
    layers = layers[np.argsort(reached[layers[:, 0]], kind="stable")]
    size = int(np.count_nonzero(reached)) // layers.shape[1] // n_rounds * layers.shape[1]
    zeros = {column for model in models for column in model.ensemble.zero_is_missing}
    ensemble = replace(
        first.ensemble,
        trees=trees.take(layers.ravel()),
        base_scores=functools.reduce(np.add, bases),
        zero_is_missing=tuple(sorted(zeros)),
    )
    opening = len(trees) - size * n_rounds
    return replace(
        first, ensemble=ensemble, trees_per_round=size, opening_trees=opening, tree_weights=None
    )


def _progress(model: Model) -> np.ndarray:
    """For each tree, the share of the model's rounds that are done in the middle of its own."""
    rounds = np.repeat(np.arange(model.n_rounds) + 0.5, model.trees_per_round)
    return np.concatenate([np.zeros(model.opening_trees), rounds / model.n_rounds])
