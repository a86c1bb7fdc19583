"""Derivatives of several outputs to grow one tree on, and every split of a node, by brute force."""

from unittest import mock

import numpy as np

from fastmargin._data.targets import Targets
from fastmargin._kernels.boosting.grown import records
from fastmargin._kernels.runtime.team import Team
from fastmargin._kernels.tree.features import Features
from fastmargin._objectives.base import Units
from fastmargin._objectives.targets import WeightedTargets
from fastmargin._training import vector_leaves_grower
from reference import splits
from reference.datasets import binned_dataset
from reference.grower_problems import Problem


class VectorProblem(Problem):
    """`pairs` is (rows, outputs, 2), in sixteenths."""

    def __init__(self, seed, n_rows, sizes, n_outputs, categorical=(), same_hessians=False):
        super().__init__(seed, n_rows, sizes, categorical)
        rng, shape = self.rng, (n_rows, n_outputs)
        effects = (rng.integers(-9, 9, (size, n_outputs)) for size in sizes)
        signal = sum(effect[codes] for effect, codes in zip(effects, self.codes, strict=True))
        hessians = rng.integers(1, 17, (n_rows, 1) if same_hessians else shape)
        pair = np.broadcast_arrays(signal + rng.integers(-9, 9, shape), hessians)
        self.pairs = np.stack(pair, axis=2) / 16

    def grow(self, settings, sparse=False, layout=None, seen=None, guide=None):
        """The nodes, and the steps as (outputs, leaves)."""
        rows = binned_dataset(self.bins, self.coded(sparse), Targets(np.zeros(len(self.pairs))))
        features = Features(rows.codes, self.bins.sizes, self.is_categorical)
        layout = layout or vector_leaves_grower.Layout([len(self.codes)], False, 0, 4)
        team = Team(len(layout.block_ends))
        objective = mock.Mock(n_outputs=self.pairs.shape[1], hessian_factor=1.0)
        objective.row_curvature.return_value = 1.0
        targets = WeightedTargets(rows.targets, team)

        def work():
            parts = rows, features, targets, objective, settings
            kernel = vector_leaves_grower.make_vector_grower(*parts)
            chooser = None if guide is None else (as_derivatives(guide), Units())
            return kernel.grow(as_derivatives(self.pairs), Units(), 0, seen, chooser)

        with mock.patch.object(vector_leaves_grower, "choose_layout", return_value=layout):
            nodes, steps = team.hold(work)
        self.sets = splits.sets_of(nodes)
        return records(nodes), steps

    def members(self, nodes, seen=None):
        rows = np.arange(len(self.pairs)) if seen is None else np.flatnonzero(seen)
        return splits.rows_of_nodes(nodes, self.codes, rows, self.sets)

    def steps_and_score(self, rows, settings):
        gradients, hessians = self.pairs[rows].sum(axis=0).T
        hessians = hessians + settings.l2_regularization
        pulls = np.maximum(abs(gradients) - settings.l1_regularization, 0)
        steps = np.minimum(pulls / hessians, settings.max_step)
        return -np.sign(gradients) * steps, np.sum(steps * (2 * pulls - hessians * steps))

    def gain(self, rows, goes_left, settings):
        sides = rows[goes_left], rows[~goes_left]
        for side in sides:
            weight = self.pairs[side, :, 1].sum() / self.pairs.shape[1]
            if len(side) < settings.min_samples_leaf or weight < settings.min_child_weight:
                return -np.inf
        left, right, whole = (self.steps_and_score(each, settings)[1] for each in (*sides, rows))
        return left + right - whole

    def best_gain(self, rows, settings):
        """Over all thresholds with missing values on either side, and all single levels."""
        best = -np.inf
        for codes, is_categorical in zip(self.codes[:, rows], self.is_categorical, strict=True):
            for code in np.unique(codes):
                below = codes <= code
                for left in [codes == code] if is_categorical else [below, below & (codes > 0)]:
                    best = max(best, self.gain(rows, left, settings))
        return best


def as_derivatives(pairs):
    return np.ascontiguousarray(pairs.transpose(1, 0, 2), np.float32)
