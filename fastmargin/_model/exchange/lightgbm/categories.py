"""Our categories as LightGBM's codes, and our sets of them as its bit sets."""

import json
from itertools import chain
from typing import Any

import numpy as np

from fastmargin._kernels.text.bit_sets import set_words
from fastmargin._model.exchange import common
from fastmargin._model.exchange.common import MOST_OWN_CODE, column_name, offsets, refusal
from fastmargin._model.model import Model
from fastmargin._model.trees import Trees

_PLAIN = str | int | float


def category_codes(model: Model) -> tuple[dict[int, np.ndarray], Any]:
    """LightGBM's code for each of ours, and the labels by which it codes a pandas frame.

    Small whole numbers are their own codes, so that an array and a frame mean the same.
    """
    schema = model.schema
    used = set(common.used_columns(model) if schema.labels else ())
    codes: dict[int, np.ndarray] = {}
    lists: list[Any] = []
    needs_frame = schema.names is not None
    for j, labels in schema.labels_by_column.items():
        if all(isinstance(label, int) and 0 <= label < MOST_OWN_CODE for label in labels):
            codes[j] = np.array(labels, np.int64)
            is_boolean = all(isinstance(label, bool) for label in labels)
            lists.append([False, True] if is_boolean else list(range(max(labels) + 1)))
            continue
        codes[j], needs_frame = np.arange(len(labels)), True
        if j in used:
            _refuse_labels(model, j)
        lists.append([label for label in labels if isinstance(label, _PLAIN)])
    if model.peer_inputs is not None:
        return codes, model.peer_inputs.frame_categories
    return codes, (lists if needs_frame and lists else None)


def categories_as_json(model: Model, lists: Any) -> str:
    """From `category_codes`. Labels that JSON lacks are left out, if no tree needs them."""
    owners = model.peer_inputs.frame_columns if model.peer_inputs else ()
    if owners and not {*map(type, chain.from_iterable(lists))} <= {str, int, float}:
        used = set(common.used_columns(model))
        for j, labels in zip(owners, lists, strict=True):
            _refuse_odd_labels(model, j, labels if j in used else ())
        lists = [[each for each in labels if isinstance(each, _PLAIN)] for labels in lists]
    return json.dumps(lists).replace("=", r"\u003d")  # some readers split every line at these


def _refuse_odd_labels(model: Model, column: int, labels: tuple) -> None:
    for label in labels:
        if not isinstance(label, _PLAIN):
            raise refusal(
                "LightGBM",
                f"{column_name(model, column)} has the category {label!r}, and the format holds "
                "only strings and numbers",
            )


def _refuse_labels(model: Model, column: int) -> None:
    labels = model.schema.labels_by_column[column]
    _refuse_odd_labels(model, column, labels)
    if model.schema.names is None and not any(isinstance(label, str) for label in labels):
        raise common.refusal_of_codes(model, column, "LightGBM")


def bit_sets(trees: Trees, codes: dict[int, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The words of every set, and how many each has.

    LightGBM sends missing and unseen values right, so a set is of the side that lacks them.
    """
    nodes = np.flatnonzero(trees.is_set_split())
    column, inverted = trees.column[nodes], trees.missing_left[nodes]
    if not np.isin(column[inverted], list(codes)).all():
        raise refusal("LightGBM", "a split on unlabelled categories sends missing values left")
    counts, members = np.diff(trees.level_starts)[nodes], trees.levels.astype(np.int64)
    if codes:
        members = _recoded(members, np.repeat(column, counts), codes)
    inverted_sets = {j: inverted & (column == j) for j in np.unique(column[inverted]).tolist()}
    sizes = np.ones(len(nodes), np.int64)
    for j, sets in inverted_sets.items():
        sizes[sets] = (codes[j].max() >> 5) + 1
    words, sizes = set_words(members, counts, sizes)
    starts = offsets(sizes)
    for j, sets in inverted_sets.items():
        every, _ = set_words(codes[j].astype(np.int64), np.array([len(codes[j])]), np.ones(1, int))
        words[starts[:-1][sets, np.newaxis] + np.arange(len(every))] ^= every
    return words, sizes


def _recoded(levels: np.ndarray, column: np.ndarray, codes: dict[int, np.ndarray]) -> np.ndarray:
    """A level that has no label becomes -1."""
    sizes = np.zeros(max(*codes, column.max(initial=0)) + 1, np.int64)
    sizes[list(codes)] = [len(own) for own in codes.values()]
    table = np.concatenate([*(codes[j] for j in sorted(codes)), [-1]])
    places = np.where(levels < sizes[column], offsets(sizes)[column] + levels, -1)
    return np.where(sizes[column] > 0, table[places], levels)
