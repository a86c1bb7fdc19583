"""The parameters that both a Dataset and an estimator can set."""

from collections.abc import Mapping
from typing import Any

import numpy as np

_DEFAULTS = {
    "categorical_features": "auto",
    "max_bins": 255,
    "min_samples_bin": 1,
    "missing": "nan",
}


def without_defaults(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Those of these parameters that are set."""
    given = {name: parameters[name] for name in _DEFAULTS if name in parameters}
    return {name: given[name] for name in differing(given, {})}


def differing(given: Mapping[str, Any], others: Mapping[str, Any]) -> list[str]:
    """The given parameters that have another value in `others`, or else by default."""
    others = {**_DEFAULTS, **others}
    return [name for name, value in given.items() if _plain(value) != _plain(others[name])]


def _plain(value: Any) -> Any:
    return dict(value) if isinstance(value, Mapping) else np.asarray(value, object).tolist()
