"""CPython 3.11 corrupts its memory if the collector sets a ContextVar while another is being set.

So nothing that runs when an object goes may set one, as `numpy.errstate` does.
"""

import contextvars
import gc
import sys

import lightgbm
import numpy as np
import pytest
import xgboost

from fastmargin import accel
from fastmargin.compat import xgboost as drop_in

X = np.random.default_rng(0).normal(size=(100, 3))


def settings_during(function):
    names = []

    def note(frame, event, called):
        if event == "c_call" and isinstance(called.__self__, contextvars.ContextVar):
            names.append(called.__name__)

    before = sys.getprofile()
    sys.setprofile(note)
    try:
        function()
        gc.collect()
    finally:
        sys.setprofile(before)
    return names.count("set")


def stepped(module):
    if module is lightgbm:
        data = module.Dataset(X, X[:, 0])
        booster = module.Booster({"verbose": -1}, data)
        booster.update()
    else:
        data = module.DMatrix(X, X[:, 0])
        booster = module.Booster({}, [data])
        booster.update(data, 0)
    return [booster, data]


@pytest.mark.parametrize("module", [lightgbm, xgboost, drop_in], ids=lambda m: m.__name__)
@pytest.mark.parametrize("first", [0, 1], ids=["booster", "data"])
def test_no_finalizer_sets_a_context_variable(module, first, fresh_ledger):
    accel.install()
    objects = stepped(module)
    gc.collect()
    assert settings_during(lambda: objects.pop(first)) == 0
    assert settings_during(objects.clear) == 0


def test_a_setting_is_noticed():
    assert settings_during(lambda: contextvars.ContextVar("any").set(1)) == 1
