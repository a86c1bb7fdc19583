"""Train across machines with dask.distributed, and get the single-machine model bit for bit."""

from fastmargin._extras import require as _require

_require("distributed", "dask")
_require("dask.dataframe", "dask")

from fastmargin.dask._estimators import (  # noqa: E402
    DaskFastMarginClassifier,
    DaskFastMarginRanker,
    DaskFastMarginRegressor,
    DaskFastMarginSurvival,
)

__all__ = [
    "DaskFastMarginClassifier",
    "DaskFastMarginRanker",
    "DaskFastMarginRegressor",
    "DaskFastMarginSurvival",
]
