"""From a dictionary of LightGBM's parameters to settings by their main names."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastmargin.compat._shared import options
from fastmargin.compat.lightgbm._config.rules import check_setting, plain_value
from fastmargin.compat.lightgbm._log import warn
from fastmargin.compat.lightgbm._names import DEFAULTS, HARMLESS, LACKING, MAIN_NAMES

Settings = dict[str, Any]  # by main name, with every default filled in


def spellings(params: Mapping[str, Any]) -> dict[str, list[str]]:
    """The names under which each parameter is set. LightGBM obeys the first."""
    found: dict[str, list[str]] = {}
    for name in sorted(params, key=lambda name: (name in MAIN_NAMES, len(name), name)):
        if params[name] is not None:
            found.setdefault(MAIN_NAMES.get(name, name), []).append(name)
    return found


def given_values(params: Mapping[str, Any]) -> dict[str, Any]:
    """What is set, by main name, and unchecked."""
    return {main: _parsed(main, params[name]) for main, (name, *_) in spellings(params).items()}


def with_default(params: Mapping[str, Any], main: str, value: Any) -> dict[str, Any]:
    return dict(params) if main in spellings(params) else {**params, main: value}


def with_value(params: Mapping[str, Any], main: str, value: Any) -> dict[str, Any]:
    others = {name: each for name, each in params.items() if MAIN_NAMES.get(name, name) != main}
    return {**others, main: value}


def with_categorical(params: Mapping[str, Any], columns: list[int]) -> dict[str, Any]:
    """A booster notes the positions of its categorical columns under this one of their names."""
    if not columns:
        return dict(params)
    others = with_value(params, "categorical_feature", None)
    del others["categorical_feature"]
    return others | {"categorical_column": columns}


def read_settings(params: Mapping[str, Any]) -> Settings:
    """Resolve the aliases, check the values, and refuse what we lack."""
    settings, found = dict(DEFAULTS), spellings(params)
    for main, (name, *overruled) in found.items():
        value = settings[main] = _parsed(main, params[name])
        check_setting(main, name, value)
        if main in LACKING:
            options.refuse_changes({name: value}, {name: LACKING[main]})
        for other in overruled:
            if main in DEFAULTS and str(params[other]) not in (str(value), str(DEFAULTS[main])):
                warn(f"{other} has no effect: its alias {name} is set.")
    if unknown := found.keys() - {*DEFAULTS, *LACKING, *HARMLESS}:
        warn(f"Unknown parameters have no effect: {sorted(unknown)}.")
    return settings


def declared_categorical(settings: Settings) -> Any:
    """The columns that `categorical_feature` names among the parameters."""
    value = settings["categorical_feature"]
    if isinstance(value, str) and value.startswith("name:"):
        return value.removeprefix("name:").split(",")
    return listed(settings, "categorical_feature") or "auto"


def _parsed(main: str, value: Any) -> Any:
    return plain_value(main, value, is_word=main in LACKING)


def listed(settings: Settings, name: str) -> list | None:
    value = settings[name]
    if isinstance(value, str):
        try:
            value = json.loads(f"[{value}]")
        except ValueError:
            raise ValueError(f"{name} must be a list, or one with commas; got {value!r}.") from None
    return options.as_list(value.tolist() if isinstance(value, np.ndarray) else value) or None
