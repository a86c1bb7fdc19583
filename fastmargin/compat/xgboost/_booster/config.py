"""The JSON of `save_config` and `load_config`, in which every value is text."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastmargin._model.exchange.xgboost import objectives, writer
from fastmargin._model.exchange.xgboost.base_scores import base_score_near
from fastmargin._model.exchange.xgboost.objectives import as_text
from fastmargin._model.exchange.xgboost.parsing import field, parse
from fastmargin._model.model import Model
from fastmargin.compat._shared.options import as_list, parsed, refuse
from fastmargin.compat.xgboost._objectives import OBJECTIVES
from fastmargin.compat.xgboost._parameters import CATEGORY_OPTIONS, HONOURED, MAIN_NAMES

_OF_TREES = """
    colsample_bylevel colsample_bynode colsample_bytree gamma grow_policy interaction_constraints
    learning_rate max_bin max_cat_threshold max_cat_to_onehot max_delta_step max_depth max_leaves
    min_child_weight monotone_constraints reg_alpha reg_lambda sampling_method subsample
"""
_UPDATER = "grow_quantile_histmaker"
_DEFAULTS = {name: default for name, (default, _) in HONOURED.items()} | CATEGORY_OPTIONS
_DEFAULTS |= {"tree_method": "auto", "sampling_method": "uniform", "interaction_constraints": ""}


def write_config(model: Model, objective: str, n_jobs: int | None) -> str:
    objective, trees = objectives.saved_name(objective), model.ensemble.trees
    settings = _DEFAULTS | {"max_delta_step": 0.7 * (objective == "count:poisson")} | _given(model)
    settings["monotone_constraints"] = _trends(settings["monotone_constraints"], model)
    of_trees = {name: as_text(_single(settings[name])) for name in _OF_TREES.split()}
    of_trees |= {alias: of_trees[name] for alias, name in MAIN_NAMES.items() if name in of_trees}
    threads, seed = str(n_jobs or 0), as_text(settings["random_state"])
    metrics = [each for each in as_list(settings["eval_metric"]) if isinstance(each, str)]
    if not (metrics or settings["disable_default_eval_metric"]) and objective in OBJECTIVES:
        power = {"tweedie_variance_power": float(settings["tweedie_variance_power"])}
        metrics = [OBJECTIVES[objective][0].format(**power)]
    base_score = base_score_near(objective, model.ensemble.base_scores)
    has_vectors = trees.value.shape[1] > 1
    learner = {
        "generic_param": {"device": "cpu", "n_jobs": threads, "nthread": threads}
        | {"random_state": seed, "seed": seed},
        "gradient_booster": {
            "gbtree_model_param": writer.forest_shape(model),
            "gbtree_train_param": {"process_type": "default", "updater": _UPDATER}
            | {"tree_method": settings["tree_method"], "updater_seq": _UPDATER},
            "name": "gbtree",
            "specified_updater": False,
            "tree_train_param": of_trees,
            "updater": [{"hist_train_param": {}, "name": _UPDATER}],
        },
        "learner_model_param": writer.model_shape(model, objective, base_score),
        "learner_train_param": {
            "booster": "gbtree",
            "disable_default_eval_metric": as_text(settings["disable_default_eval_metric"]),
            "multi_strategy": "multi_output_tree" if has_vectors else "one_output_per_tree",
            "objective": objective,
        },
        "metrics": [{"name": name} for name in metrics],
        "objective": writer.objective_of(model, objective),
    }
    document = {"learner": learner, "version": writer.VERSION}
    return json.dumps(document, separators=(",", ":"), sort_keys=True)


def read_config(
    config: str, model: Model, objective: str, n_jobs: int | None
) -> tuple[dict, int | None]:
    """The model's parameters with those that the configuration changes, and its threads."""
    if not isinstance(config, str):
        raise TypeError(f"config must be the text of save_config, not a {type(config).__name__}.")
    try:
        new, old = _flattened(config), _flattened(write_config(model, objective, n_jobs))
    except ValueError as error:
        raise ValueError(f"Cannot load this configuration: {error}.") from None
    if new["objective"] != old["objective"]:
        refuse(f"a change of the objective to {new['objective']!r} through load_config")
    changed = {
        MAIN_NAMES.get(name, name): value if name.endswith("constraints") else parsed(value)
        for name, value in new.items()
        if value != old.get(name, value) or (name, value) == ("booster", "dart")
    }
    if new["eval_metric"] != old["eval_metric"]:
        changed["eval_metric"] = new["eval_metric"]
    threads = changed.pop("n_jobs", n_jobs)
    return _given(model) | changed, threads or None


def _flattened(config: str) -> dict[str, Any]:
    learner = field(parse(config.encode()), "learner", dict)
    booster = field(learner, "gradient_booster", dict)
    booster = field(booster, "gbtree", dict, booster)  # under DART
    groups = {
        key: field(booster, key, dict, {}) for key in ("gbtree_train_param", "tree_train_param")
    }
    groups |= {key: field(learner, key, dict) for key in ("generic_param", "learner_train_param")}
    settings: dict[str, Any] = objectives.settings_in(field(learner, "objective", dict))
    settings |= objectives.settings_in(groups)
    for name in ("device", "updater", "updater_seq"):
        settings.pop(name, None)
    metrics = field(learner, "metrics", list, [])
    names = [each if type(each) is str else field(each, "name", str) for each in metrics]
    return settings | {"eval_metric": names, "objective": field(learner["objective"], "name", str)}


def _given(model: Model) -> dict[str, Any]:
    """By main name. Of two aliases, the later in the alphabet counts."""
    pairs = sorted(model.parameters.get(objectives.PARAMETERS, {}).items())
    return {MAIN_NAMES.get(name, name): value for name, value in pairs if value is not None}


def _single(value: Any) -> Any:
    return np.float32(value) if isinstance(value, float) and abs(value) < 3e38 else value


def _trends(trends: Any, model: Model) -> str:
    if isinstance(trends, Mapping):
        names = model.schema.names or range(model.schema.n_columns)
        trends = [trends.get(name, 0) for name in names]
    if isinstance(trends, str):
        return trends
    return f"({','.join(map(str, [] if trends is None else np.ravel(trends)))})"
