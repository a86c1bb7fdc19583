"""Read the model files of XGBoost 1.6 and later, trusting nothing in them."""

import json
import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmargin._data.schema import numeric_schema
from fastmargin._model.atomic import FilePath
from fastmargin._model.ensemble import Ensemble
from fastmargin._model.exchange.common import offsets
from fastmargin._model.exchange.xgboost import objectives
from fastmargin._model.exchange.xgboost.base_scores import (
    awaits_estimate,
    base_score_near,
    margins_of,
    read_base_scores,
)
from fastmargin._model.exchange.xgboost.categories import read_labels
from fastmargin._model.exchange.xgboost.dropout import read_weights
from fastmargin._model.exchange.xgboost.notes import ATTRIBUTE, read_notes
from fastmargin._model.exchange.xgboost.parsing import count, field, numbers, parse, texts
from fastmargin._model.exchange.xgboost.tree_reader import read_trees
from fastmargin._model.link import MARGIN
from fastmargin._model.model import Model
from fastmargin._model.peer_inputs import PeerInputs
from fastmargin._model.storage.checks import check_peer_inputs, require
from fastmargin._model.trees import Trees

MOST_BYTES = 1 << 31
MOST_COLUMNS = 1 << 26
_MOST_OUTPUTS_WITHOUT_TREES = 1 << 16
_KNOWN_FIELDS = {"name", "gbtree", "model", "weight_drop"}  # of a booster, and then of its model
_KNOWN_FIELDS |= {"cats", "gbtree_model_param", "iteration_indptr", "tree_info", "trees"}

Source = FilePath | bytes | bytearray | memoryview


@dataclass(frozen=True)
class Saved:
    model: Model
    objective: str
    attributes: dict[str, str]
    estimator_type: str | None  # if an estimator saved it
    classes: np.ndarray | None  # if the file lists them
    warning: str | None
    is_blank: bool  # its first round is yet to choose the base score


def read_xgboost(source: Source) -> Saved:
    """From a path, from JSON text, or from the bytes of either format."""
    try:
        with np.errstate(invalid="ignore"):  # any bits may stand for a float
            return _read(parse(_content_of(source)))
    except ValueError as error:
        raise ValueError(f"Cannot import this XGBoost model: {str(error).rstrip('.')}.") from None


def _content_of(source: Source) -> bytes:
    if isinstance(source, str) and source.lstrip("\ufeff \t\r\n")[:2].rstrip() in ("", "{", '{"'):
        source = source.encode()
    if isinstance(source, bytes | bytearray | memoryview):
        require(len(source) <= MOST_BYTES, f"it is longer than {MOST_BYTES:,} bytes")
        return bytes(source)
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"An XGBoost model cannot be read from a {type(source).__name__}.")
    path = os.path.expanduser(source)
    size = os.path.getsize(path)
    require(size <= MOST_BYTES, f"it is longer than {MOST_BYTES:,} bytes")
    with open(path, "rb") as file:
        return file.read(size)


def _read(document: Any) -> Saved:
    require(
        type(document) is dict and "learner" in document, "it is not a model: it has no learner"
    )
    learner = field(document, "learner", dict)
    booster, shape = (
        field(learner, key, dict) for key in ("gradient_booster", "learner_model_param")
    )
    kind = field(booster, "name", str)
    require(kind in ("gbtree", "dart"), f"the booster {kind[:40]} is not supported")
    forest = field(field(booster, "gbtree", dict) if kind == "dart" else booster, "model", dict)
    attributes = dict(field(learner, "attributes", dict, {}))
    require(set(map(type, attributes.values())) <= {str}, "an attribute is not text")
    notes, block = read_notes(attributes.pop(ATTRIBUTE, None)), field(learner, "objective", dict)
    n_columns, names, types = _columns(learner, shape)

    items, outputs = field(forest, "trees", list), numbers(forest, "tree_info")
    sizes = field(forest, "gbtree_model_param", dict)
    n_outputs = max(1, count(shape, "num_class"), count(shape, "num_target", "1"))
    require(
        count(sizes, "num_trees") == len(items) == len(outputs), "num_trees is not their number"
    )
    require(((outputs >= 0) & (outputs < n_outputs)).all(), "tree_info names an unknown output")
    typed = [j for j, each in enumerate(types) if each == "c"]
    weights = read_weights(booster, forest, len(items))
    trees, copies = read_trees(items, outputs, typed, notes, weights)
    require(
        n_outputs <= max(_MOST_OUTPUTS_WITHOUT_TREES, trees.value.size), "it has too many outputs"
    )

    objective = objectives.saved_name(field(block, "name", str))
    link = objectives.link_of(objective, n_outputs)
    base_scores = read_base_scores(shape, objective, n_outputs, len(trees))
    if notes.base_scores is not None and len(notes.base_scores) == n_outputs:
        said = base_score_near(objective, notes.base_scores)
        if np.array_equal(margins_of(objective, said), base_scores):
            base_scores = notes.base_scores
    ensemble = Ensemble(trees, base_scores, n_columns, absent_is_missing=True)
    ensemble.validate()
    version = numbers(document, "version").tolist()
    labels = read_labels(field(forest, "cats", dict, {}), n_columns, version) | notes.labels
    inputs, warning = _inputs(trees, typed, labels, n_columns)
    if unknown := sorted((booster.keys() | forest.keys()) - _KNOWN_FIELDS):
        warning = (
            f"The booster's field {unknown[0][:40]!r} is from a later XGBoost, and is left out. "
            "Check that the predictions are still XGBoost's."
        )
    settings, n_parallel = objectives.settings_in(block), count(sizes, "num_parallel_tree", "1")
    training = objectives.for_training(settings)
    training |= {} if weights is None else {"booster": "dart"}
    training |= {"num_parallel_tree": n_parallel} if n_parallel > 1 else {}
    if is_blank := awaits_estimate(shape, len(trees)):
        training |= {"objective": objective, "num_class": count(shape, "num_class")}
    described = {"objective": objective, "settings": settings, "feature_types": types}
    if known := [name for name in objectives.PROPENSITIES if name in block]:
        described["propensities"] = {name: numbers(block, name, True).tolist() for name in known}
    model = Model(
        numeric_schema(n_columns, tuple(names) or None),
        ensemble,
        link,
        _trees_per_round(forest, trees, copies, n_parallel * n_outputs),
        np.arange(max(2, n_outputs)) if link.kind == MARGIN else None,
        peer_inputs=inputs,
        weighted=True,  # the files have no counts, and XGBoost's SHAP values go by cover
        parameters={objectives.PARAMETERS: training, objectives.FILE: described},
        tree_weights=weights,
    )
    estimator_type, classes = _of_the_estimator(attributes.get("scikit_learn", "{}"))
    classes = classes if notes.classes is None else notes.classes
    return Saved(model, objective, attributes, estimator_type, classes, warning, is_blank)


