"""The scores of a data set's rows, as trees are added."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fastmargin._data.dataset import Dataset
from fastmargin._kernels.routing import router
from fastmargin._kernels.runtime import paths
from fastmargin._kernels.runtime.team import Team
from fastmargin._kernels.tree.features import Features
from fastmargin._model.model import Model
from fastmargin._model.trees import Trees


class ScoreUpdater:
    """`scores` is (outputs, rows), offset included. A tree here is the bytes of its nodes."""

    def __init__(self, data: Dataset, base_scores: np.ndarray, team: Team) -> None:
        self.data, self.team = data, team
        self.features = Features(data.codes, data.bins.sizes, data.bins.is_categorical)
        self.scores = np.empty((len(base_scores), data.n_rows))
        self._router = paths.fastest(router).Router(self.features, team)
        self.reset(base_scores)

    def reset(self, base_scores: np.ndarray) -> None:
        """Go back to the scores before any new tree."""
        earlier, offset = self.data.earlier_scores, self.data.targets.offset
        self.scores[:] = base_scores[:, None] if earlier is None else earlier
        if offset is not None:
            self.scores += offset

    def add(
        self,
        trees: Sequence[bytearray],
        outputs: Sequence[int],
        scores: np.ndarray,
        factors: np.ndarray | None = None,
    ) -> None:
        """Add each tree, times its factor, to its output's row of `scores`."""
        self._router.add(trees, outputs, scores, factors)

    def add_earlier(
        self, earlier: Model, trees: np.ndarray, scores: np.ndarray, factors: np.ndarray
    ) -> None:
        """As `add`, for some trees of the continued model, whose splits need not lie on bins."""
        whole = earlier.ensemble
        part = Trees.concatenate([whole.trees.select(tree, tree + 1) for tree in trees])
        zeros = np.zeros(whole.n_outputs)
        ensemble = replace(whole, trees=part.scaled(factors), base_scores=zeros)
        scores += ensemble.raw_scores(self.data.earlier_table, self.team).T

    def leaves(self, tree: bytearray) -> np.ndarray:
        """Each row's leaf as uint16, numbered as the grower numbers them."""
        return self._router.leaves(tree)
