"""New values for the leaves of fitted trees, from other rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fastmargin._data.sums import finish
from fastmargin._data.table import Table
from fastmargin._kernels.runtime import exact_sums
from fastmargin._model.model import Model
from fastmargin._model.trees import LEAF
from fastmargin._objectives.base import Leaves, Objective, Units
from fastmargin._objectives.targets import WeightedTargets
from fastmargin._training.linear_leaves_refit import TermRefit
from fastmargin._training.settings import TreeSettings


def refit_leaves(
    model: Model,
    table: Table,
    targets: WeightedTargets,
    objective: Objective,
    settings: TreeSettings,
    *,
    decay: float,
    rates: Sequence[float] | np.ndarray,
    keeps_unreached: bool = True,
    renews: bool = True,
) -> Model:
    """Boost again through the same splits. A leaf keeps the share `decay` of its old value.

    `rates` shrink the steps of each round, or of each of its trees. Without `keeps_unreached`, the
    step of a leaf that no row reaches is 0. Without `renews`, every step is Newton's.
    """
    objective.check(targets)
    trees, size, team = model.ensemble.trees, model.trees_per_round, targets.team
    scores = np.repeat(model.ensemble.base_scores[:, None], targets.n_rows, axis=1)
    if targets.offset is not None:
        scores += targets.offset
    value, derivatives = trees.value.copy(), np.empty((*scores.shape, 2), np.float32)
    terms = None
    if trees.has_linear_leaves:
        terms = TermRefit(model.ensemble, table, team, objective, settings, decay)
    for first, round_rates in zip(range(0, len(trees), size), rates, strict=True):
        units = objective.derivatives(targets, scores, derivatives)
        seen = scores.copy() if renews and objective.renews_leaves else None
        own = replace(model.ensemble, trees=trees.select(first, first + size))
        for tree, leaf in enumerate(np.ascontiguousarray(own.leaves(table, team).T), first):
            start, rate = trees.starts[tree], np.broadcast_to(round_rates, size)[tree - first]
            nodes = start + np.flatnonzero(trees.column[start : trees.starts[tree + 1]] == LEAF)
            is_kept = keeps_unreached & (np.bincount(leaf, minlength=len(nodes)) == 0)
            for output, values in enumerate(value.T, trees.outputs[tree]):
                if seen is not None:
                    leaves = Leaves(seen[output], leaf.astype(np.uint16), len(nodes))
                    steps = objective.leaf_values(targets, output, leaves)
                else:
                    sums = _leaf_sums(derivatives[output], units, leaf, len(nodes), targets)
                    steps = _newton_steps(sums[0], sums[1] * objective.hessian_factor, settings)
                old = values[nodes]
                values[nodes] = np.where(is_kept, old, decay * old + (1 - decay) * rate * steps)
                if terms is not None:
                    terms.refit(nodes, leaf, derivatives[output], units, rate, steps, is_kept)
                if model.averaged:  # a forest's trees do not see each other
                    continue
                if terms is None:
                    scores[output] += values[nodes].take(leaf)
                else:
                    terms.add(values[nodes], scores[output])
    if not np.isfinite(value).all():
        raise FloatingPointError("Refitting diverged; raise the decay or add a penalty.")
    trees = replace(trees, value=value)
    if terms is not None:
        trees = replace(trees, term_coefficients=terms.coefficients)
    return model.with_trees(trees, model.tree_weights)


def rates_of_trees(model: Model, settings: TreeSettings) -> np.ndarray:
    """The share of its step that each tree of a model so trained holds: (rounds, trees a round)."""
    n_rounds, size = model.n_rounds, model.trees_per_round
    n_parallel = size * model.ensemble.trees.value.shape[1] // model.n_outputs
    rates = [1 / n_rounds if model.averaged else settings.rate_at(k) for k in range(n_rounds)]
    return np.c_[rates] * model.weights_of_trees().reshape(n_rounds, size) / n_parallel


def _leaf_sums(
    derivatives: np.ndarray, units: Units, leaf: np.ndarray, n_leaves: int, targets: WeightedTargets
) -> np.ndarray:
    """Each leaf's gradient and Hessian, exactly."""
    parts = np.ascontiguousarray(derivatives.T, np.float64)
    totals = (exact_sums.group_totals(p, None, 1.0, leaf, n_leaves, targets.team) for p in parts)
    return np.array([finish(each, targets.cluster) for each in totals]) * np.array(units)[:, None]


def _newton_steps(gradient: np.ndarray, hessian: np.ndarray, settings: TreeSettings) -> np.ndarray:
    pull = np.clip(gradient, -settings.l1_regularization, settings.l1_regularization) - gradient
    curvature = hessian + settings.l2_regularization
    steps = np.divide(pull, curvature, out=np.zeros(len(pull)), where=curvature > 0)
    return steps.clip(-settings.max_step, settings.max_step)