def _columns(learner: dict, shape: dict) -> tuple[int, list[str], list[str]]:
    n_columns = count(shape, "num_feature")
    require(0 < n_columns <= MOST_COLUMNS, f"num_feature is not from 1 to {MOST_COLUMNS:,}")
    names, types = texts(learner, "feature_names"), texts(learner, "feature_types")
    require(
        {len(names), len(types)} <= {0, n_columns}, "its names or types do not match its columns"
    )
    require(len(set(names)) == len(names), "it repeats a column's name")
    return n_columns, names, types


def _trees_per_round(forest: dict, trees: Trees, copies: np.ndarray, n_values: int) -> int:
    """Rounds were not marked before 2.0."""
    firsts = numbers(forest, "iteration_indptr")
    require(((firsts >= 0) & (firsts <= len(copies))).all(), "a round starts outside its trees")
    sizes = np.unique(np.diff(offsets(copies)[firsts]))
    require(len(sizes) <= 1, "its rounds differ in their number of trees, which is not supported")
    size = int(sizes[0]) if len(sizes) else n_values // trees.value.shape[1]
    require(size > 0 and len(trees) % size == 0, "its trees do not make whole rounds")
    return size


def _inputs(
    trees: Trees, typed: list[int], labels: dict[int, Any], n_columns: int
) -> tuple[PeerInputs, str | None]:
    require(all(0 <= j < n_columns for j in labels), "it has labels for an unknown column")
    warning, codes = None, {}
    if garbled := [j for j, each in labels.items() if each is None]:
        labels = {}
        warning = (
            f"Column {garbled[0]} has categories outside ASCII, whose labels XGBoost garbles. So a "
            "frame's own codes will count: give its columns the same categories as in training."
        )
    if typed or labels or len(trees.levels):
        columns = {*typed, *labels, *np.unique(trees.column[trees.is_set_split()]).tolist()}
        columns -= set(np.unique(trees.column[trees.is_threshold_split()]).tolist())
        codes = {j: np.arange(len(labels.get(j, ())), dtype=np.int32) for j in sorted(columns)}
    if unlabelled := codes.keys() - labels.keys():
        codes |= trees.levels_in_sets(unlabelled)
    lists = tuple(labels[j] for j in sorted(labels)) or None
    inputs = PeerInputs((), lists, tuple(sorted(labels)), tuple(codes), tuple(codes.values()))
    check_peer_inputs(inputs)
    return inputs, warning


def _of_the_estimator(text: str) -> tuple[str | None, np.ndarray | None]:
    """Its type and, before 2.0, its classes."""
    try:
        state = json.loads(text)
    except (ValueError, RecursionError):
        raise ValueError("its attribute scikit_learn is not JSON") from None
    kind, classes = field(state, "_estimator_type", str, ""), field(state, "classes_", list, [])
    require(set(map(type, classes)) <= {str, int, float, bool}, "classes_ is not a list of labels")
    is_text = any(type(label) is str for label in classes)
    return kind or None, np.array(classes, object if is_text else None) if classes else None
