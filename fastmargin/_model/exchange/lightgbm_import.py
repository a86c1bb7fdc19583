"""Read LightGBM's text format, trusting nothing in it."""

import json
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastmargin._data.schema import numeric_schema
from fastmargin._model.ensemble import Ensemble
from fastmargin._model.exchange import lightgbm_format as lightgbm
from fastmargin._model.exchange.lightgbm_trees import Fields, integer, read_trees
from fastmargin._model.exchange.portable import Link, Portable
from fastmargin._model.storage.records import count_distinct, require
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


@dataclass(frozen=True)
class Imported:
    model: Portable
    averaged: bool


def parse_lightgbm_text(text: str) -> Imported:
    require(len(text) <= MOST_CHARACTERS, f"it is longer than {MOST_CHARACTERS:,} characters")
    header, blocks, ending = _sections(text)
    version = header.get("version", "v2")
    require(version in ("v2", "v3", "v4"), f"its version, {version[:20]}, is not v2, v3 or v4")
    n_outputs = integer(header, "num_class")
    require(
        header.get("num_tree_per_iteration", header["num_class"]) == header["num_class"],
        "num_tree_per_iteration is not num_class",
    )
    link, loss = _objective(header.get("objective", "custom"), n_outputs)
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
    classes = np.arange(max(n_outputs, 2)) if isinstance(loss, Logistic) else None
    categories = _frame_categories(ending)
    model = Portable(schema, ensemble, link, loss, classes, None, zero_is_missing, categories)
    return Imported(model, averaged)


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


def _objective(line: str, n_outputs: int) -> tuple[Link, Any]:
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
        return (Link.SIGMOIDS if many else Link.MARGIN), Logistic(1 / factor)
    if name in ("multiclass", "cross_entropy"):
        return Link.MARGIN, Logistic()
    if name in ("poisson", "gamma", "tweedie"):
        return Link.EXP, name
    require(name in _REGRESSION_LOSSES, f"the objective {name[:40]} is not supported")
    return Link.IDENTITY, _REGRESSION_LOSSES[name]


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
        type(lists) is list and all(type(labels) is list for labels in lists),
        "pandas_categorical is not a list of lists",
    )
    categories = tuple(map(tuple, lists))
    check_frame_categories(categories)
    return categories


def check_frame_categories(categories: tuple[tuple, ...]) -> None:
    for labels in categories:
        require(
            type(labels) is tuple
            and all(isinstance(label, str | int | float) for label in labels)
            and count_distinct(labels) == len(labels),
            "the labels of pandas_categorical are not distinct strings and numbers",
        )
