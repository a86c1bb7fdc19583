"""A DMatrix as training reads it."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastmargin._data.schema import Schema
from fastmargin._data.targets import as_weights
from fastmargin.compat._shared.inputs import as_targets
from fastmargin.compat._shared.recipe import Data
from fastmargin.compat.xgboost._matrix.features import Features
from fastmargin.compat.xgboost._matrix.fields import BOUNDS, by_row
from fastmargin.compat.xgboost._matrix.queries import query_of_rows, query_weights


class Rows(Features):
    """`schema` is that of the model for which the rows are read, if there is one."""

    _memory: dict[str, Any] | None = None

    def _is_labelled(self) -> bool:
        return self._label is not None or self._label_lower_bound is not None

    def _unlabelled(self, schema: Schema | None = None) -> Data:
        """With zeros for labels."""
        if not (n_rows := self.num_row()):
            raise ValueError("The data has no rows: found 0 samples, and 1 is required.")
        self._memory = self._memory or {"data": self._data}
        (queries, weight), margin = self._queries_and_weights(), by_row(self._base_margin, n_rows)
        (X, names), y = self._columns(schema), np.zeros(n_rows)
        memory = self._memory if X is self._data else None
        return Data(X, y, weight, margin, None, None, self._missing, names, memory, groups=queries)

    def _read(self, schema: Schema | None, objective: str) -> Data:
        data = self._unlabelled(schema)
        if objective == "survival:aft":
            return replace(data, y=np.column_stack([self._bound(name) for name in BOUNDS]))
        if objective.startswith("rank:") and data.groups is None:
            if data.weight is not None:
                raise ValueError(f"Under {objective} a weight is a query's: set group or qid.")
            data = replace(data, groups=np.zeros(self.num_row(), np.int32))
        return replace(data, y=as_targets(self._label, self.num_row()))

    def _queries_and_weights(self) -> tuple[np.ndarray | None, np.ndarray | None]:
        """Those of each row."""
        if self._query_starts is None:
            return None, as_weights(self._weight, self.num_row())
        queries = query_of_rows(self._query_starts, self.num_row())
        weights = query_weights(self._weight, self._query_starts)
        return queries, None if weights is None else weights[queries]

    def _bound(self, name: str) -> np.ndarray:
        if np.shape(values := getattr(self, f"_{name}")) != (self.num_row(),):
            raise ValueError(f"survival:aft needs a DMatrix with a {name} for each row.")
        return np.asarray(values, np.float64)
