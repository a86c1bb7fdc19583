"""Write a model in XGBoost's JSON or UBJSON format."""

import json
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fastmargin._data.reading.names import distinct_names, joined_names
from fastmargin._model.atomic import FilePath
from fastmargin._model.exchange import common
from fastmargin._model.exchange.common import column_name, refusal
from fastmargin._model.exchange.xgboost import dropout, objectives
from fastmargin._model.exchange.xgboost.base_scores import margins_of, with_base_score
from fastmargin._model.exchange.xgboost.categories import write_labels
from fastmargin._model.exchange.xgboost.encoding import to_json, to_ubjson
from fastmargin._model.exchange.xgboost.notes import Notes
from fastmargin._model.exchange.xgboost.thresholds import (
    LOWEST,
    blurred_columns,
    to_conditions,
    to_thresholds,
)
from fastmargin._model.exchange.xgboost.tree_writer import write_trees
from fastmargin._model.model import Model
from fastmargin._model.trees import LEAF, Trees

VERSION = [3, 2, 0]


class Written(NamedTuple):
    content: bytes
    warning: str | None


def write_xgboost(
    model: Model,
    objective: str,
    attributes: Mapping[str, str],
    classes: np.ndarray | None,
    binary: bool,
    *,
    single_base: bool = False,
    lists_labels: bool = True,
    exact: bool = False,
    is_blank: bool = False,
) -> Written:
    """A model that is in XGBoost's terms.

    Versions before 3.1 silently misread a list of base scores. So one that all outputs share is
    written alone, and `single_base` moves any others into the trees.
    With `exact`, the notes keep what float32 loses, so that we read back the same predictions.
    A model that `is_blank` leaves its base score to the first round, and has margins for it.
    """
    common.refuse_linear_leaves(model, "XGBoost")
    common.refuse_encoded_quantities(model, "XGBoost")
    if common.zero_is_missing(model):
        raise refusal("XGBoost", "it takes zeros as missing values")
    schema, objective = model.schema, objectives.saved_name(objective)
    trees, base_score = with_base_score(model, objective, single_base)
    weights = dropout.file_weights(model)
    numeric = np.flatnonzero(trees.is_threshold_split())
    columns, thresholds = trees.column[numeric], trees.threshold[numeric]
    blurred = blurred_columns(columns, thresholds)
    records, order = write_trees(dropout.unweighted(trees, weights), schema.n_columns)
    notes = _unrounded(trees, order, blurred, exact)
    margins, said = model.ensemble.base_scores, margins_of(objective, base_score)
    shape = model_shape(model, objective, base_score, not np.ptp(base_score))
    if is_blank:
        shape = model_shape(model, objective, margins) | {"boost_from_average": "1"}
    elif exact and trees is model.ensemble.trees and (margins != said).any():
        notes.base_scores = margins
    labels = model.category_labels()
    container, unspelled = write_labels(labels if lists_labels else {}, schema.n_columns)
    notes.labels = unspelled if lists_labels else labels
    notes.classes = None if _go_without_saying(classes, objective, model.n_outputs) else classes
    forest = {
        "cats": container,
        "gbtree_model_param": forest_shape(model),
        "iteration_indptr": list(range(0, len(trees) + 1, model.trees_per_round)),
        "tree_info": trees.outputs.tolist(),
        "trees": records,
    }
    learner = {
        "attributes": {**attributes, **notes.as_attributes()},
        "feature_names": distinct_names(joined_names(schema.names or ())),
        "feature_types": feature_types(model) or [],
        "gradient_booster": dropout.as_booster(forest, weights),
        "learner_model_param": shape,
        "objective": objective_of(model, objective),
    }
    content = (to_ubjson if binary else to_json)({"learner": learner, "version": VERSION})
    if not blurred:
        return Written(content, None)
    return Written(
        content,
        f"XGBoost rounds to float32, which may be too coarse for {column_name(model, blurred[0])}: "
        "it can send a row that is near a split the other way. fastmargin reads this file exactly. "
        "To make them agree, subtract a constant from the column or cast it to float32, and refit.",
    )


def is_json_path(path: FilePath) -> bool:
    """XGBoost writes UBJSON under any other suffix."""
    return os.fspath(path).lower().endswith(".json")


def estimator_attribute(kind: str) -> str:
    return json.dumps({"_estimator_type": kind})


def feature_types(model: Model) -> list[str] | None:
    n_columns = model.schema.n_columns
    categorical = {*model.categorical_columns(), *model.category_labels()}
    types = _recorded(model, "feature_types", list)
    if not (len(types) == n_columns and set(map(type, types)) == {str}):
        if model.schema.names is None and not categorical:
            return None
        types = ["float"] * n_columns
    return ["c" if j in categorical else each for j, each in enumerate(types)]


def forest_shape(model: Model) -> dict[str, str]:
    trees = model.ensemble.trees
    n_parallel = max(1, model.trees_per_round * trees.value.shape[1] // model.n_outputs)
    return {"num_parallel_tree": str(n_parallel), "num_trees": str(len(trees))}


def model_shape(
    model: Model, objective: str, base_score: np.ndarray, single_base: bool = False
) -> dict[str, str]:
    has_classes = objective.startswith("multi:")
    words = [np.format_float_scientific(v, trim="-", exp_digits=1).upper() for v in base_score]
    words = [word.replace("+", "") for word in words]
    return {
        "base_score": words[0] if single_base else f"[{','.join(words)}]",
        "boost_from_average": str(int(model.n_rounds > 0)),  # or it would await its estimate
        "num_class": str(model.n_outputs if has_classes else 0),
        "num_feature": str(model.schema.n_columns),
        "num_target": str(1 if has_classes else model.n_outputs),
    }


def objective_of(model: Model, objective: str) -> dict[str, Any]:
    ours = model.parameters.get("fastmargin", {})
    settings = {"quantile_alpha": ours.get("quantile")}
    settings |= {"tweedie_variance_power": ours.get("tweedie_power")}
    settings |= {"aft_loss_distribution": ours.get("distribution")}
    settings |= {"aft_loss_distribution_scale": ours.get("scale")}
    settings |= _recorded(model, "settings", dict) | _recorded(model, "propensities", dict)
    settings |= model.parameters.get(objectives.PARAMETERS, {})
    return objectives.objective_block(objective, settings, model.n_outputs)


def _unrounded(trees: Trees, order: np.ndarray, blurred: list[int], everything: bool) -> Notes:
    is_leaf = trees.column[order] == LEAF
    numeric = order[~is_leaf & ~np.isnan(trees.threshold[order])]
    columns, thresholds = trees.column[numeric], trees.threshold[numeric]
    is_lost = thresholds < LOWEST
    if everything:
        is_lost = thresholds != to_thresholds(to_conditions(thresholds))
    noted = np.union1d(np.array(blurred, np.int64), np.flatnonzero(np.bincount(columns[is_lost])))
    notes = Notes(exact_columns=noted, thresholds=thresholds[np.isin(columns, noted)])
    if everything and ((leaves := trees.value[order[is_leaf]]).astype(np.float32) != leaves).any():
        notes.leaves = leaves.ravel()
    return notes


def _recorded(model: Model, key: str, kind: type) -> Any:
    value = model.parameters.get(objectives.FILE, {}).get(key)
    return value if type(value) is kind else kind()


def _go_without_saying(classes: np.ndarray | None, objective: str, n_outputs: int) -> bool:
    if classes is None or not objective.startswith(("binary:", "multi:")):
        return False
    codes = np.arange(n_outputs if objective.startswith("multi:") else 2)
    return classes.dtype == codes.dtype and np.array_equal(classes, codes)
