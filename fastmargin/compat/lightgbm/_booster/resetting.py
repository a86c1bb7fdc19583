"""What `reset_parameter` may change."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fastmargin.compat.lightgbm._config.conflicts import settled
from fastmargin.compat.lightgbm._log import warn
from fastmargin.compat.lightgbm._metrics import metric_names, objective_name
from fastmargin.compat.lightgbm._names import (
    DEFAULTS,
    FILE_OPTIONS,
    MAIN_NAMES,
    OF_BINS,
    OF_OBJECTIVES,
)
from fastmargin.compat.lightgbm._parameters import Settings, given_values, read_settings, spellings

_FIXED = (
    *("num_class", "metric", "boosting", "linear_tree", "categorical_feature"),
    *OF_BINS,
    *FILE_OPTIONS,
)


def changed_settings(
    params: Mapping[str, Any], changes: Mapping[str, Any], is_training: bool
) -> Settings:
    """The `changes` alone, checked and by main name."""
    after = read_settings(changes)
    changed = {main: after[main] for main in spellings(changes)}
    if delicate := changed.keys() & {*_FIXED, *OF_OBJECTIVES, "objective"}:
        before = DEFAULTS | given_values(params)
        differing = {name for name in delicate if _differs(name, before, before | changed)}
        if fixed := differing & {*_FIXED, *([] if is_training else ["objective"])}:
            raise ValueError(f"{min(fixed)} cannot change once a booster is made.")
        if is_training and "objective" not in changed and differing:
            warn(f"{min(differing)} takes effect only when objective is reset too, as in LightGBM.")
    return changed


def with_changes(params: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A parameter's new value takes the place of any under its other names."""
    mains = spellings(changes)
    kept = {name: each for name, each in params.items() if MAIN_NAMES.get(name, name) not in mains}
    return kept | {name: each for name, each in changes.items() if each is not None}


def _differs(name: str, before: Settings, after: Settings) -> bool:
    if name == "boosting":
        return settled(before)[name] != settled(after)[name]
    if meaning := {"metric": metric_names, "objective": objective_name}.get(name):
        return meaning(before) != meaning(after)
    return not np.array_equal(before[name], after[name])
