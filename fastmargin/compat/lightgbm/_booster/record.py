"""The parameters of a fit, as LightGBM records them with its model."""

from collections.abc import Mapping
from typing import Any

from fastmargin._kernels.runtime.threads import thread_count
from fastmargin._model.exchange.lightgbm import parameters
from fastmargin._model.exchange.lightgbm.objectives import saved_name
from fastmargin._model.model import Model
from fastmargin.compat.lightgbm._metrics import metric_names
from fastmargin.compat.lightgbm._names import DEFAULTS
from fastmargin.compat.lightgbm._parameters import given_values
from fastmargin.compat.lightgbm._seeds import usual_seeds


def recorded_parameters(params: Mapping[str, Any], model: Model) -> dict[str, Any]:
    """By main name and with every default, so that they train the same model again."""
    given = given_values(params)
    settings = DEFAULTS | usual_seeds(given.get("seed")) | given
    if "n_jobs" in params and settings["num_threads"] <= 0:  # the estimators count the threads
        settings["num_threads"] = thread_count(settings["num_threads"] or None)
    objective = "custom" if callable(settings["objective"]) else saved_name(settings["objective"])
    named: dict[str, Any] = {"objective": objective, "metric": metric_names(settings) or ["custom"]}
    named["categorical_feature"] = model.categorical_columns()
    return parameters.DEFAULTS | parameters.typed(settings | named)
