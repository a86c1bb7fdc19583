"""DART's weight for each tree. Our leaves are multiplied by it, and those of a file are not."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastmargin._model.exchange.xgboost.objectives import PARAMETERS
from fastmargin._model.exchange.xgboost.parsing import numbers
from fastmargin._model.model import Model
from fastmargin._model.storage.checks import require
from fastmargin._model.trees import Trees


def read_weights(booster: dict, forest: dict, n_trees: int) -> np.ndarray | None:
    """Version 3.4 keeps them with the trees, and may leave out the last ones, which are 1."""
    holder = forest if "weight_drop" in forest else booster
    if "weight_drop" not in holder:
        return None
    weights = numbers(holder, "weight_drop", floats=True).astype(np.float64)
    require(
        len(weights) == n_trees or (holder is forest and len(weights) < n_trees),
        "weight_drop does not have a value for each tree",
    )
    require((np.isfinite(weights) & (weights >= 0)).all(), "a weight_drop is not a weight")
    return np.r_[weights, np.ones(n_trees - len(weights))]


def file_weights(model: Model) -> np.ndarray | None:
    """In float32, and above zero. None for a model that is not DART's."""
    is_dart = model.parameters.get(PARAMETERS, {}).get("booster") == "dart"
    if not is_dart or model.ensemble.trees.value.shape[1] > 1:  # XGBoost has no DART of vectors
        return None
    weights = model.weights_of_trees()
    return np.where((weights > 1e-30) & (weights < 1e30), weights, 1).astype(np.float32)


def unweighted(trees: Trees, weights: np.ndarray | None) -> Trees:
    if weights is None:
        return trees
    return replace(trees, value=trees.value / weights[trees.tree_of_nodes(), np.newaxis])


def as_booster(forest: dict[str, Any], weights: np.ndarray | None) -> dict[str, Any]:
    """In the layout that every version reads."""
    plain = {"model": forest, "name": "gbtree"}
    if weights is None:
        return plain
    return {"gbtree": plain, "name": "dart", "weight_drop": list(weights)}
