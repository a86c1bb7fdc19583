"""A sum of trees, and the questions that it answers about a table."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from fastmargin._data.table import Table
from fastmargin._data.zeros import with_zeros_missing
from fastmargin._kernels.predict import bitwise, sweep, walk
from fastmargin._kernels.predict.bitwise_plan import BitwisePlan, plan_bitwise
from fastmargin._kernels.predict.query import Query
from fastmargin._kernels.predict.routes import Routes
from fastmargin._kernels.predict.sweep_plan import SweepPlan, plan_sweep
from fastmargin._kernels.runtime import paths
from fastmargin._kernels.runtime.team import Team
from fastmargin._model.peer_inputs import columns_to_fill
from fastmargin._model.shapley import Explainer, blank_interactions
from fastmargin._model.trees import LEAF, Trees

# A sweep costs the same for one row as for a block, and needs a plan; a walk does neither.
_FEWEST_ROWS_TO_SWEEP = 16
_FEWEST_ROWS_FOR_MASKS = 128


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Base scores plus the values of trees, always added in that order.

    A row's scores therefore have the same bits whatever the batch, the table's layout, the threads
    or the vector path. The trees are taken on trust: call `validate` on any that came from outside.
    """

    trees: Trees
    base_scores: np.ndarray  # float64, one for each output
    n_columns: int
    absent_is_missing: bool = False
    zero_is_missing: tuple[int, ...] = ()  # the columns in which it is
    # A code above -1 is then cut to 0, and infinity in a linear leaf is a number, not missing.
    reads_as_lightgbm: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "base_scores", np.array(self.base_scores, np.float64, ndmin=1))

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    @property
    def n_outputs(self) -> int:
        return len(self.base_scores)

    def validate(self) -> None:
        """Raise a ValueError unless the kernels can rely on this model."""
        if self.base_scores.ndim != 1 or not np.isfinite(self.base_scores).all():
            raise ValueError("The base scores are not one finite number for each output.")
        if not 0 <= self.n_columns < 2**31:
            raise ValueError(f"A model cannot have {self.n_columns} columns.")
        if not all(type(j) is int and 0 <= j < self.n_columns for j in self.zero_is_missing):
            raise ValueError("A column whose zeros are missing does not exist.")
        self.trees.validate(self.n_columns, self.n_outputs)

    def prepare(self) -> None:
        """Build the plans now, which the first prediction would otherwise wait for."""
        _ = self._sweep_plan, self._bitwise_plan

    def raw_scores(
        self, table: Table, team: Team, start: int = 0, stop: int | None = None
    ) -> np.ndarray:
        """The base plus the trees from `start` to `stop`, as (rows, outputs)."""
        query = self._query(table, start, stop)
        scores = np.empty((query.n_rows, len(self.base_scores)))
        self._add(query, team, scores, self.base_scores)
        return scores

    def add_scores(
        self, scores: np.ndarray, table: Table, team: Team, start: int = 0, stop: int | None = None
    ) -> None:
        """Add a range of trees in place. Ranges that follow each other give the whole's bits."""
        self._add(self._query(table, start, stop), team, scores, None)

    def add_in_float32(
        self, scores: np.ndarray, table: Table, team: Team, start: int = 0, stop: int | None = None
    ) -> None:
        """`add_scores` with each sum rounded as XGBoost's is, for leaves that float32 holds."""
        self._add(self._query(table, start, stop, single=True), team, scores, None)

    def leaves(self, table: Table, team: Team) -> np.ndarray:
        """Which of each tree's leaves, counted in node order, each row reaches: (rows, trees)."""
        query = self._query(table, 0, None)
        nodes = np.empty((query.n_rows, len(self.trees)), np.int32)
        if (plan := self._bitwise_plan_for(query)) is not None:
            paths.fastest(bitwise).find_nodes(plan, query, team, nodes)
        else:
            walk.find_nodes(query, team, nodes)
        is_leaf = self.trees.column == LEAF
        before = np.cumsum(is_leaf, dtype=np.int32) - is_leaf
        return before[nodes] - before[self.trees.starts[:-1]]

    def contributions(
        self,
        table: Table,
        team: Team,
        start: int = 0,
        stop: int | None = None,
        by_weight: bool = False,
        approximate: bool = False,
    ) -> np.ndarray:
        """Path-dependent SHAP values, (rows, outputs, columns + 1), the expected score last.

        A branch counts as its training rows or, `by_weight`, as their summed Hessians. To be
        `approximate` is Saabas's method: each split on a row's path gets its change in the mean.
        """
        explainer = self._explainer_by_weight if by_weight else self._explainer
        stop = len(self.trees) if stop is None else stop
        query = self._query(table, start, stop)
        result = np.zeros((query.n_rows, self.n_outputs, self.n_columns + 1))
        if approximate:
            explainer.write_path_changes(query, team, result)
        else:
            explainer.write_contributions(query, stop - start, team, result)
        result[..., -1] = explainer.expected_scores(self.base_scores, start, stop)
        return result

    def interactions(
        self, table: Table, team: Team, by_weight: bool = False, dtype: type = np.float64
    ) -> np.ndarray:
        """Symmetric (rows, outputs, columns + 1, columns + 1), which sums to `contributions`."""
        explainer = self._explainer_by_weight if by_weight else self._explainer
        query, n_trees = self._query(table, 0, None), len(self.trees)
        result = blank_interactions(query.n_rows, self.n_outputs, self.n_columns, dtype)
        if query.n_rows:  # the kernel's tables may be as large as one row's answer
            explainer.write_contributions(query, n_trees, team, result)
        result[..., -1, -1] = explainer.expected_scores(self.base_scores, 0, n_trees)
        return result

    def importances(self, kind: str) -> np.ndarray:
        """For each column, its splits' number ("split"), total "gain" or Hessian ("cover")."""
        trees = self.trees
        inner = trees.column != LEAF
        amounts = {"gain": trees.gain, "split": inner, "cover": trees.weight}
        if kind not in amounts:
            raise ValueError(f"The kind of importance is one of {list(amounts)}, not {kind!r}.")
        totals = np.bincount(trees.column[inner], amounts[kind][inner], self.n_columns)
        return totals.astype(np.float64, copy=False)

    @cached_property
    def _routes(self) -> Routes:
        # Threads may race to build this. All take the first, so that their plans fit it.
        routes = Routes(self.trees, self.n_columns, self.n_outputs, self.reads_as_lightgbm)
        return vars(self).setdefault("_routes", routes)

    @cached_property
    def _columns_to_fill(self) -> list[int]:
        return [] if self.absent_is_missing else columns_to_fill(self.trees, self.zero_is_missing)

    @cached_property
    def _sweep_plan(self) -> SweepPlan | None:
        return plan_sweep(self._routes)

    @cached_property
    def _bitwise_plan(self) -> BitwisePlan | None:
        return plan_bitwise(self._routes)

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self.trees)

    @cached_property
    def _explainer_by_weight(self) -> Explainer:
        return Explainer(self.trees, by_weight=True)

    def _add(self, query: Query, team: Team, scores: np.ndarray, base: np.ndarray | None) -> None:
        if query.n_rows < _FEWEST_ROWS_TO_SWEEP:
            return walk.add_scores(query, team, scores, base)
        masks = self._bitwise_plan_for(query)
        if masks is not None and (masks.beats_sweep(query) or self._sweep_plan is None):
            return paths.fastest(bitwise).add_scores(masks, query, team, scores, base)
        if (plan := self._sweep_plan) is not None:
            return paths.fastest(sweep).add_scores(plan, query, team, scores, base)
        return walk.add_scores(query, team, scores, base)

    def _bitwise_plan_for(self, query: Query) -> BitwisePlan | None:
        """Planning a tree costs about as much as walking a row down it for every fourth leaf."""
        is_repaid = "_bitwise_plan" in vars(self) or 4 * query.n_rows >= self._routes.most_leaves
        if query.n_rows < _FEWEST_ROWS_FOR_MASKS or not is_repaid:
            return None
        plan = self._bitwise_plan
        return plan if plan is not None and plan.beats_walk(query) else None

    def _query(self, table: Table, start: int, stop: int | None, single: bool = False) -> Query:
        stop = len(self.trees.outputs) if stop is None else stop
        if zeros := self.zero_is_missing:
            table = with_zeros_missing(table, zeros, self._columns_to_fill)
        absent_is_missing = self.absent_is_missing or bool(zeros)
        return Query(self._routes, table, start, stop, absent_is_missing, single)
