"""Stand in for LightGBM's engine, underneath its C interface.

LightGBM's Python package runs unchanged, so `train`, `cv`, callbacks, estimators and pickles are
its own. Each handle that it holds is a real one, but hollow: it has the labels, names and
parameters, and no values. So LightGBM still checks, warns and answers about those itself.
"""

from typing import Any

import numpy as np
from lightgbm import basic, engine

from fastmargin.accel._lightgbm import frames, routing
from fastmargin.accel._patches import Patches


def patch(patches: Patches) -> None:
    routing.start()
    patches.wrap(basic.Dataset, "construct", frames.construct)
    patches.wrap(basic._InnerPredictor, "predict", frames.predict)
    patches.wrap(basic, "_data_from_pandas", frames.from_pandas)
    patches.set(engine, "sorted", _sorted)


def hand_back() -> None:
    routing.stop()


def _sorted(items: Any, **options: Any) -> list:
    """`cv` sorts each fold's rows as Python objects, which takes as long as many of our rounds."""
    are_rows = isinstance(items, np.ndarray) and items.ndim == 1 and items.dtype.kind == "i"
    return np.sort(items).tolist() if are_rows and not options else sorted(items, **options)
