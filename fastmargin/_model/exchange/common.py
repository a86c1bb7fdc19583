"""What the writers of other libraries' formats share."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fastmargin._data.schema import Kind
from fastmargin._model.model import Model
from fastmargin._model.trees import LEAF, Trees

BARE_LEAF = Trees(
    starts=np.array([0, 1]),
    outputs=np.zeros(1, np.int32),
    column=np.array([LEAF], np.int32),
    threshold=np.zeros(1),
    missing_left=np.zeros(1, bool),
    left=np.zeros(1, np.int32),
    right=np.zeros(1, np.int32),
    value=np.zeros((1, 1)),
    gain=np.zeros(1),
    count=np.ones(1, np.int64),
    weight=np.zeros(1),
    level_starts=np.zeros(2, np.int64),
    levels=np.zeros(0, np.int32),
)


def used_columns(model: Model) -> list[int]:
    return np.setdiff1d(model.ensemble.trees.column, [LEAF]).tolist()


def zero_is_missing(model: Model) -> tuple[int, ...]:
    return () if model.peer_inputs is None else model.peer_inputs.zero_is_missing


def column_name(model: Model, column: int) -> str:
    return f"column {column if model.schema.names is None else model.schema.names[column]!r}"


def refuse_encoded_quantities(model: Model, target: str) -> None:
    """Other tools would compare a date's or a huge integer's raw value with our encoding."""
    schema = model.schema
    for j in used_columns(model):
        if not (schema.holds_own_numbers[j] or schema.is_categorical[j]):
            kind = Kind(schema.kinds[j])
            held = "numbers too fine for float64" if kind == Kind.NUMBER else kind.noun
            raise refusal(
                target,
                f"{column_name(model, j)} holds {held}, which only fastmargin can encode. "
                "Convert it to floats of a moderate size and fit again",
            )


def refusal(target: str, reason: str) -> ValueError:
    return ValueError(f"Cannot export this model to {target}: {reason}.")


def single_output_trees(trees: Trees) -> Iterator[Trees]:
    """Each tree alone; one whose leaves hold several values comes once for each."""
    for index in range(len(trees)):
        tree = trees.select(index, index + 1)
        for k in range(tree.value.shape[1]):
            yield replace(tree, value=tree.value[:, k : k + 1], outputs=tree.outputs + k)
