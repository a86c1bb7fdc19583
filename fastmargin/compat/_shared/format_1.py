"""In format 1 a drop-in kept one of our estimators, whose categories go by label."""

from collections.abc import Collection
from dataclasses import replace
from numbers import Number
from typing import Any

import numpy as np

from fastmargin._data.schema import Kind
from fastmargin._estimators.tree_estimator import model_of
from fastmargin._model.category_codes import in_peer_codes
from fastmargin._model.link import IDENTITY, SIGMOIDS, SORTED, Link
from fastmargin._model.model import Model
from fastmargin._model.peer_inputs import PeerInputs
from fastmargin.losses import Logistic

_MOST_LISTED_CODES = 1 << 17


def from_native(estimator: Any, link: Link | str = "own") -> Model:
    """The estimator's model, with the link that was named beside it."""
    model = model_of(estimator)
    if link == "sigmoid" and model.n_outputs > 1:
        link = Link(SIGMOIDS, Logistic())
    elif link == "identity" or (link == "own" and model.link.kind == SORTED):
        link = Link(IDENTITY, model.link.loss if model.classes is None else None)
    model = replace(model, link=link) if isinstance(link, Link) else model
    if model.peer_inputs is not None:
        return model
    return replace(model, parameters={"fastmargin": estimator.get_params()})


def upgraded(model: Model, declared: Collection[int] = ()) -> Model:
    """In the peer's codes, unless an array would then mean something else than it did."""
    numeric = (labels for labels in model.schema.labels if isinstance(labels[0], Number))
    return in_codes(model, declared) if all(map(_are_codes, numeric)) else model


def in_codes(model: Model, declared: Collection[int] = ()) -> Model:
    """Whole numbers are their own codes. The `declared` columns held plain numbers in a frame."""
    if model.peer_inputs is not None:
        return model
    schema, lists, codes = model.schema, {}, []
    for j, labels in schema.labels_by_column.items():
        codes.append(np.array(labels if _are_codes(labels) else range(len(labels)), np.int32))
        if not _are_codes(labels):
            lists[j] = labels
        elif j not in declared and schema.names is not None and labels[-1] < _MOST_LISTED_CODES:
            is_boolean = isinstance(labels[0], bool)
            lists[j] = (False, True) if is_boolean else tuple(range(labels[-1] + 1))
    inputs = PeerInputs((), (*lists.values(),), (*lists,), (*schema.labels_by_column,), (*codes,))
    kinds = np.where(schema.is_categorical, Kind.NUMBER, schema.kinds).astype(np.uint8)
    return in_peer_codes(model, replace(schema, kinds=kinds, labels=()), inputs, True)


def _are_codes(labels: tuple) -> bool:
    return all(isinstance(label, int) and 0 <= label < 2**31 for label in labels)
