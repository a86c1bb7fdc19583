"""The parts of a model under the names that files and pickles know them by.

Names and fields are frozen with the format. If a class changes, its entry here must go on reading
the old fields.
"""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmargin import losses
from fastmargin._data.categories import MAX_LEVELS
from fastmargin._data.schema import Kind, Schema
from fastmargin._model.costs import Costs
from fastmargin._model.ensemble import Ensemble
from fastmargin._model.storage.parameters import SavedByName
from fastmargin._model.trees import Trees

_MOST_EQUAL_HASHES = 64


def require(holds: Any, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def count_distinct(keys: Collection[Any]) -> int:
    """Keys chosen to collide would make every set or dict of them take quadratic time."""
    collisions = Counter(map(hash, keys))
    require(max(collisions.values(), default=0) <= _MOST_EQUAL_HASHES, "keys repeat or collide")
    return len(set(keys))


def is_array(value: Any, ndim: int, dtype: Any = None) -> bool:
    plain = type(value) in (np.ndarray, np.memmap)
    return plain and value.ndim == ndim and (dtype is None or value.dtype == dtype)


def _check_trees(trees: Trees) -> None:
    require(not any(map(np.ma.isMaskedArray, vars(trees).values())), "the trees have masks")


def _check_ensemble(ensemble: Ensemble) -> None:
    require(
        type(ensemble.trees) is Trees
        and type(ensemble.n_columns) is int
        and isinstance(ensemble.absent_is_missing, bool | np.bool_),
        "an ensemble has a field of the wrong type",
    )
    ensemble.validate()


def _check_schema(schema: Schema) -> None:
    kinds, n_columns = schema.kinds, schema.n_columns
    require(
        is_array(kinds, 1, np.uint8)
        and type(n_columns) is int
        and 0 < n_columns == len(kinds)
        and kinds.max() <= max(Kind),
        "the columns do not each have a known kind",
    )
    require(
        schema.names is None or _are_distinct(schema.names, n_columns, n_columns),
        "the columns do not each have a name of their own",
    )
    require(
        type(schema.labels) is tuple
        and len(schema.labels) == np.count_nonzero(kinds == Kind.CATEGORY)
        and all(_are_distinct(labels, 1, MAX_LEVELS) for labels in schema.labels),
        "the categorical columns do not each have distinct labels",
    )
    ranked = schema.ranked_columns
    require(
        _are_distinct(ranked, 0, n_columns)
        and all(type(j) is int and 0 <= j < n_columns for j in ranked)
        and type(schema.landmarks) is tuple
        and len(schema.landmarks) == len(ranked)
        and all(map(_are_landmarks, schema.landmarks)),
        "the ranked columns do not each have landmarks in order",
    )


def _are_distinct(labels: Any, fewest: int, most: int) -> bool:
    return type(labels) is tuple and fewest <= count_distinct(labels) == len(labels) <= most


def _are_landmarks(marks: Any) -> bool:
    if not (is_array(marks, 2, np.float64) and marks.shape[1] == 2 and len(marks) > 1):
        return False
    return np.array_equal(marks[np.lexsort(marks.T[::-1])], marks)


def _check_costs(costs: Costs) -> None:
    require(
        is_array(costs.matrix, 2, np.float64)
        and is_array(costs.actions, 1)
        and 0 < len(costs.matrix) <= costs.matrix.shape[1] == len(costs.actions)
        and np.isfinite(costs.matrix).all(),
        "the costs are not a finite matrix with a column for each action",
    )


@dataclass(frozen=True)
class Record:
    cls: type
    field_names: str = ""
    check: Callable[[Any], None] | None = None  # where the constructor does not validate
    holds_labels: bool = False

    def fields_of(self, value: Any) -> dict[str, Any]:
        return {name: getattr(value, name) for name in self.field_names.split()}

    def build(self, fields: dict[str, Any]) -> Any:
        return self.cls(**fields)

    def checked(self, fields: dict[str, Any]) -> Any:
        """Build from fields that cannot be trusted."""
        expected = self.field_names.split()
        require(set(fields) == set(expected), f"{self.cls.__name__} needs the fields {expected}")
        value = self.build(fields)
        if self.check:
            self.check(value)
        return value


RECORDS = {
    "trees": Record(
        Trees,
        "starts outputs column threshold missing_left left right value gain count weight "
        "level_starts levels",
        _check_trees,
    ),
    "ensemble": Record(Ensemble, "trees base_scores n_columns absent_is_missing", _check_ensemble),
    "schema": Record(
        Schema, "n_columns names kinds labels ranked_columns landmarks", _check_schema, True
    ),
    "costs": Record(Costs, "matrix actions", _check_costs, True),
    "saved by name": Record(SavedByName, "name parameter"),
    "logistic loss": Record(losses.Logistic, "margin_width"),
    "boosting loss": Record(losses.Boosting, "margin_width"),
    "exponential loss": Record(losses.Exponential),
    "hinge loss": Record(losses.Hinge),
    "squared hinge loss": Record(losses.SquaredHinge),
    "squared loss": Record(losses.Squared),
    "savage loss": Record(losses.Savage),
    "tabulated loss": Record(
        losses.TabulatedLoss,
        "scale tail density right_value right_gradient right_hessian wrong_value wrong_gradient "
        "wrong_hessian name margin_width",
    ),
}
RECORD_NAMES = {record.cls: name for name, record in RECORDS.items()}
