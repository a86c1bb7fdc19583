"""Stand in for LightGBM's engine, underneath its C interface.

LightGBM's Python package runs unchanged, so `train`, `cv`, callbacks, estimators and pickles are
its own. Each handle that it holds is a real one, but hollow: it has the labels, names and
parameters, and no values. So LightGBM still checks, warns and answers about those itself.
"""

from lightgbm import basic

from fastmargin.accel._lightgbm import frames, routing
from fastmargin.accel._patches import Patches


def patch(patches: Patches) -> None:
    routing.start()
    patches.wrap(basic.Dataset, "construct", frames.construct)
    patches.wrap(basic._InnerPredictor, "predict", frames.predict)
    patches.wrap(basic, "_data_from_pandas", frames.from_pandas)


def hand_back() -> None:
    routing.stop()
