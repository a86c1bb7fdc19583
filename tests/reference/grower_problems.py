"""Bins and derivatives to grow one tree on, and a check of its leaves."""

from unittest import mock

import numpy as np
import pytest
import scipy.sparse

from fastmargin._data.binned import Bins, DenseCodes, SparseCodes
from fastmargin._data.targets import Targets
from fastmargin._kernels.boosting import grower
from fastmargin._kernels.boosting.grown import records
from fastmargin._kernels.runtime import paths
from fastmargin._kernels.runtime.team import Team
from fastmargin._kernels.tree.features import Features
from fastmargin._objectives.base import Units
from fastmargin._objectives.regression import regression_objective
from fastmargin._objectives.targets import WeightedTargets
from fastmargin._training import growers, thread_layout
from fastmargin._training.thread_layout import ThreadLayout
from reference import splits
from reference.datasets import binned_dataset


class Problem:
    """Random bins, and derivatives in sixteenths, which become cells without rounding."""

    def __init__(self, seed, n_rows, sizes, categorical=()):
        self.rng = rng = np.random.default_rng(seed)
        self.codes = np.array([rng.integers(rng.integers(2), size, n_rows) for size in sizes])
        self.is_categorical = np.isin(np.arange(len(sizes)), categorical)
        columns, offsets = np.arange(len(sizes), dtype=np.int32), np.cumsum([0, *sizes])
        self.bins = Bins(columns, self.is_categorical, offsets, np.zeros(offsets[-1]))
        signal = sum(rng.integers(-9, 9, n)[c] for n, c in zip(sizes, self.codes, strict=True))
        gradients = signal + rng.integers(-9, 9, n_rows)
        self.pairs = np.column_stack([gradients, rng.integers(1, 17, n_rows)]) / 16

    def coded(self, sparse):
        n_rows, sizes = len(self.pairs), self.bins.sizes
        if not sparse:
            types = [np.uint8 if size <= 256 else np.uint16 for size in sizes]
            return DenseCodes(n_rows, [c.astype(t) for c, t in zip(self.codes, types, strict=True)])
        defaults = self.codes[:, :1]
        listed = scipy.sparse.csr_array(np.where(self.codes == defaults, 0, self.codes + 1))
        starts, codes = listed.indptr.astype(np.int64), (listed.data - 1).astype(np.uint16)
        return SparseCodes(n_rows, starts, listed.indices, codes, defaults[:, 0].astype(np.uint16))

    def grow(self, settings, sparse=False, n_shards=1, block_ends=None, least_kept=0, seen=None):
        """The tree's bytes, and the scores that it gave the rows."""
        rows = binned_dataset(self.bins, self.coded(sparse), Targets(np.zeros(len(self.pairs))))
        self.features = Features(rows.codes, self.bins.sizes, self.is_categorical)
        block_ends, costs = block_ends or [len(self.codes)], np.ones(len(self.codes))
        most_gathered = 150  # so that shards merge some nodes, and gather the rows of others
        layout = ThreadLayout(1, n_shards, block_ends, costs, least_kept, most_gathered)
        team = Team(n_shards * len(layout.block_ends))
        targets, objective = WeightedTargets(rows.targets, team), regression_objective()
        scores = np.zeros((1, len(self.pairs)))

        def work():
            kernel = growers.make_grower(rows, self.features, targets, objective, settings)
            assert type(kernel) is paths.fastest(grower).Grower
            return kernel.grow(self.pairs[None].astype(np.float32), Units(), 0, scores, seen)[0]

        with mock.patch.object(thread_layout, "choose_layout", return_value=layout):
            return team.hold(work), scores[0]


def members_of(problem, tree):
    nodes, rows = records(tree), np.arange(len(problem.pairs))
    return nodes, splits.rows_of_nodes(nodes, problem.codes, rows, splits.sets_of(tree))


def assert_leaves_match(problem, tree, scores, settings):
    nodes, members = members_of(problem, tree)
    for node, rows in zip(nodes, members, strict=True):
        gradient, hessian = problem.pairs[rows].sum(axis=0)
        assert node["count"] == len(rows) >= min(settings.min_samples_leaf, len(scores))
        assert node["weight"] == pytest.approx(hessian, rel=1e-7)
        if not node["left"]:
            feature = nodes["rule"]["feature"][node["parent"]]
            if node["parent"] >= 0 and problem.is_categorical[feature]:
                hessian += 10 * np.clip((problem.bins.sizes[feature] - 10) / 54, 0, 1)
            step = splits.step_and_score(gradient, hessian, settings)[0]
            assert node["value"] == pytest.approx(settings.learning_rate * step, 1e-6, 1e-9)
            assert (scores[rows] == node["value"]).all()


def like_2_to_the_30(n_rows):
    """A context in which a histogram has as little room for each of these rows as for 2 ** 30."""
    return mock.patch.object(growers, "MOST_SUM", growers.MOST_SUM * n_rows >> 30)
