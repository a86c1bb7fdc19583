"""The same model under other codes for its categories.

Our own models number the levels that they have seen, and read any other as missing. The peers'
models split on the numbers in the data, for which a frame's labels are looked up first.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fastmargin._data.reading.categories import MAX_LEVELS
from fastmargin._data.schema import Kind, Schema
from fastmargin._model.model import Model
from fastmargin._model.peer_inputs import PeerInputs
from fastmargin._model.trees import LEAF, Trees


def with_more_levels(model: Model, schema: Schema) -> Model:
    """For a schema that extends the model's. A new level goes where it went when it was unseen."""
    trees, before, after = model.ensemble.trees, model.schema.n_levels, schema.n_levels
    sets = (
        (nodes, trees.members(nodes, after[j]) | (np.arange(after[j]) >= before[j]))
        for j, nodes in _by_column(trees.column, trees.is_set_split() & trees.missing_left)
        if after[j] > before[j]
    )
    return _with(model, schema, trees.with_sets(sets), model.peer_inputs)


def in_peer_codes(
    model: Model, schema: Schema, inputs: PeerInputs, unseen_is_missing: bool
) -> Model:
    """Level k of a categorical column becomes the kth of that column's codes in `inputs`.

    A code that is in no set goes right. With `unseen_is_missing`, the splits that send missing
    values left are mirrored, so that the two go together.
    """
    trees = model.ensemble.trees
    if unseen_is_missing:
        mirrored, n_levels = trees.is_set_split() & trees.missing_left, model.schema.n_levels
        others = [
            (nodes, ~trees.members(nodes, n_levels[j]))
            for j, nodes in _by_column(trees.column, mirrored)
        ]
        trees = replace(
            trees.with_sets(others),
            left=np.where(mirrored, trees.right, trees.left),
            right=np.where(mirrored, trees.left, trees.right),
            missing_left=trees.missing_left & ~mirrored,
        )
    levels = trees.levels.copy()
    for j, entries in _entries_by_column(trees):
        levels[entries] = inputs.codes_by_column[j][levels[entries]]
    return _with(model, schema, replace(trees, levels=levels), inputs)


def in_labels(model: Model) -> Model:
    """The reverse, in which an array's numbers are labels too. It needs to know the columns."""
    inputs, trees = model.peer_inputs, model.ensemble.trees
    if inputs is None:
        return model
    codes, lists = dict(inputs.codes_by_column), inputs.labels_by_column(trees)
    codes |= {j: np.arange(len(each)) for j, each in lists.items() if len(each) <= MAX_LEVELS}
    if too_many := [j for j in lists if j not in codes or len(codes[j]) > MAX_LEVELS]:
        raise ValueError(f"Column {too_many[0]} has more than {MAX_LEVELS:,} categories.")
    levels = trees.levels.copy()
    for j, entries in _entries_by_column(trees):
        levels[entries] = np.searchsorted(codes[j], levels[entries])
    by_threshold = np.isin(trees.column, list(codes)) & ~trees.is_set_split()
    sets = (
        (nodes, codes[j] <= trees.threshold[nodes, None])
        for j, nodes in _by_column(trees.column, by_threshold)
    )
    labels = {
        j: tuple(lists[j][code] for code in each) if j in lists else tuple(each.tolist())
        for j, each in codes.items()
    }
    schema = with_labels(model.schema, labels)
    return _with(model, schema, replace(trees, levels=levels).with_sets(sets), None)


def with_labels(schema: Schema, labels: Mapping[int, tuple]) -> Schema:
    """A schema without categorical columns, with these made so."""
    kinds = schema.kinds.copy()
    for j, each in labels.items():
        kinds[j] = Kind.CATEGORY if each else Kind.EMPTY
    return replace(schema, kinds=kinds, labels=tuple(filter(None, map(labels.get, sorted(labels)))))


def _by_column(columns: np.ndarray, chosen: Any = True) -> Iterator[tuple[int, np.ndarray]]:
    """Each column, with the chosen places at which it occurs."""
    places = np.flatnonzero((columns != LEAF) & chosen)
    places = places[np.argsort(columns[places], kind="stable")]
    distinct, starts = np.unique(columns[places], return_index=True)
    return zip(distinct.tolist(), np.split(places, starts)[1:], strict=True)


def _entries_by_column(trees: Trees) -> Iterator[tuple[int, np.ndarray]]:
    """Where each column's codes are in `levels`."""
    return _by_column(trees.column_of_levels())


def _with(model: Model, schema: Schema, trees: Trees, inputs: PeerInputs | None) -> Model:
    ensemble = replace(model.ensemble, trees=trees)
    return replace(model, schema=schema, ensemble=ensemble, peer_inputs=inputs)
