"""The names that scripts import from `xgboost.core`."""

from typing import Any

from fastmargin._kernels.runtime.team import openmp_version
from fastmargin.compat.xgboost._booster.booster import Booster
from fastmargin.compat.xgboost._matrix.batches import DataIter
from fastmargin.compat.xgboost._matrix.matrix import DMatrix, ExtMemQuantileDMatrix, QuantileDMatrix

__all__ = [
    "Booster",
    "DMatrix",
    "DataIter",
    "ExtMemQuantileDMatrix",
    "QuantileDMatrix",
    "XGBoostError",
    "build_info",
]


class XGBoostError(ValueError):
    """Every error of this drop-in is one, and some are also a TypeError, an OSError or the like."""


def build_info() -> dict[str, Any]:
    """XGBoost's switches, by which scripts find out whether they can use a GPU."""
    lacking = ("USE_CUDA", "USE_DLOPEN_NCCL", "USE_FEDERATED", "USE_NCCL", "USE_RMM", "DEBUG")
    return dict.fromkeys(lacking, False) | {"USE_OPENMP": bool(openmp_version())}
