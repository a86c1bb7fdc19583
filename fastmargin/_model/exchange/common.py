"""What the writers of other libraries' formats share."""

from dataclasses import replace

import numpy as np

from fastmargin._data.schema import Kind
from fastmargin._model.model import Model
from fastmargin._model.runs import offsets as offsets
from fastmargin._model.runs import runs as runs
from fastmargin._model.trees import LEAF, Trees

MOST_OWN_CODE = 1 << 17  # a set takes a bit for every code up to its largest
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
    return model.ensemble.trees.used_columns().tolist()


def zero_is_missing(model: Model) -> tuple[int, ...]:
    inputs = model.peer_inputs
    return model.ensemble.zero_is_missing or (() if inputs is None else inputs.zero_is_missing)


def column_name(model: Model, column: int) -> str:
    return f"column {int(column) if model.schema.names is None else model.schema.names[column]!r}"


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


def refuse_linear_leaves(model: Model, target: str) -> None:
    if model.ensemble.trees.has_linear_leaves:
        raise refusal(target, f"it has linear leaves, which {target} cannot hold")


def refusal(target: str, reason: str) -> ValueError:
    return ValueError(f"Cannot export this model to {target}: {reason}.")


def refusal_of_codes(model: Model, column: int, target: str) -> ValueError:
    return refusal(
        target,
        f"{target} would take the categories in {column_name(model, column)} of an array as "
        f"codes, but they are not all whole numbers from 0 to {MOST_OWN_CODE - 1:,}",
    )


def single_output_trees(trees: Trees) -> Trees:
    """A tree whose leaves hold several values comes once for each."""
    if (width := trees.value.shape[1]) == 1:
        return trees
    source, part = np.divmod(np.arange(len(trees) * width, dtype=np.int32), np.int32(width))
    copies = replace(trees, value=np.arange(len(trees.value))).take(source)
    value = trees.value[copies.value, part[copies.tree_of_nodes()]]
    return replace(copies, value=value[:, np.newaxis], outputs=copies.outputs + part)
