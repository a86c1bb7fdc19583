"""Fast, reproducible gradient boosting with control of the margin.

Each name is imported when it is first used. So `fastmargin.accel` can start before a script
without loading NumPy or OpenMP ahead of that script's own settings for them.
"""

# ruff: noqa: F403, F405

import importlib as _importlib
import typing as _typing

if _typing.TYPE_CHECKING:
    from fastmargin._public import *

__version__ = "0.1.0"

__all__ = [
    "Dataset",
    "DensityClassifier",
    "FastForestClassifier",
    "FastForestRegressor",
    "FastMarginClassifier",
    "FastMarginClassifierCV",
    "FastMarginRanker",
    "FastMarginRankerCV",
    "FastMarginRegressor",
    "FastMarginRegressorCV",
    "FastMarginSurvival",
    "FastTreeClassifier",
    "FastTreeRegressor",
    "HistogramBoostClassifier",
    "KernelMarginClassifier",
    "LinearMarginClassifier",
    "MinimumCostClassifier",
    "Progress",
    "from_lightgbm",
    "from_xgboost",
    "load",
    "losses",
    "make_cost_scorer",
    "mean_cost",
    "show_versions",
]


def __getattr__(name: str) -> _typing.Any:
    stored_names = "_restore", "ImportedClassifier", "ImportedRegressor"  # in pickles and by skops
    if name not in __all__ and name not in stored_names:
        raise AttributeError(f"module 'fastmargin' has no attribute {name!r}")
    value = globals()[name] = getattr(_importlib.import_module("fastmargin._public"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
