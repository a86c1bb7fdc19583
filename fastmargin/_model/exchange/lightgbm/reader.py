"""Read LightGBM's text format, from version 2.0 on, trusting nothing in it."""

import codecs
import json
import os
import re

import numpy as np

from fastmargin._data.schema import numeric_schema
from fastmargin._model.atomic import FilePath
from fastmargin._model.ensemble import Ensemble
from fastmargin._model.exchange.lightgbm import conventions as lightgbm
from fastmargin._model.exchange.lightgbm.objectives import read_objective
from fastmargin._model.exchange.lightgbm.parameters import read_parameters
from fastmargin._model.exchange.lightgbm.trees import TreeFields, read_trees
from fastmargin._model.link import IDENTITY
from fastmargin._model.model import Model
from fastmargin._model.peer_inputs import PeerInputs
from fastmargin._model.storage.checks import check_peer_inputs, require
from fastmargin.losses import Logistic

MOST_BYTES = 1 << 31

_MOST_CLASSES_WITHOUT_TREES = 1 << 16
_CATEGORIES = "pandas_categorical:"
_TRUNCATED = "it is truncated or damaged: the line 'end of {}' is not where it should be"
_START = re.compile(rb"\s*tree[ \t]*(?:\n|\Z)")
_END_OF_HEADER = re.compile(rb"\n[ \t]*(?:Tree=|end of trees|feature importances:)")


def read_lightgbm(source: FilePath) -> Model:
    """From a path, or from the text itself."""
    try:
        return _parse(_text_of(source).removeprefix(codecs.BOM_UTF8))
    except UnicodeError:
        fault = "it is not UTF-8 text"
    except ValueError as error:
        fault = str(error).rstrip(".")
    raise ValueError(f"Cannot import this LightGBM model: {fault}.")


def _text_of(model: FilePath) -> bytes:
    if not isinstance(model, str | os.PathLike):
        raise TypeError(
            f"model must be a path or the text of model_to_string(), not {type(model).__name__}."
        )
    text = model if isinstance(model, str) and ("\n" in model or not model) else None
    size = os.path.getsize(model) if text is None else len(text)
    require(size <= MOST_BYTES, f"it is longer than {MOST_BYTES:,} bytes")
    if text is not None:
        return text.encode()
    with open(model, "rb") as file:
        return file.read(size)


def _parse(text: bytes) -> Model:
    header, fields, ending = _sections(text.replace(b"\r", b"\n") if b"\r" in text else text)
    n_outputs, n_trees = _integer(header, "num_class"), len(fields)
    require(
        header.get("num_tree_per_iteration", header["num_class"]) == header["num_class"],
        "num_tree_per_iteration is not num_class",
    )
    objective, link = read_objective(header, n_outputs)
    averaged = "average_output" in header
    if _has_predictions_for_leaves(objective, averaged, fields, ending) and link.kind != IDENTITY:
        objective, link = read_objective({}, n_outputs)
    n_listed = len(header["tree_sizes"].split()) if "tree_sizes" in header else n_trees
    require(n_trees == n_listed, f"it has {n_trees} of its {n_listed} trees")
    require(
        0 < n_outputs <= (n_trees or _MOST_CLASSES_WITHOUT_TREES) and n_trees % n_outputs == 0,
        f"its {n_trees} trees do not make whole rounds of {n_outputs}",
    )
    schema = numeric_schema(*_columns(header))
    trees, zero_is_missing = read_trees(fields, n_outputs)
    if averaged:
        trees = trees.scaled(1.0, max(1, n_trees // n_outputs))
    trees.validate(schema.n_columns, n_outputs)
    ensemble = Ensemble(trees, np.zeros(n_outputs), schema.n_columns, False, zero_is_missing)
    classes = np.arange(max(n_outputs, 2)) if isinstance(link.loss, Logistic) else None
    inputs = PeerInputs((), _frame_categories(ending))
    check_peer_inputs(inputs)
    kept = {key: header[key] for key in ("feature_infos", "monotone_constraints") if key in header}
    parameters: dict[str, dict] = {
        lightgbm.PARAMETERS: read_parameters(ending.partition("\nparameters:")[2]),
        lightgbm.HEADER: {"objective": objective, **kept},
    }
    if fields.has("shrinkage").all():
        rates = fields.read("shrinkage", np.ones(n_trees, np.int64), float, optional=True)
        parameters[lightgbm.SHRINKAGE] = {"trees": np.nan_to_num(rates).tolist()}
    model = Model(schema, ensemble, link, n_outputs, classes, None, averaged, inputs, parameters)
    return model.read_as_lightgbm()


def _sections(text: bytes) -> tuple[dict[str, str], TreeFields, str]:
    """The header, the trees, and what follows them."""
    start = _START.match(text)
    if start is None:
        raise ValueError("it is not in LightGBM's text format")
    end = _END_OF_HEADER.search(text, start.end() - 1)
    if end is None:
        raise ValueError(_TRUNCATED.format("trees"))
    header: dict[str, str] = {}
    for line in text[start.end() : end.start()].decode().split("\n"):
        key, _, value = line.strip(" \t").partition("=")
        require(not key or key not in header, f"it repeats {key[:40]}")
        header[key] = value
    version = header.get("version", "v2")
    require(version in ("v2", "v3", "v4"), f"its version, {version[:20]}, is not v2, v3 or v4")
    fields = TreeFields(text, end.start())
    ending = text[fields.end :].decode()
    if ending.startswith("end of trees"):
        is_whole = "\nparameters:" not in ending or "\nend of parameters" in ending
        require(is_whole, _TRUNCATED.format("parameters"))
    else:  # before 2.2, only the importances marked the end of the trees
        is_whole = version == "v2" and ending.startswith("feature importances:")
        require(is_whole, _TRUNCATED.format("trees"))
    return header, fields, ending


def _has_predictions_for_leaves(
    objective: str, averaged: bool, fields: TreeFields, ending: str
) -> bool:
    """Forests had no link up to 2.1, and nor had Poisson regression up to 2.0.6."""
    if objective == "poisson" and fields.has("leaf_parent").any():
        return True
    return averaged and not ending.startswith("end of trees")


def _integer(header: dict[str, str], key: str) -> int:
    word = header.get(key, "").strip()
    require(re.fullmatch("-?[0-9]{1,10}", word), f"{key} is missing or is not a number of its kind")
    return int(word)


def _columns(header: dict[str, str]) -> tuple[int, tuple | None]:
    n_columns = _integer(header, "max_feature_idx") + 1
    line = header.get("feature_names", "")
    if (
        line.startswith("Column_0")
        and 0 < n_columns < len(line)
        and line == lightgbm.default_names_line(n_columns)
    ):
        return n_columns, None
    names = list(filter(None, line.split(" ")))
    require(0 < n_columns == len(names), f"it names {len(names)} of its {n_columns} columns")
    require(len(set(names)) == n_columns, "it repeats a column's name")
    return n_columns, tuple(names)


def _frame_categories(ending: str) -> tuple[tuple, ...] | None:
    found = re.findall(f"\n[ \t]*{_CATEGORIES}(.*)", ending)
    last_line = ending.rpartition("\n")[2]
    require(not (last_line and _CATEGORIES.startswith(last_line)), "its last line is truncated")
    try:
        lists = json.loads(found[-1]) if found else None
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
