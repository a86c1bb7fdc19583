"""One row's weight is the mean, unless a few rows make up most of that."""

import numpy as np
import pytest
from reference.shards import on_shards

from fastmargin._data.targets import Targets
from fastmargin._kernels.runtime.cluster import LOCAL
from fastmargin._kernels.runtime.team import Team
from fastmargin._objectives.targets import WeightedTargets
from fastmargin._objectives.typical_row import rows_per_event, typical_weight

RNG = np.random.default_rng(0)


def weighted(weight, cluster=LOCAL):
    return WeightedTargets(Targets(1.0 * (weight > 1), weight), Team(1), cluster)


@pytest.mark.parametrize(
    "weight",
    [
        RNG.lognormal(sigma=2, size=5000),
        RNG.lognormal(size=30),
        np.r_[np.full(5, 500.0), np.full(4995, 0.5)],  # balanced classes, one of them rare
        np.r_[np.ones(1000), np.full(4000, 1e-12)],
        np.array([1.0, 1e9]),
    ],
)
def test_ordinary_weights_give_their_mean(weight):
    assert typical_weight(weighted(weight)) == weighted(weight).mean_weight


@pytest.mark.parametrize(("n_rows", "n_heavy"), [(30, 3), (500, 10), (5000, 1), (5000, 250)])
@pytest.mark.parametrize("unit", [1.0, 3e-100, 7e100])
def test_a_few_heavy_rows_count_as_the_next_one(n_rows, n_heavy, unit):
    weight = unit * np.r_[np.geomspace(1e6, 1e20, n_heavy), np.full(n_rows - n_heavy, 2.0)]
    assert typical_weight(weighted(weight)) == pytest.approx(2 * unit, rel=1e-12, abs=0)


def test_shards_agree():
    weight = np.r_[1e9, 1e12, RNG.lognormal(size=998)]

    def measures(rows, cluster=LOCAL):
        targets = weighted(weight[rows], cluster)
        return typical_weight(targets), rows_per_event(targets)

    expected = measures(slice(None))
    assert expected == pytest.approx(
        (np.minimum(weight, np.sort(weight)[-51]).mean(), 1 / np.mean(weight > 1))
    )
    assert on_shards(measures, [0, 1, 1, 400, 1000]) == [expected] * 4
