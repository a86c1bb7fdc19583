import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import survival as reference
from reference.shards import on_shards

from fastmargin._data.targets import Targets
from fastmargin._kernels.runtime import paths
from fastmargin._kernels.runtime.team import Team
from fastmargin._objectives.survival.concordance import concordance
from fastmargin._objectives.survival.cox import Cox
from fastmargin._objectives.survival.failure_time import DISTRIBUTIONS, FailureTime
from fastmargin._objectives.targets import WeightedTargets

SEEDS = st.integers(0, 2**32)


def targets_of(y, weight=None, threads=1):
    return WeightedTargets(Targets(np.asarray(y, float), weight), Team(threads))


def derivatives(objective, targets, scores):
    out = np.empty((1, len(scores), 2), np.float32)
    units = objective.derivatives(targets, scores[None], out)
    return (out[0] * np.array(units)).T


def tied_times(rng, n_rows):
    time, event = rng.integers(0, 12, n_rows).astype(float), rng.random(n_rows) < 0.6
    event[0] = True
    return time, event, np.stack([time, np.where(event, time, np.inf)])


@given(SEEDS, st.integers(1, 600), st.sampled_from([0, 1, 30, 2000]), st.booleans())
def test_cox_matches_its_definition(seed, n_rows, spread, is_weighted):
    rng = np.random.default_rng(seed)
    time, event, bounds = tied_times(rng, n_rows)
    weight = rng.uniform(1, 50, n_rows) if is_weighted else np.ones(n_rows)
    scores = spread * (rng.normal(size=n_rows) - time)
    loss, *pair = reference.cox(time, event, weight, scores)
    targets = targets_of(bounds, weight if is_weighted else None)
    assert_allclose(derivatives(Cox(), targets, scores), pair, rtol=1e-6, atol=1e-8)
    mean = Cox().mean_loss(targets, scores[None])
    assert mean == pytest.approx(loss / weight[event].sum(), rel=1e-11, abs=1e-11)


def test_xgboost_signs_its_times_and_leaves_weights_out_of_risk_sets():
    rng = np.random.default_rng(0)
    time, event, _ = tied_times(rng, 200)
    weight, scores = rng.uniform(1, 9, 200), rng.normal(size=200)
    targets = targets_of(np.where(event, 1, -1) * (time + 1), weight)
    _, *pair = reference.cox(time, event, np.ones(200), scores)
    found = derivatives(Cox(weighs_risk_sets=False), targets, scores)
    assert_allclose(found, pair * weight, rtol=1e-6)


@pytest.mark.parametrize("name", DISTRIBUTIONS)
@given(SEEDS, st.sampled_from([0.3, 1.0, 4.0]), st.sampled_from([1, 5]))
def test_failure_time_matches_its_definition(name, seed, scale, spread):
    rng = np.random.default_rng(seed)
    bounds, weight = reference.intervals(rng, 300), rng.uniform(1, 3, 300)
    scores, step = spread * scale * rng.normal(size=300).clip(-2), 1e-3 * scale
    objective = FailureTime(distribution=name, scale=scale, least_curvature=0)
    below, here, above = (
        weight * reference.failure_time(name, scale, *bounds, scores + shift)
        for shift in (-step, 0, step)
    )
    targets = targets_of(bounds, weight)
    assert objective.mean_loss(targets, scores[None]) == pytest.approx(here.sum() / weight.sum())
    gradient, hessian = derivatives(objective, targets, scores)
    assert_allclose(gradient, (above - below) / (2 * step), rtol=1e-5, atol=1e-5)
    assert_allclose(hessian, (above + below - 2 * here) / step**2, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("name", DISTRIBUTIONS)
@pytest.mark.parametrize("bounds", [(1, 1), (1, 1 + 1e-12), (1, 3), (0, 1), (1, np.inf)])
def test_far_tails_stay_convex_and_point_back(name, bounds):
    sizes = np.geomspace(3, 1e9, 200)
    scores = np.concatenate([-sizes[::-1], sizes])
    targets = targets_of(np.tile(np.array(bounds)[:, None], 400))
    gradient, hessian = derivatives(FailureTime(distribution=name), targets, scores)
    assert np.isfinite([gradient, hessian]).all()
    assert (np.diff(gradient) >= 0).all()
    assert (hessian >= 0).all()
    assert (gradient[0] < -0.9, gradient[-1] > 0.9) == (bounds[0] > 0, bounds[1] < np.inf)
    assert np.isfinite(FailureTime(distribution=name).mean_loss(targets, scores[None]))
    if name == "normal" and bounds[0]:
        assert_allclose(gradient[:150], scores[:150], rtol=1e-4)
        assert_allclose(hessian[:150], 1, rtol=1e-4)


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_a_narrow_interval_is_an_exact_time_and_an_endless_one_says_nothing(name):
    objective, scores = FailureTime(distribution=name), np.linspace(-3, 3, 9)
    exact = targets_of(np.ones((2, 9)))
    for width in 2.0 ** -np.arange(10, 50, 3):
        narrow = targets_of(np.ones((2, 9)) + np.array([[0], [width]]))
        pairs = [derivatives(objective, each, scores) for each in (narrow, exact)]
        assert_allclose(*pairs, rtol=width + 1e-5, atol=width + 1e-6)
        losses = [objective.mean_loss(each, scores[None]) for each in (narrow, exact)]
        assert losses[0] + np.log(width) == pytest.approx(losses[1], abs=9 * width + 1e-8)
    endless = targets_of([[0] * 9, [np.inf] * 9])
    assert not derivatives(objective, endless, scores).any()
    assert objective.mean_loss(endless, scores[None]) == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(
    "objective", [Cox(), *(FailureTime(distribution=d) for d in DISTRIBUTIONS)]
)
def test_the_same_bits_on_any_threads_and_path(objective):
    rng = np.random.default_rng(1)
    bounds = tied_times(rng, 9001)[2] if objective == Cox() else reference.intervals(rng, 9001)
    weight, scores, results = rng.uniform(1, 9, 9001), 4 * rng.normal(size=9001), []
    for path, threads in zip(paths.AVAILABLE * 3, (1, 2, 3), strict=False):
        with paths.use(path):
            targets = targets_of(bounds, weight, threads)
            figures = objective.mean_loss(targets, scores[None]), *objective.base_scores(targets)
            results.append([*derivatives(objective, targets, scores).ravel(), *figures])
    assert_array_equal(results[1:], results[:-1])


def test_across_machines_failure_time_agrees():
    bounds = reference.intervals(np.random.default_rng(2), 500)

    def start(rows, cluster):
        targets = WeightedTargets(Targets(bounds[:, rows].copy()), Team(1), cluster)
        return FailureTime().base_scores(targets).item()

    expected = FailureTime().base_scores(targets_of(bounds)).item()
    assert on_shards(start, [0, 120, 500]) == [expected] * 2


@given(SEEDS, st.integers(20, 200))
def test_concordance_counts_every_certain_pair(seed, n_rows):
    rng = np.random.default_rng(seed)
    bounds = np.ceil(3 * reference.intervals(rng, n_rows))
    weight, risks = rng.uniform(0, 3, n_rows), rng.integers(9, size=n_rows) / 2
    expected = reference.concordance(*bounds, weight, risks)
    assert concordance(targets_of(bounds, weight), risks) == pytest.approx(expected)
