"""Reading and changing a Booster's leaves and splits."""

import math
from typing import Any, Self

import numpy as np

from fastmargin._model.model import Model
from fastmargin._model.trees import LEAF
from fastmargin._parameters import Integer, Real, check_value
from fastmargin.compat.lightgbm._booster import edits
from fastmargin.compat.lightgbm._booster.state import IMPORTANCES, BoosterState
from fastmargin.compat.lightgbm._dataset.naming import position_of


class Leaves(BoosterState):
    def feature_importance(
        self, importance_type: str = "split", iteration: int | None = None
    ) -> np.ndarray:
        """Each column's number of splits, or their total "gain"."""
        check_value("importance_type", importance_type, IMPORTANCES)
        totals = self._part(*self._rounds(0, iteration)).ensemble.importances(importance_type)
        return totals.astype(np.int32) if importance_type == "split" else totals

    def get_leaf_output(self, tree_id: int, leaf_id: int) -> float:
        """Leaves are numbered as by `pred_leaf`. Those of the first round hold the start."""
        model, node = self._model, self._node(tree_id, leaf_id)
        has_start = model.averaged or tree_id < model.n_outputs
        start = model.ensemble.base_scores[tree_id % model.n_outputs] if has_start else 0.0
        return float(start + model.ensemble.trees.value[node, 0] * self._forest_size())

    def set_leaf_output(self, tree_id: int, leaf_id: int, value: float) -> Self:
        """As in LightGBM, the scores of a training in progress do not follow."""
        check_value("value", value, [Real(-math.inf)])
        node, model = self._node(tree_id, leaf_id), self._model
        if model.averaged or tree_id < model.n_outputs:
            model = edits.start_in_first_round(model)
        values = model.ensemble.trees.value.copy()
        values[node] = value / self._forest_size()
        return self._edited(edits.with_values(model, values))

    def lower_bound(self) -> float:
        """The sum of every tree's least leaf."""
        return self._bound(np.fmin)

    def upper_bound(self) -> float:
        """The sum of every tree's greatest leaf."""
        return self._bound(np.fmax)

    def shuffle_models(self, start_iteration: int = 0, end_iteration: int = -1) -> Self:
        """Reorder these rounds, by the one permutation that LightGBM uses."""
        check_value("end_iteration", end_iteration, [Integer(-(2**31))])
        start, stop = self._rounds(start_iteration, 0)[0], self._rounds(0, end_iteration)[1]
        return self._edited(edits.shuffled(self._model, start, stop, self._shrinkage()))

    def get_split_value_histogram(
        self, feature: int | str, bins: Any = None, xgboost_style: bool = False
    ) -> Any:
        """`numpy.histogram` of a column's thresholds, or a frame of its bins that are not empty."""
        trees = self._part(*self._rounds(0, None)).ensemble.trees
        is_own = trees.column == position_of(feature, self.feature_name())
        if trees.is_set_split()[is_own].any():
            raise ValueError(
                f"Cannot compute split value histogram for the categorical feature {feature!r}."
            )
        values = trees.threshold[is_own].clip(-1e300, 1e300)
        if bins is None or (xgboost_style and isinstance(bins, int)):
            bins = max(1, min(len(np.unique(values)), len(values) if bins is None else bins))
        counts, edges = np.histogram(values, bins)
        if not xgboost_style:
            return counts, edges
        import pandas

        rows = np.column_stack([edges[1:], counts])[counts > 0]
        return pandas.DataFrame(rows, columns=["SplitValue", "Count"])

    def _node(self, tree_id: int, leaf_id: int) -> int:
        trees = self._model.ensemble.trees
        check_value("tree_id", tree_id, [Integer(0, len(trees) - 1)])
        start, stop = trees.starts[tree_id : tree_id + 2]
        leaves = np.flatnonzero(trees.column[start:stop] == LEAF)
        check_value("leaf_id", leaf_id, [Integer(0, len(leaves) - 1)])
        return start + leaves[leaf_id]

    def _forest_size(self) -> int:
        """We keep a forest's leaves divided by this, and LightGBM does not."""
        return self._n_rounds if self._model.averaged else 1

    def _bound(self, extreme: np.ufunc) -> float:
        trees = edits.start_in_first_round(self._model).ensemble.trees
        values = np.where(trees.column == LEAF, trees.value[:, 0], np.nan)
        return float(extreme.reduceat(values, trees.starts[:-1]).sum()) * self._forest_size()

    def _edited(self, model: Model) -> Self:
        if self._learner:
            self._learner.edit(model)
        else:
            self._latest = model
        return self
