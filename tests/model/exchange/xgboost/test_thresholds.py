import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastmargin._model.exchange.xgboost.encoding import to_json
from fastmargin._model.exchange.xgboost.parsing import numbers, parse
from fastmargin._model.exchange.xgboost.thresholds import LOWEST, to_conditions, to_thresholds

pytestmark = pytest.mark.filterwarnings("ignore:overflow")
RNG = np.random.default_rng(0)
EDGES = [
    0,
    -0.0,
    1e-45,
    -1e-45,
    1,
    -1,
    2**-126,
    -LOWEST,
    np.inf,
    np.nextafter(LOWEST, np.float32(0)),
]
ANY_BITS = RNG.integers(0, 2**32, 20_000).astype(np.uint32).view(np.float32)
SINGLES = np.concatenate([np.float32(EDGES), ANY_BITS[np.isfinite(ANY_BITS)]])


def around(values):
    return [np.nextafter(values, -np.inf), values, np.nextafter(values, np.inf)]


def test_every_double_goes_the_way_of_its_rounding():
    thresholds = to_thresholds(SINGLES)
    for x in around(thresholds):
        assert_array_equal(x <= thresholds, x.astype(np.float32) < SINGLES)
    assert_array_equal(to_conditions(thresholds), SINGLES)


def test_every_single_keeps_its_side():
    doubles = SINGLES[np.isfinite(SINGLES)].astype(np.float64)
    extremes = np.array([1e300, -1e300, 1e-300, -1e-300, -np.inf])
    for thresholds in [*around(doubles), to_thresholds(SINGLES), doubles * (1 + 1e-8), extremes]:
        conditions = to_conditions(thresholds)
        for x in around(thresholds.astype(np.float32)):
            assert_array_equal(x < conditions, x <= thresholds)


def test_neighbours_keep_their_sides_unless_float32_merges_them():
    below = RNG.uniform(1, 2, 20_000)
    above = below + RNG.uniform(0, 3e-7, len(below))
    conditions = to_conditions(below / 2 + above / 2)
    below, above = below.astype(np.float32), above.astype(np.float32)
    assert_array_equal((below < conditions) & (above >= conditions), below < above)


def test_json_keeps_every_single_in_few_digits():
    assert_array_equal(numbers(parse(to_json({"x": SINGLES})), "x", floats=True), SINGLES)
    assert to_json({"x": np.float32([0.1, -2, 1 / 3])}) == b'{"x":[0.1,-2.0,0.33333334]}'
