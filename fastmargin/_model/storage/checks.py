"""What must hold of the parts of a model that come from a file."""

from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np

from fastmargin import losses
from fastmargin._data.reading.categories import MAX_LEVELS
from fastmargin._data.schema import Kind, Schema
from fastmargin._model import link as links
from fastmargin._model.costs import Costs
from fastmargin._model.ensemble import Ensemble
from fastmargin._model.model import Model
from fastmargin._model.peer_inputs import PeerInputs
from fastmargin._model.trees import Trees

_MOST_EQUAL_HASHES = 64
UNKNOWN = "unknown here, and may be from a newer release of fastmargin"
_MODEL_TYPES: dict[str, Any] = {
    "schema": Schema,
    "ensemble": Ensemble,
    "link": links.Link,
    "trees_per_round": int,
    "opening_trees": int,
    "classes": np.ndarray | None,
    "costs": Costs | None,
    "averaged": bool,
    "weighted": bool,
    "peer_inputs": PeerInputs | None,
}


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


def check_trees(trees: Trees) -> None:
    require(not any(map(np.ma.isMaskedArray, vars(trees).values())), "the trees have masks")


def check_ensemble(ensemble: Ensemble) -> None:
    require(
        type(ensemble.trees) is Trees
        and type(ensemble.n_columns) is int
        and type(ensemble.zero_is_missing) is tuple
        and type(ensemble.reads_as_lightgbm) is bool
        and isinstance(ensemble.absent_is_missing, bool | np.bool_),
        "an ensemble has a field of the wrong type",
    )
    ensemble.validate()


def check_schema(schema: Schema) -> None:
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
        _are_columns(ranked, n_columns)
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


def check_costs(costs: Costs) -> None:
    require(
        is_array(costs.matrix, 2, np.float64)
        and is_array(costs.actions, 1)
        and 0 < len(costs.matrix) <= costs.matrix.shape[1] == len(costs.actions)
        and np.isfinite(costs.matrix).all(),
        "the costs are not a finite matrix with a column for each action",
    )


def check_link(link: links.Link) -> None:
    require(link.kind in links.KINDS, f"the link {link.kind!r} is {UNKNOWN}")
    is_margin = link.kind in (links.MARGIN, links.SIGMOIDS)
    expected = losses.MarginLoss if is_margin else str | None
    require(isinstance(link.loss, expected), "the loss does not suit the link")


def check_peer_inputs(inputs: PeerInputs) -> None:
    lists = inputs.frame_categories or ()
    require(
        all(_are_distinct(labels, 0, len(labels)) for labels in lists),
        "the labels of pandas_categorical are not distinct",
    )
    require(len(inputs.frame_columns) in (0, len(lists)), "the labels do not each have a column")
    require(
        len(inputs.seen_codes) == len(inputs.categorical_columns)
        and all(
            is_array(c, 1, np.int32) and (np.diff(c, prepend=-1) > 0).all()
            for c in inputs.seen_codes
        ),
        "the categorical columns do not each have increasing codes",
    )


def check_model(model: Model) -> None:
    """The parts have each been checked alone."""
    for name, cls in _MODEL_TYPES.items():
        require(
            isinstance(getattr(model, name), cls), f"the {name} is missing or of the wrong type"
        )
    n_columns, n_outputs, classes = model.schema.n_columns, model.n_outputs, model.classes
    require(
        n_columns == model.ensemble.n_columns,
        "the schema and the trees differ in their number of columns",
    )
    in_rounds = len(model.ensemble.trees) - model.opening_trees
    require(
        model.trees_per_round > 0 and not in_rounds % model.trees_per_round,
        "the trees do not make whole rounds",
    )
    require(
        model.opening_trees == 0 or (model.opening_trees > 0 and in_rounds > 0),
        "the opening trees have no round",
    )
    weights = model.weights_of_trees()
    require(
        is_array(weights, 1, np.float64)
        and len(weights) == len(model.ensemble.trees)
        and np.isfinite(weights).all(),
        "the trees do not each have a finite weight",
    )
    require(
        classes is None or (classes.ndim == 1 and len(classes) in (n_outputs, max(n_outputs, 2))),
        "the classes do not match the scores",
    )
    require(
        model.costs is None or (classes is not None and len(model.costs.matrix) == len(classes)),
        "the costs do not match the classes",
    )
    if (inputs := model.peer_inputs) is not None:
        named = inputs.zero_is_missing, inputs.frame_columns, inputs.categorical_columns
        require(
            all(_are_columns(each, n_columns) for each in named), "a listed column does not exist"
        )
    require(all(type(each) is dict for each in model.parameters.values()), "parameters lack names")


def _are_columns(columns: Any, n_columns: int) -> bool:
    distinct = _are_distinct(columns, 0, n_columns)
    return distinct and all(type(j) is int and 0 <= j < n_columns for j in columns)
