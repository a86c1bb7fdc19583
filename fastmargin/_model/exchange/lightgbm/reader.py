"""Read LightGBM's text format, trusting nothing in it."""

import json
import os
import re
from dataclasses import replace

import numpy as np

from fastmargin._data.schema import numeric_schema
from fastmargin._model.atomic import FilePath
from fastmargin._model.ensemble import Ensemble
from fastmargin._model.exchange.lightgbm import conventions as lightgbm
from fastmargin._model.exchange.lightgbm.trees import Fields, integer, read_trees
from fastmargin._model.link import EXP, IDENTITY, MARGIN, SIGMOIDS, Link
from fastmargin._model.model import Model
from fastmargin._model.peer_inputs import PeerInputs
from fastmargin._model.storage.checks import check_peer_inputs, require
from fastmargin.losses import Logistic

MOST_CHARACTERS = 1 << 31

_CATEGORIES = "pandas_categorical:"
_TRUNCATED = "it is truncated: the line 'end of trees' is missing"
_REGRESSION_LOSSES = {
    "regression": "squared_error",
    "regression_l1": "absolute_error",
    "custom": "custom",
    **{name: name for name in ("huber", "fair", "quantile", "mape")},
}


def read_lightgbm(source: FilePath) -> Model:
    """From a path, or from the text itself."""
    try:
        return _parse(_text_of(source))
    except ValueError as error:
        raise ValueError(f"Cannot import this LightGBM model: {str(error).rstrip('.')}.") from None


def _text_of(model: FilePath) -> str:
    if isinstance(model, str) and ("\n" in model or not model):
        return model.removeprefix("\ufeff")
    if not isinstance(model, str | os.PathLike):
        raise TypeError(
            f"model must be a path or the text of model_to_string(), not {type(model).__name__}."
        )
    size = os.path.getsize(model)
    require(size <= MOST_CHARACTERS, f"it is longer than {MOST_CHARACTERS:,} bytes")
    try:
        with open(model, encoding="utf-8-sig") as file:
            return file.read(size)
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text") from None


def _parse(text: str) -> Model:
    require(len(text) <= MOST_CHARACTERS, f"it is longer than {MOST_CHARACTERS:,} characters")
    header, blocks, ending = _sections(text)
    version = header.get("version", "v2")
    require(version in ("v2", "v3", "v4"), f"its version, {version[:20]}, is not v2, v3 or v4")
    n_outputs = integer(header, "num_class")
    require(
        header.get("num_tree_per_iteration", header["num_class"]) == header["num_class"],
        "num_tree_per_iteration is not num_class",
    )
    link = _link(header.get("objective", "custom"), n_outputs)
    n_listed = len(header["tree_sizes"].split()) if "tree_sizes" in header else len(blocks)
    require(len(blocks) == n_listed, f"it has {len(blocks)} of its {n_listed} trees")
    require(
        0 < n_outputs <= len(blocks) and len(blocks) % n_outputs == 0,
        f"its {len(blocks)} trees do not make whole rounds of {n_outputs}",
    )
    schema = numeric_schema(*_columns(header))
    trees, zero_is_missing = read_trees(blocks, n_outputs)
    averaged = "average_output" in header
    if averaged:
        trees = replace(trees, value=trees.value / (len(blocks) // n_outputs))
    trees.validate(schema.n_columns, n_outputs)
    ensemble = Ensemble(trees, np.zeros(n_outputs), schema.n_columns, bool(zero_is_missing))
    classes = np.arange(max(n_outputs, 2)) if isinstance(link.loss, Logistic) else None
    inputs = PeerInputs(zero_is_missing, _frame_categories(ending))
    check_peer_inputs(inputs)
    return Model(schema, ensemble, link, n_outputs, classes, averaged=averaged, peer_inputs=inputs)


def _sections(text: str) -> tuple[Fields, list[Fields], list[str]]:
    """The header, each tree, and the lines after them."""
    lines = (match[0].strip(" \t") for match in re.finditer(r"[^\r\n]+", text))
    require(next(filter(None, lines), None) == "tree", "it is not in LightGBM's text format")
    require("end of trees" in text, _TRUNCATED)
    sections: list[Fields] = [{}]
    for line in filter(None, lines):
        if line == "end of trees":
            return sections[0], sections[1:], list(lines)
        key, _, value = line.partition("=")
        if key == "Tree":
            require(value == str(len(sections) - 1), f"tree {len(sections) - 1} is out of place")
            sections.append({})
        else:
            require(key not in sections[-1], f"it repeats {key[:40]}")
            sections[-1][key] = value
    raise ValueError(_TRUNCATED)


def _link(line: str, n_outputs: int) -> Link:
    name, *words = line.split() or ["custom"]
    options = dict(word.partition(":")[::2] for word in words)
    require(name not in ("lambdarank", "rank_xendcg"), f"ranking ({name}) is not supported")
    unknown = options.keys() - {"num_class", "sigmoid"}
    require(not unknown, f"the objective's option {min(unknown, default='')[:40]} is not supported")
    many = name in ("multiclass", "multiclassova")
    require(
        name == "custom" or many == (n_outputs > 1),
        f"the objective {name[:40]} cannot have num_class={n_outputs}",
    )
    if name in ("binary", "multiclassova"):
        factor = float(options.get("sigmoid", "nan"))
        require(1e-200 < factor < 1e200, "the objective has no positive sigmoid factor")
        return Link(SIGMOIDS if many else MARGIN, Logistic(1 / factor))
    if name in ("multiclass", "cross_entropy"):
        return Link(MARGIN, Logistic())
    if name in ("poisson", "gamma", "tweedie"):
        return Link(EXP, name)
    require(name in _REGRESSION_LOSSES, f"the objective {name[:40]} is not supported")
    return Link(IDENTITY, _REGRESSION_LOSSES[name])


def _columns(header: Fields) -> tuple[int, tuple | None]:
    n_columns = integer(header, "max_feature_idx") + 1
    names = [name for name in header.get("feature_names", "").split(" ") if name]
    require(0 < n_columns == len(names), f"it names {len(names)} of its {n_columns} columns")
    require(len(set(names)) == n_columns, "it repeats a column's name")
    return n_columns, None if names == lightgbm.default_names(n_columns) else tuple(names)


def _frame_categories(ending: list[str]) -> tuple[tuple, ...] | None:
    line = next((line for line in ending if line.startswith(_CATEGORIES)), None)
    try:
        lists = None if line is None else json.loads(line.removeprefix(_CATEGORIES))
    except (ValueError, RecursionError):
        raise ValueError("pandas_categorical is truncated or is not JSON") from None
    if lists is None:
        return None
    require(
        type(lists) is list
        and all(type(labels) is list for labels in lists)
        and all(isinstance(label, str | int | float) for labels in lists for label in labels),
        "pandas_categorical is not a list of lists of strings and numbers",
    )
    return tuple(map(tuple, lists))
