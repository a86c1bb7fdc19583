"""New coefficients for linear leaves, on the columns that they have."""

import numpy as np

from fastmargin._data.table import Table
from fastmargin._kernels.linear_leaves import regression
from fastmargin._kernels.linear_leaves.terms import Terms
from fastmargin._kernels.runtime import paths
from fastmargin._kernels.runtime.team import Team
from fastmargin._model.ensemble import Ensemble
from fastmargin._objectives.base import Objective, Units
from fastmargin._training.linear_leaves import fit_terms, refuse_unscaled_gradients
from fastmargin._training.settings import TreeSettings


class TermRefit:
    """Gathers the new `coefficients` of an ensemble, tree by tree. The means stay as they were."""

    def __init__(
        self,
        ensemble: Ensemble,
        table: Table,
        team: Team,
        objective: Objective,
        settings: TreeSettings,
        decay: float,
    ) -> None:
        refuse_unscaled_gradients(objective, settings)
        self._trees, self._decay, self._fit = ensemble.trees, decay, (objective, settings)
        self._rows = paths.fastest(regression).LeafRows(table, ensemble.absent_is_missing, team)
        self.coefficients = self._trees.term_coefficients.copy()

    def refit(
        self,
        nodes: np.ndarray,
        leaf_of_row: np.ndarray,
        derivatives: np.ndarray,
        units: Units,
        rate: float,
        steps: np.ndarray,
        is_kept: np.ndarray,
    ) -> None:
        """Blend in a fit for the leaves at `nodes`, whose values take these unshrunk steps."""
        if len(nodes) > 1 << 16:
            raise ValueError("Linear leaves cannot be refitted in a tree of over 65,536 leaves.")
        starts = self._trees.term_starts[np.append(nodes, nodes[-1] + 1)]
        span = slice(starts[0], starts[-1])
        old, columns = self.coefficients[span], np.ascontiguousarray(self._trees.term_columns[span])
        new = Terms(rate * steps, starts - starts[0], columns, *np.zeros((2, len(old))))
        self._rows.group(leaf_of_row.astype(np.uint16), len(nodes))
        fit_terms(self._rows, new, derivatives, units, rate, *self._fit)
        blend = self._decay * old + (1 - self._decay) * new.coefficients
        old[:] = np.where(np.repeat(is_kept, np.diff(starts)), old, blend)
        self._latest = new._replace(coefficients=old)

    def add(self, values: np.ndarray, scores: np.ndarray) -> None:
        """Add the tree that was just refitted, whose leaves now have these values."""
        self._rows.add(self._latest._replace(values=values), scores)
