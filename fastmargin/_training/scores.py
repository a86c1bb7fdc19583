"""The scores of a data set's rows, as trees are added."""

import numpy as np

from fastmargin._data.dataset import Dataset
from fastmargin._kernels.boosting.grown import Router, leaf_count
from fastmargin._kernels.runtime.team import Team
from fastmargin._kernels.tree.features import Features


class ScoreUpdater:
    """`scores` is (outputs, rows), offset included."""

    _router: Router

    def __init__(self, data: Dataset, base_scores: np.ndarray, team: Team) -> None:
        self.features = Features(data.codes, data.bins.sizes, data.bins.is_categorical)
        self.scores = np.empty((len(base_scores), data.n_rows))
        self.scores[:] = (
            base_scores[:, None] if data.earlier_scores is None else data.earlier_scores
        )
        if data.targets.offset is not None:
            self.scores += data.targets.offset
        self._team, self._most_leaves = team, 0

    def add(self, tree: bytearray, output: int) -> None:
        if leaf_count(tree) > self._most_leaves:
            self._most_leaves = 2 * leaf_count(tree)
            self._router = Router(self.features, self._most_leaves, self._team)
        self._router.add(tree, self.scores[output])
