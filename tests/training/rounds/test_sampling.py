"""Which rows each way of sampling draws, and what they count for."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference.sessions import SETTINGS, Problem, run
from scipy.optimize import brentq

from fastmargin._objectives.base import Units
from fastmargin._training.plain_trees import TreeJob
from fastmargin._training.rounds.settings import RoundSettings

GOSS = RoundSettings(sampling="goss", top_share=0.2, subsample=0.3)
PAIRS = np.random.default_rng(0).lognormal(size=(3, 500, 2)).astype(np.float32)


def samples(session, n_draws, units=(1.0, 1.0)):
    """The flags and the weights of the rows, each as (draws, outputs, rows)."""
    flags, weights = [], []
    for number in range(n_draws):
        job = TreeJob(session.training.scores, PAIRS, Units(*units), 0.1, 3 * number)
        job = session.round.sampler.sample(job, session)
        flags.append(np.broadcast_to(job.rows, (3, 500)).astype(bool))
        weights.append(flags[-1] * job.derivatives[..., 0] / PAIRS[..., 0])
    return np.array(flags), np.array(weights)


def root_counts(session):
    trees = session.model().ensemble.trees
    return trees.count[trees.starts[:-1]]


def test_goss_keeps_the_largest_rows_and_weights_a_share_of_the_rest():
    flags, weights = samples(Problem("classes").session(3, rounds=GOSS), 200)
    order = np.argsort(-PAIRS.prod(axis=2).sum(axis=0))
    top, rest = order[:95], order[105:]
    assert (weights[..., top] == 1).all()
    assert_allclose(weights[..., rest][flags[..., rest]], 8, rtol=1e-6)
    assert flags.mean() == pytest.approx(0.3, abs=0.004)
    assert (flags == flags[:, :1]).all()


def test_goss_samples_rows_that_tie():
    problem = Problem("quantiles")  # each gradient has one of two sizes
    assert (abs(root_counts(problem.session(8, rounds=GOSS))[6:] - 150) < 35).all()


def test_goss_waits_for_as_many_rounds_as_make_one_full_step():
    whole = root_counts(Problem("mean").session(6, replace(SETTINGS, learning_rate=0.25), GOSS))
    assert (whole == 500).tolist() == [True] * 4 + [False] * 2
    later = Problem("mean", Problem("mean").session(9).model())
    for counts_earlier, n_whole in [(True, 0), (False, 3)]:
        session = later.session(4, rounds=replace(GOSS, counts_earlier_rounds=counts_earlier))
        assert (root_counts(session)[9:] == 500).sum() == n_whole


@pytest.mark.parametrize("units", [(1.0, 1.0), (2.0**-700, 2.0**-697), (2.0**900, 2.0**-900)])
def test_gradient_sampling_has_the_chances_of_minimal_variance(units):
    session = Problem("classes").session(rounds=RoundSettings(sampling="gradient", subsample=0.4))
    flags, weights = samples(session, 200, units)
    sizes = np.hypot(PAIRS[..., 0], np.sqrt(0.1) * units[1] / units[0] * PAIRS[..., 1])
    for k, size in enumerate(sizes):
        slope = brentq(lambda slope, size=size: np.minimum(slope * size, 1).mean() - 0.4, 0, 1e3)
        chances = np.broadcast_to(np.minimum(slope * size, 1), (200, 500))
        assert_allclose(1 / weights[:, k][flags[:, k]], chances[flags[:, k]], rtol=0.02)
        assert flags[:, k].mean() == pytest.approx(0.4, abs=0.004)


def test_a_bag_lasts_for_so_many_rounds_and_serves_every_output():
    rounds = RoundSettings(subsample=0.5, subsample_every=3)
    counts = root_counts(Problem("classes").session(9, replace(SETTINGS, subsample=0.5), rounds))
    assert_array_equal(counts, counts[::9].repeat(9))
    assert len(set(counts)) == 3
    assert (abs(counts - 250) < 40).all()


def test_each_class_has_its_share_and_keeps_its_weight():
    parameters, problem = {"subsample": {"c": 0.1, "a": 0.6}}, Problem("classes")
    rounds = RoundSettings.from_parameters(parameters, np.array(["a", "b", "c"]))
    flags, weights = samples(problem.session(rounds=rounds), 100)
    shares = [flags[..., problem.train.targets.y == k].mean() for k in range(3)]
    assert_allclose(shares, [0.6, 1, 0.1], atol=0.015)
    assert_array_equal(flags, weights)


def test_a_query_is_drawn_whole():
    problem, groups = Problem("classes"), np.arange(500, dtype=np.int32) % 50
    problem.train = problem.train.with_targets(replace(problem.train.targets, groups=groups))
    flags, _ = samples(problem.session(rounds=RoundSettings(sampling="query", subsample=0.3)), 100)
    assert_array_equal(flags, flags[..., groups])
    assert flags.mean() == pytest.approx(0.3, abs=0.02)


def test_sampling_can_change_between_rounds_unless_it_has_no_meaning():
    session = Problem("mean").session(4)
    session.configure(SETTINGS, GOSS)
    with pytest.raises(ValueError, match="needs a query"):
        session.configure(SETTINGS, RoundSettings(sampling="query", subsample=0.5))
    run(session, 1).configure(SETTINGS, RoundSettings())
    assert (root_counts(run(session, 1)) < 500).tolist() == [False] * 4 + [True, False]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"sampling": "goss", "subsample": 0.2}, "top_share is a part of subsample"),
        ({"sampling": "gradient", "subsample_every": 2}, "subsample_every must be 1"),
        ({"sampling": "goss", "subsample": {0: 0.5}}, "by class have no meaning"),
        ({"subsample": {2: 0.5}}, "2, which is not among the classes"),
        ({"subsample": {1: 0}}, "subsample of class 1 must be"),
    ],
)
def test_combinations_without_a_meaning(parameters, message):
    with pytest.raises(ValueError, match=message):
        RoundSettings.from_parameters(parameters, np.arange(2))
