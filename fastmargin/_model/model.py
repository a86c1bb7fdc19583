"""Everything that it takes to predict, explain or export."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fastmargin._data.reading.sparse import with_zeros_stored
from fastmargin._data.schema import Schema
from fastmargin._data.table import Table, row_count
from fastmargin._kernels.runtime.team import Team
from fastmargin._model.costs import Costs
from fastmargin._model.ensemble import Ensemble
from fastmargin._model.link import Link
from fastmargin._model.peer_inputs import PeerInputs
from fastmargin._model.trees import Trees


@dataclass(frozen=True, eq=False)
class Model:
    """The schema encodes the user's data, the ensemble scores it, and the link predicts."""

    schema: Schema
    ensemble: Ensemble
    link: Link
    trees_per_round: int
    classes: np.ndarray | None = None
    costs: Costs | None = None
    averaged: bool = False  # a forest, whose leaf values are divided by its number of rounds
    peer_inputs: PeerInputs | None = None
    # How it was trained, by the library in whose names they are. Predictions never read these.
    parameters: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    weighted: bool = False  # the nodes' weights are sums of sample weights, which SHAP then uses
    # For DART to go on from: the float64 factor that is folded into each tree. None means ones.
    tree_weights: np.ndarray | None = None
    opening_trees: int = 0  # that the first round holds before its own, as many for each output

    @property
    def n_outputs(self) -> int:
        return self.ensemble.n_outputs

    @property
    def n_rounds(self) -> int:
        return (len(self.ensemble.trees) - self.opening_trees) // self.trees_per_round

    def trees_before(self, n_rounds: int) -> int:
        """The number of trees in so many first rounds."""
        return n_rounds and self.opening_trees + n_rounds * self.trees_per_round

    def encode(self, X: Any, owner: str = "fastmargin") -> Table:
        inputs, ensemble = self.peer_inputs, self.ensemble
        if inputs is None:
            table = self.schema.encode(X, owner)
        else:
            table = inputs.encode(X, self.schema, ensemble.trees, owner)
        if (
            ensemble.absent_is_missing
            and table is not X
            and not (inputs and inputs.zero_is_missing)
        ):
            return with_zeros_stored(table, X)
        return table

    def scores(
        self, table: Table, team: Team, start: int = 0, stop: int | None = None
    ) -> np.ndarray:
        """The base plus the rounds from `start` to `stop`, as (rows, outputs)."""
        if self.averaged and (start or stop is not None):
            return self.rounds(start, self.n_rounds if stop is None else stop).scores(table, team)
        first, last = start and self.trees_before(start), stop and self.trees_before(stop)
        return self.ensemble.raw_scores(table, team, first, last)

    def staged_scores(self, table: Table, team: Team) -> Iterator[np.ndarray]:
        """The scores after each round. Those of a forest are the mean of its rounds so far."""
        base, before, n_rounds = self.ensemble.base_scores, self.trees_before, self.n_rounds
        scores = np.tile(base, (row_count(table), 1))
        for done in range(1, n_rounds + 1):
            self.ensemble.add_scores(scores, table, team, before(done - 1), before(done))
            is_partial = self.averaged and done < n_rounds
            yield base + (scores - base) * (n_rounds / done) if is_partial else scores.copy()

    def rounds(self, start: int, stop: int, with_base: bool = True) -> "Model":
        """The model of some rounds alone. Those of a forest are averaged among themselves."""
        if (start, stop, with_base) == (0, self.n_rounds, True):
            return self
        whole, first, last = self.ensemble, self.trees_before(start), self.trees_before(stop)
        trees = whole.trees.select(first, last)
        if self.averaged and len(trees):
            trees = trees.scaled(len(whole.trees) / len(trees))
        part = replace(whole, trees=trees, base_scores=whole.base_scores * with_base)
        weights = self.tree_weights
        weights = None if weights is None else weights[first:last]
        opening = self.opening_trees if start == 0 < stop else 0
        return replace(self, ensemble=part, tree_weights=weights, opening_trees=opening)

    def with_trees(self, trees: Trees, tree_weights: np.ndarray | None = None) -> "Model":
        """Other trees in place of the model's, whose weights therefore go too."""
        ensemble = replace(self.ensemble, trees=trees)
        return replace(self, ensemble=ensemble, tree_weights=tree_weights)

    def read_as_lightgbm(self) -> "Model":
        """Only where that can matter, so that other models' files need no field for it."""
        trees = self.ensemble.trees
        if not (trees.has_linear_leaves or trees.is_set_split().any()):
            return self
        return replace(self, ensemble=replace(self.ensemble, reads_as_lightgbm=True))

    def weights_of_trees(self) -> np.ndarray:
        return np.ones(len(self.ensemble.trees)) if self.tree_weights is None else self.tree_weights

    def preceded_by(self, earlier: "Model") -> "Model":
        """With the trees of another model, and their weights, before its own."""
        both = earlier, self
        trees = Trees.concatenate([each.ensemble.trees for each in both])
        weights = None
        if any(each.tree_weights is not None for each in both):
            weights = np.concatenate([each.weights_of_trees() for each in both])
        whole = replace(self.with_trees(trees, weights), opening_trees=earlier.opening_trees)
        return whole.read_as_lightgbm() if earlier.ensemble.reads_as_lightgbm else whole

    def without_link(self) -> "Model":
        """A model that predicts the raw scores."""
        return replace(self, link=Link(), classes=None, costs=None)

    def categorical_columns(self) -> list[int]:
        if self.peer_inputs is None:
            return list(self.schema.labels_by_column)
        trees = self.ensemble.trees
        split = trees.column[trees.is_set_split()].tolist()
        return sorted({*self.peer_inputs.categorical_columns, *split})

    def category_labels(self) -> dict[int, tuple]:
        """For each categorical column whose labels are known, those labels by code."""
        if self.peer_inputs is None:
            return self.schema.labels_by_column
        return self.peer_inputs.labels_by_column(self.ensemble.trees)
