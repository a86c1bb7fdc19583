"""The JSON of `save_config` and `load_config`, in which every value is text."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from fastmargin._model.exchange.xgboost import objectives, writer
from fastmargin._model.exchange.xgboost.base_scores import base_score_near
from fastmargin._model.exchange.xgboost.encoding import to_json
from fastmargin._model.exchange.xgboost.objectives import as_text
from fastmargin._model.exchange.xgboost.parsing import field, parse
from fastmargin._model.model import Model
from fastmargin.compat._shared.options import parsed, refuse
from fastmargin.compat.xgboost._metrics import OF_RANKING, metric_names
from fastmargin.compat.xgboost._parameters import (
    HONOURED,
    MAIN_NAMES,
    OF_DART,
    Settings,
    by_main_name,
)

_OF_TREES = """
    colsample_bylevel colsample_bynode colsample_bytree gamma grow_policy interaction_constraints
    learning_rate max_bin max_cat_threshold max_cat_to_onehot max_delta_step max_depth max_leaves
    min_child_weight monotone_constraints reg_alpha reg_lambda sampling_method subsample
"""
_UPDATER = "grow_quantile_histmaker"
_DEFAULTS = {name: default for name, (default, _) in HONOURED.items()}
_DEFAULTS |= {"tree_method": "auto", "interaction_constraints": ""}


def write_config(model: Model, objective: str, n_jobs: int | None) -> str:
    objective, given = objectives.saved_name(objective), by_main_name(_given(model), checked=False)
    settings = _DEFAULTS | {"max_delta_step": 0.7 * (objective == "count:poisson")} | given
    settings["objective"] = objective
    settings["monotone_constraints"] = _trends(settings["monotone_constraints"], model)
    threads, seed = str(n_jobs or 0), as_text(settings["random_state"])
    base_score = base_score_near(objective, model.ensemble.base_scores)
    of_training = ("booster", "disable_default_eval_metric", "multi_strategy", "objective")
    learner = {
        "generic_param": {"device": "cpu", "n_jobs": threads, "nthread": threads}
        | {"random_state": seed, "seed": seed},
        "gradient_booster": _booster(model, settings),
        "learner_model_param": writer.model_shape(model, objective, base_score),
        "learner_train_param": _texts(settings, of_training),
        "metrics": [_metric(name, settings) for name in metric_names(settings)],
        "objective": writer.objective_of(model, objective),
    }
    return to_json({"learner": learner, "version": writer.VERSION}).decode()


def _booster(model: Model, settings: Settings) -> dict[str, Any]:
    of_trees = _texts(settings, _OF_TREES.split())
    of_trees |= {alias: of_trees[name] for alias, name in MAIN_NAMES.items() if name in of_trees}
    plain = {
        "gbtree_model_param": writer.forest_shape(model),
        "gbtree_train_param": {"process_type": "default", "updater": _UPDATER}
        | {"tree_method": settings["tree_method"], "updater_seq": _UPDATER},
        "name": "gbtree",
        "specified_updater": False,
        "tree_train_param": of_trees,
        "updater": [{"hist_train_param": {}, "name": _UPDATER}],
    }
    if settings["booster"] != "dart":
        return plain
    return {"dart_train_param": _texts(settings, OF_DART), "gbtree": plain, "name": "dart"}


def _metric(name: str, settings: Settings) -> dict[str, Any]:
    """With the parameters that XGBoost needs to load it."""
    if name == "aft-nloglik":
        return {"name": name} | objectives.parameter_groups("survival:aft", settings)
    if not (found := OF_RANKING.fullmatch(name)):
        return {"name": name}
    own = {"ndcg_exp_gain": settings["ndcg_exp_gain"], "lambdarank_num_pair_per_sample": found[2]}
    is_the_objectives = found[1] == "ndcg" and not settings["eval_metric"]
    groups = objectives.parameter_groups("rank:ndcg", settings if is_the_objectives else own)
    return {"name": name} | groups


def _texts(settings: Settings, names: Iterable[str]) -> dict[str, str]:
    return {name: as_text(_single(settings[name])) for name in names}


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
        if value != old.get(name, None if name in OF_DART else value)
    }
    if new["eval_metric"] != old["eval_metric"]:
        changed["eval_metric"] = new["eval_metric"]
    threads = changed.pop("n_jobs", n_jobs)
    return _given(model) | changed, threads or None


def _flattened(config: str) -> dict[str, Any]:
    learner = field(parse(config.encode()), "learner", dict)
    booster = field(learner, "gradient_booster", dict)
    groups = {"dart": field(booster, "dart_train_param", dict, {})}
    booster = field(booster, "gbtree", dict, booster)  # under DART
    of_trees = ("gbtree_train_param", "tree_train_param")
    groups |= {key: field(booster, key, dict, {}) for key in of_trees}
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
