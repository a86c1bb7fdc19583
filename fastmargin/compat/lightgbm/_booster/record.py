"""The parameters of a fit, as LightGBM records them with its model."""

from collections.abc import Mapping
from typing import Any

from fastmargin._kernels.runtime.threads import thread_count
from fastmargin._model.exchange.lightgbm import parameters
from fastmargin._model.exchange.lightgbm.objectives import saved_name
from fastmargin._model.model import Model
from fastmargin.compat.lightgbm._config.conflicts import settled
from fastmargin.compat.lightgbm._config.seeds import usual_seeds
from fastmargin.compat.lightgbm._metrics import metric_names
from fastmargin.compat.lightgbm._names import DEFAULTS
from fastmargin.compat.lightgbm._parameters import given_values


def recorded_parameters(params: Mapping[str, Any], model: Model) -> dict[str, Any]:
    """By main name and with every default, so that they train the same model again."""
    given = given_values(params)
    settings = settled(DEFAULTS | usual_seeds(given.get("seed")) | given)
    if "num_leaves" not in given and 0 < settings["max_depth"] < 5:
        settings["num_leaves"] = 2 ** settings["max_depth"]
    if "n_jobs" in params and settings["num_threads"] <= 0:  # the estimators count the threads
        settings["num_threads"] = thread_count(settings["num_threads"] or None)
    objective = "custom" if callable(settings["objective"]) else saved_name(settings["objective"])
    named: dict[str, Any] = {"objective": objective, "metric": metric_names(settings) or ["custom"]}
    named["eval_at"] = sorted(settings["eval_at"] or ())
    named["categorical_feature"] = model.categorical_columns()
    return parameters.DEFAULTS | parameters.typed(settings | named)
