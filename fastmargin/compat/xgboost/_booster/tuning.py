"""A Booster's parameters, which may change at any time."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fastmargin._model.exchange.xgboost.objectives import PARAMETERS
from fastmargin._model.exchange.xgboost.reader import Source
from fastmargin._model.model import Model
from fastmargin.compat._shared.options import as_list, refuse
from fastmargin.compat.xgboost._booster.files import Files
from fastmargin.compat.xgboost._booster.session import BoosterSession
from fastmargin.compat.xgboost._matrix.matrix import DMatrix
from fastmargin.compat.xgboost._objectives import OBJECTIVES, loss_for_scoring
from fastmargin.compat.xgboost._objectives.starts import base_score_of, given_margins
from fastmargin.compat.xgboost._parameters import (
    HARMLESS,
    MAIN_NAMES,
    OF_DART,
    Settings,
    by_main_name,
    with_defaults,
)

OF_PREDICTIONS = frozenset(
    ("objective", "base_score", "num_class", "quantile_alpha", "expectile_alpha")
)
_OF_LATER_TREES = """
    learning_rate max_depth max_leaves grow_policy gamma subsample colsample_bytree
    colsample_bylevel colsample_bynode reg_alpha reg_lambda monotone_constraints
    interaction_constraints random_state eval_metric disable_default_eval_metric
    sampling_method max_cat_to_onehot max_cat_threshold
"""
_KEEP_THE_SESSION = HARMLESS.union(_OF_LATER_TREES.split(), OF_DART)


class Tuning(Files):
    """The parameters live in the model, or in the session that is making it."""

    _session: BoosterSession | None = None
    _given: Mapping[str, Any] = {}  # to this object, so they outlast `load_model`
    _cached: DMatrix | None = None  # it describes the columns until there is a model

    def set_param(self, params: Any, value: Any = None) -> None:
        """Set one parameter, or several from a dictionary or a list of pairs.

        `objective` and `base_score` change the predictions at once, and the rest the later rounds.
        """
        if params in ("n_jobs", "nthread") and value is None:
            value = 0
        changes = _as_dictionary({params: value} if isinstance(params, str) else params)
        before, wanted = self._parameters(), by_main_name(changes)
        params, known = _merged(before, changes), by_main_name(before, checked=False)
        changed = {name for name, each in wanted.items() if not _is_same(each, known.get(name))}
        if self._session is not None and changed <= _KEEP_THE_SESSION:
            now = wanted | {"eval_metric": params.get("eval_metric")}
            self._session.retune(params, {name: now[name] for name in changed})
            self._latest = None
        elif changed & OF_PREDICTIONS and self._is_blank():
            self._latest, self._session, self._given = None, None, before
        elif changed and (self._session or self._latest):
            model, objective = self._model, self._objective
            if changed & OF_PREDICTIONS:
                settings = with_defaults(by_main_name(params))
                model, objective = _restated(model, objective, settings), settings["objective"]
            self._latest = replace(model, parameters={**model.parameters, PARAMETERS: params})
            self._objective, self._session = objective, None
        self._given = _merged(self._given, changes)
        if "n_jobs" in wanted:
            self._n_jobs = wanted["n_jobs"] or None

    def load_model(self, fname: Source) -> None:
        """Read a model's file or buffer. Parameters that were set before then apply to it."""
        overruled = frozenset() if self._is_blank() else OF_PREDICTIONS
        given = {name: each for name, each in self._given.items() if name not in overruled}
        super().load_model(fname)
        self._given, self._cached = {}, None
        self.set_param(given)

    def load_config(self, config: str) -> None:
        """Take the parameters of `save_config`, for further training."""
        self._detach()
        super().load_config(config)

    def _settings(self) -> Settings:
        if self._session is not None:
            return self._session.options
        return with_defaults(by_main_name(self._parameters()))

    def _parameters(self) -> dict[str, Any]:
        """Under the names that they were given."""
        if (made := self._session or self._latest) is None:
            return dict(self._given)
        params = dict(made.parameters.get(PARAMETERS, {}))
        if isinstance(made, Model) and not self._is_blank():
            ours = made.parameters.get("fastmargin", {})  # all that format 1 says of the objective
            if made.link.loss == "quantile" and "quantile" in ours:
                params.setdefault("quantile_alpha", ours["quantile"])
            if made.link.loss == "tweedie" and "tweedie_power" in ours:
                params.setdefault("tweedie_variance_power", ours["tweedie_power"])
            if self._objective.startswith("multi:"):
                params["num_class"] = made.n_outputs
        return params if self._is_blank() else params | {"objective": self._objective}


def _as_dictionary(params: Any) -> dict[str, Any]:
    """A list of pairs may name several metrics."""
    pairs = list(params.items() if isinstance(params, Mapping) else params)
    given = {name: value for name, value in pairs if value is not None}
    metrics = [each for name, value in pairs if name == "eval_metric" for each in as_list(value)]
    return given | ({"eval_metric": metrics} if metrics else {})


def _merged(before: Mapping[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """A new value replaces the old under any of its names, but metrics add up."""
    renewed = {MAIN_NAMES.get(name, name) for name in changes}
    kept = {
        name: each for name, each in before.items() if MAIN_NAMES.get(name, name) not in renewed
    }
    metrics = as_list(before.get("eval_metric")) + as_list(changes.get("eval_metric"))
    return kept | changes | ({"eval_metric": list(dict.fromkeys(metrics))} if metrics else {})


def _is_same(new: Any, old: Any) -> bool:
    return isinstance(new, str | int | float) and type(new) is type(old) and new == old


def _restated(model: Model, objective: str, settings: Settings) -> Model:
    """XGBoost keeps `base_score` as a prediction, so a new objective gives it another margin."""
    if objective not in OBJECTIVES:
        refuse(f"a change of the objective or the base_score of a model of {objective}")
    name, base_scores = settings["objective"], model.ensemble.base_scores
    is_kept = settings["base_score"] is None and name == objective
    if settings["base_score"] is None:
        settings = settings | {"base_score": base_score_of(objective, base_scores)}
    has_targets = model.n_outputs > 1 and not name.startswith(
        ("multi:", "reg:quantileerror", "reg:expectileerror")
    )
    is_many = has_targets and not objective.startswith("multi:") and settings["num_class"] < 2
    y = np.zeros((1, model.n_outputs) if is_many else 1)
    loss = loss_for_scoring(settings, y)
    if (now := loss.objective.n_outputs) != model.n_outputs:
        raise ValueError(f"The model to continue has {model.n_outputs} outputs, not {now}.")
    if not is_kept:
        base_scores = np.zeros(now) + given_margins(settings, now)
    parameters = dict(model.parameters)
    if "fastmargin" in parameters:
        ours = {key: each for key, each in parameters["fastmargin"].items() if key != "loss"}
        parameters["fastmargin"] = ours | dict(loss.parameters)
    return replace(
        model,
        ensemble=replace(model.ensemble, base_scores=base_scores),
        link=loss.objective.link,
        classes=np.arange(loss.n_classes) if loss.n_classes else None,
        parameters=parameters,
    )
