"""A booster's trees, on their way from our engine to XGBoost's or back."""

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastmargin._model.exchange.xgboost import dropout
from fastmargin._model.exchange.xgboost.encoding import to_ubjson
from fastmargin._model.exchange.xgboost.objectives import FILE, PROPENSITIES
from fastmargin._model.exchange.xgboost.parsing import parse
from fastmargin._model.exchange.xgboost.reader import read_xgboost
from fastmargin._model.exchange.xgboost.tree_writer import write_trees
from fastmargin._model.exchange.xgboost.writer import forest_shape
from fastmargin._model.model import Model
from fastmargin.accel._xgboost.categories import (
    KEEPS_LABELS,
    Labels,
    read_container,
    write_container,
)
from fastmargin.accel._xgboost.configuration import Configuration
from fastmargin.accel._xgboost.handles import RELEASE
from fastmargin.compat._shared.options import refuse

HAS_SINGLE_BASE_SCORE = RELEASE < (3, 1)


@dataclass(frozen=True)
class Forest:
    """The model reads codes, and goes by the positions of the columns."""

    model: Model
    base_score: np.ndarray  # as XGBoost holds it
    labels: dict[int, Labels]


def read_forest(booster: Any, config: Configuration) -> Forest:
    config.require_trees_on_the_cpu()
    content, labels = bytes(booster.save_raw("ubj")), {}
    saved = read_xgboost(content)
    model, inputs = saved.model, saved.model.peer_inputs
    assert inputs is not None
    if KEEPS_LABELS and not booster.get_categories().empty():
        trees = parse(content)["learner"]["gradient_booster"]
        labels = read_container(trees.get("gbtree", trees)["model"]["cats"])
    if saved.warning and not labels:  # of which only our reader's spelling may be garbled
        refuse("all that this model holds", saved.warning)
    inputs = replace(inputs, frame_categories=None, frame_columns=())
    model = replace(model, schema=replace(model.schema, names=None), peer_inputs=inputs)
    return Forest(model, config.base_score, labels)


def load_forest(booster: Any, forest: Forest) -> None:
    """Replace its trees. Its names, attributes and parameters stay."""
    config, model = Configuration(booster), forest.model
    weights, n_columns = dropout.file_weights(model), config.n_columns
    trees = dropout.unweighted(model.ensemble.trees, weights)
    described = {
        "cats": write_container(forest.labels, n_columns),
        "gbtree_model_param": forest_shape(model),
        "iteration_indptr": list(range(0, len(trees) + 1, model.trees_per_round)),
        "tree_info": trees.outputs.tolist(),
        "trees": write_trees(trees, n_columns)[0],
    }
    objective = config.learner["objective"]
    objective |= model.parameters.get(FILE, {}).get("propensities", {})
    learned = {
        name: np.array(objective[name], np.float32) for name in objective.keys() & PROPENSITIES
    }
    scores = [np.format_float_scientific(each, trim="-").upper() for each in forest.base_score]
    base_score = scores[0] if HAS_SINGLE_BASE_SCORE else f"[{','.join(scores)}]"
    learner = {
        "attributes": _attributes(booster),
        "feature_names": booster.feature_names or [],
        "feature_types": booster.feature_types or [],
        "gradient_booster": dropout.as_booster(described, weights),
        "learner_model_param": config.shape | {"base_score": base_score},
        "objective": objective | learned,
    }
    document = {"learner": learner, "version": config.document["version"]}
    booster.load_model(bytearray(to_ubjson(document)))
    booster.load_config(json.dumps(config.document, ensure_ascii=False))


def _attributes(booster: Any) -> dict[str, str]:
    try:
        return booster.attributes()
    except AssertionError:  # XGBoost can keep an empty text, but not return it
        return parse(bytes(booster.save_raw("ubj")))["learner"]["attributes"]
