"""What a LightGBM text model says about itself and its columns."""

import re
from typing import Any

import numpy as np

from fastmargin._model.exchange.lightgbm import conventions as lightgbm
from fastmargin._model.exchange.lightgbm.layout import is_averaged
from fastmargin._model.exchange.lightgbm.objectives import objective_line
from fastmargin._model.exchange.lightgbm.parameters import typed
from fastmargin._model.model import Model

_NUMBER = r"-?(?:inf|[0-9]+(?:\.[0-9]*)?(?:e[-+]?[0-9]+)?)"
_FEATURE_INFO = re.compile(rf"none|\[{_NUMBER}:{_NUMBER}\]|-?[0-9]{{1,10}}(?::-?[0-9]{{1,10}})*")


def header_fields(model: Model, codes: dict[int, np.ndarray]) -> dict[str, Any]:
    """`codes` are from `category_codes`. A custom objective has no entry."""
    names, n_columns = model.schema.names, model.schema.n_columns
    objective, _ = objective_line(model)
    is_export = lightgbm.PARAMETERS not in model.parameters
    return {
        "version": "v4",
        "num_class": model.n_outputs,
        "num_tree_per_iteration": model.n_outputs,
        "label_index": 0,
        "max_feature_idx": n_columns - 1,
        **({} if objective == "custom" else {"objective": objective}),
        "average_output": is_averaged(model),
        "feature_names": (
            lightgbm.lightgbm_names(names, is_export)
            if names
            else lightgbm.default_names_line(n_columns).split()
        ),
        "monotone_constraints": _monotone_constraints(model),
        "feature_infos": _recorded_infos(model) or _infos_of_splits(model, codes),
    }


def importances(model: Model, names: list[str], kind: str) -> dict[str, int]:
    """LightGBM lists whole numbers, of gain too, and leaves out zeros."""
    totals = np.nan_to_num(model.ensemble.importances(kind))
    return {names[j]: int(totals[j]) for j in np.flatnonzero(totals >= 1).tolist()}


def _header_words(model: Model, key: str) -> list[str]:
    return str(model.parameters.get(lightgbm.HEADER, {}).get(key, "")).split()


def _monotone_constraints(model: Model) -> list[int]:
    key = "monotone_constraints"
    given = _header_words(model, key) or model.parameters.get(lightgbm.PARAMETERS, {}).get(key)
    signs = typed({key: given}).get(key, [])
    return signs if len(signs) == model.schema.n_columns and set(signs) <= {-1, 0, 1} else []


def _recorded_infos(model: Model) -> list[str]:
    infos = _header_words(model, "feature_infos")
    is_sound = len(infos) == model.schema.n_columns and all(
        map(_FEATURE_INFO.fullmatch, set(infos))
    )
    return infos if is_sound else []


def _infos_of_splits(model: Model, codes: dict[int, np.ndarray]) -> list[str]:
    """A categorical column's codes; for a numeric one, the range of its thresholds."""
    trees, n_columns = model.ensemble.trees, model.schema.n_columns
    numeric = np.flatnonzero(trees.is_threshold_split())
    columns, thresholds = trees.column[numeric], trees.threshold[numeric].clip(-1e300, 1e300)
    low, high = np.full(n_columns, np.inf), np.full(n_columns, -np.inf)
    np.minimum.at(low, columns, thresholds)
    np.maximum.at(high, columns, thresholds)
    infos = ["none"] * n_columns
    for j in np.flatnonzero(low <= high).tolist():
        infos[j] = f"[{float(low[j])!r}:{float(high[j])!r}]"
    known = {**codes, **(model.peer_inputs.codes_by_column if model.peer_inputs else {})}
    unknown = set(np.unique(trees.column[trees.is_set_split()]).tolist()) - known.keys()
    for j, own in (known | (trees.levels_in_sets(unknown) if unknown else {})).items():
        infos[j] = ":".join(map(str, [-1, *own.tolist()]))
    return infos
