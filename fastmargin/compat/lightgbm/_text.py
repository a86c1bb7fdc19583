"""Where a model in LightGBM's text format meets a frame or further training."""

import json
from dataclasses import replace
from typing import Any

from fastmargin._data.reading.categories import MAX_LEVELS
from fastmargin._data.schema import Schema, learn_schema
from fastmargin._model.model import Model
from fastmargin._model.trees import LEAF
from fastmargin.compat._shared.inputs import numeric_categories
from fastmargin.compat._shared.options import refuse

_LISTS = "\npandas_categorical:"


def without_lists(text: str, schema: Schema, columns: list[int]) -> str:
    """LightGBM wants a list of labels for each column of category dtype, and for no other."""
    body, _, last_line = text.rpartition(_LISTS)
    if not columns or (lists := json.loads(last_line)) is None:
        return text
    kept = [
        each for j, each in zip(schema.labels_by_column, lists, strict=True) if j not in columns
    ]
    written = json.dumps(kept).replace("=", r"\u003d")
    return f"{body}{_LISTS}{written}\n"


def ready_to_continue(model: Model | None, X: Any, categorical: Any) -> Model | None:
    """A model read from text knows codes alone. Give it a schema that codes X the same way."""
    if model is None or (inputs := model.peer_inputs) is None:
        return model
    if inputs.zero_is_missing or model.averaged:
        refuse("an init_model trained with zero_as_missing or as a random forest")
    schema, trees = learn_schema(X, categorical)[0], model.ensemble.trees
    if schema.n_columns != model.schema.n_columns:
        raise ValueError(
            f"init_model needs {model.schema.n_columns} columns, not {schema.n_columns}."
        )
    inner = trees.column != LEAF
    agree = schema.is_categorical[trees.column[inner]] == trees.is_set_split()[inner]
    plain, lists = numeric_categories(schema, X), list(inputs.frame_categories or ())
    if not agree.all() or len(lists) + len(plain) != len(schema.labels):
        raise ValueError("init_model and the data do not have the same categorical columns.")
    labels = tuple(
        _codes_up_to(max(*seen, trees.levels.max(initial=0))) if j in plain else lists.pop(0)
        for j, seen in schema.labels_by_column.items()
    )
    return replace(model, schema=replace(schema, labels=labels), peer_inputs=None)


def _codes_up_to(last: int) -> tuple[int, ...]:
    if last >= MAX_LEVELS:
        refuse(f"an init_model with category codes above {MAX_LEVELS - 1:,}")
    return tuple(range(last + 1))
