"""The names that scripts import from `xgboost.core`."""

from typing import Any

from fastmargin._kernels.runtime.team import openmp_version
from fastmargin.compat._shared.options import refusal, refuse
from fastmargin.compat.xgboost._booster.booster import Booster
from fastmargin.compat.xgboost._matrix.matrix import DMatrix, QuantileDMatrix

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


class DataIter:
    """Not supported: making one raises an error."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        refuse("DataIter", "Join the batches, and make a DMatrix of them.")


ExtMemQuantileDMatrix = refusal("ExtMemQuantileDMatrix, or external memory")


def build_info() -> dict[str, Any]:
    """XGBoost's switches, by which scripts find out whether they can use a GPU."""
    lacking = ("USE_CUDA", "USE_DLOPEN_NCCL", "USE_FEDERATED", "USE_NCCL", "USE_RMM", "DEBUG")
    return dict.fromkeys(lacking, False) | {"USE_OPENMP": bool(openmp_version())}
