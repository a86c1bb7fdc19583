import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import losses as reference
from reference.shards import on_shards
from sklearn import metrics

from fastmargin import FastMarginRegressor
from fastmargin._data.targets import Targets
from fastmargin._kernels.runtime import paths
from fastmargin._kernels.runtime.cluster import LOCAL
from fastmargin._kernels.runtime.team import Team
from fastmargin._model.link import Link
from fastmargin._objectives import class_metrics
from fastmargin._objectives.base import Leaves
from fastmargin._objectives.classification import classification_objective
from fastmargin._objectives.custom import CustomObjective
from fastmargin._objectives.metrics import EvalSet
from fastmargin._objectives.regression import REGRESSION_LOSSES, regression_objective
from fastmargin._objectives.targets import WeightedTargets
from fastmargin.losses import Logistic, get_loss

ROWS = 9000
CASES = [(name, k) for name in reference.VALUES for k in (2, 4)]
CASES += [(name, None) for name in REGRESSION_LOSSES]
every_objective = pytest.mark.parametrize(("name", "classes"), CASES)


class Problem:
    def __init__(self, name, classes):
        rng = np.random.default_rng(0)
        self.name, self.classes = name, classes
        self.outputs = 2 if name == "quantile" else 4 if classes == 4 else 1
        self.y = rng.gamma(2, size=ROWS)
        if classes:
            self.y = np.minimum(self.y, classes - 1).astype(np.int32)
        self.weight = rng.uniform(1, 9, ROWS)
        self.offset, self.scores = rng.normal(0, 0.7, (2, self.outputs, ROWS))
        self.leaf = rng.integers(0, 8, ROWS).astype(np.uint16)
        if classes:
            width = 2.5 if hasattr(get_loss(name), "margin_width") else None
            self.objective = classification_objective(get_loss(name, width), self.outputs)
        else:
            self.objective = regression_objective(name, quantile=(0.2, 0.9))

    def targets(self, rows=slice(None), threads=1, cluster=LOCAL):
        offset = None if self.offset is None else self.offset[:, rows].copy()
        targets = Targets(self.y[rows], self.weight[rows], offset)
        return WeightedTargets(targets, Team(threads), cluster)


def derivatives(objective, targets, scores):
    out = np.empty((*scores.shape, 2), np.float32)
    units = objective.derivatives(targets, scores, out)
    return out[..., 0].astype(float) * units.gradient, out[..., 1].astype(float) * units.hessian


@every_objective
def test_derivatives_are_those_of_the_mean_loss(name, classes):
    problem, h = Problem(name, classes), 1e-6
    objective, targets, scores = problem.objective, problem.targets(), problem.scores
    gradient, hessian = derivatives(objective, targets, scores)
    direction = np.sign(gradient)
    above, below = (objective.mean_loss(targets, scores + s * direction) for s in (h, -h))
    slope = above - below
    doubled = name in ("squared_error", "poisson", "gamma", "tweedie")
    factor = 2 if doubled else 0.5 if name == "quantile" else 1
    assert_allclose(slope / (2 * h), factor * np.abs(gradient).sum() / problem.weight.sum(), 1e-4)
    if objective.renews_leaves or name == "hinge":
        assert_allclose(hessian / problem.weight, 1, 1e-6)
    elif name != "savage":
        step = np.zeros_like(scores)
        step[0] = 1e-3
        ahead, behind = (derivatives(objective, targets, scores + s)[0][0] for s in (step, -step))
        assert_allclose(np.median((ahead - behind) / 2e-3 - hessian[0]), 0, atol=1e-3)
    assert (hessian >= 0).all()


@every_objective
@pytest.mark.parametrize("with_offset", [False, True])
def test_the_base_score_is_the_best_constant(name, classes, with_offset):
    problem = Problem(name, classes)
    start = problem.offset * with_offset
    problem.offset = problem.offset if with_offset else None
    objective, targets = problem.objective, problem.targets()
    best = start + objective.base_scores(targets)[:, None]
    for step in np.concatenate([np.eye(problem.outputs), -np.eye(problem.outputs)]):
        nearby = best + 2e-3 * step[:, None]
        assert objective.mean_loss(targets, best) < objective.mean_loss(targets, nearby)


@every_objective
def test_the_same_bits_on_any_path_team_and_sharding(name, classes):
    problem = Problem(name, classes)

    def results(rows, cluster, threads=1):
        objective, targets = problem.objective, problem.targets(rows, threads, cluster)
        scores = problem.scores[:, rows].copy()
        pairs = np.array(derivatives(objective, targets, scores))
        assert targets.team.last_size == threads
        shared = [*objective.base_scores(targets), objective.mean_loss(targets, scores)]
        shared.append(objective.row_curvature(targets))
        if objective.renews_leaves:
            shared += list(
                objective.leaf_values(targets, 0, Leaves(scores[0], problem.leaf[rows], 7))
            )
        return pairs, shared

    with paths.use("baseline"):
        pairs, shared = results(slice(None), LOCAL)
    for path in paths.AVAILABLE:
        with paths.use(path):
            threaded = results(slice(None), LOCAL, 2)
        assert_array_equal(threaded[0], pairs)
        assert threaded[1] == shared
    machines = on_shards(results, [0, 0, 1001, ROWS])
    assert_array_equal(np.concatenate([part for part, _ in machines], axis=2), pairs)
    assert all(theirs == shared for _, theirs in machines)


@pytest.mark.parametrize(
    ("name", "metric"),
    [
        ("squared_error", metrics.mean_squared_error),
        ("absolute_error", metrics.mean_absolute_error),
        ("poisson", metrics.mean_poisson_deviance),
        ("gamma", metrics.mean_gamma_deviance),
        ("tweedie", lambda *a, **k: metrics.mean_tweedie_deviance(*a, power=1.5, **k)),
    ],
)
def test_regression_losses_are_scikit_learns(name, metric):
    problem = Problem(name, None)
    problem.y[::3] *= name == "gamma"
    predicted = problem.scores[0] if name.endswith("error") else np.exp(problem.scores[0])
    rows = EvalSet(problem.objective, problem.targets(), problem.scores)
    assert_allclose(rows.predictions(), predicted, 1e-14)
    expected = metric(problem.y, predicted, sample_weight=problem.weight)
    assert_allclose(problem.objective.mean_loss(problem.targets(), problem.scores), expected, 1e-12)


@pytest.mark.parametrize("name", ["logistic", "boosting", "squared"])
@pytest.mark.parametrize("classes", [2, 4])
def test_log_loss_and_error_rate(name, classes):
    problem = Problem(name, classes)
    objective = problem.objective
    rows = EvalSet(objective, problem.targets(), problem.scores)
    p = reference.probabilities(name, problem.scores.T / getattr(objective.loss, "margin_width", 1))
    terms = -np.log(p[np.arange(ROWS), problem.y].clip(1e-15))
    assert_allclose(class_metrics.log_loss(rows), np.average(terms, weights=problem.weight))
    chosen = problem.scores.argmax(axis=0) if classes > 2 else problem.scores[0] > 0
    wrong = np.average(chosen != problem.y, weights=problem.weight)
    assert_allclose(class_metrics.error_rate(rows), wrong)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
@pytest.mark.parametrize("name", ["squared_error", "poisson"])
def test_units_of_targets_and_weights_do_not_matter(name, unit):
    problem = Problem(name, None)
    problem.offset = None
    objective = problem.objective
    gradient = derivatives(objective, problem.targets(), problem.scores)[0]
    problem.y = problem.y * unit
    scores = problem.scores + np.log(unit) if name == "poisson" else problem.scores * unit
    assert_allclose(derivatives(objective, problem.targets(), scores)[0] / unit, gradient, 1e-6)
    assert 1e-4 < objective.stopping_loss(problem.targets(), scores) < 10
    problem.weight = problem.weight / unit
    assert_allclose(derivatives(objective, problem.targets(), scores)[0], gradient, 1e-6)


def test_steps_and_their_curvatures():
    targets = WeightedTargets(Targets(np.array([0, 1, 1], np.int32)), Team(1))
    newton, gradient = (classification_objective(Logistic(4), 3, each) for each in (True, False))
    assert (newton.row_curvature(targets), gradient.row_curvature(targets)) == (0.25, 1)
    assert_array_equal(derivatives(gradient, targets, np.zeros((3, 3)))[1], 1)
    assert_allclose(derivatives(newton, targets, np.zeros((3, 3)))[1], 1 / 18, 1e-6)
    assert np.isfinite(newton.base_scores(targets)).all()


@pytest.mark.parametrize(("delta", "centre"), [(1e-9, np.median), (1e9, np.mean)])
def test_huber_leaves_run_from_the_median_to_the_mean(delta, centre):
    y, leaf = np.random.default_rng(0).lognormal(8, 1, 500), np.arange(500, dtype=np.uint16) % 3
    objective = regression_objective("huber", huber_delta=delta)
    targets = WeightedTargets(Targets(y), Team(1))
    expected = [centre(y[0::3]), centre(y[1::3])]
    assert_allclose(objective.leaf_values(targets, 0, Leaves(np.zeros(500), leaf, 2)), expected)


@pytest.mark.parametrize(
    ("y", "options", "cause"),
    [
        ([1, -1], {"loss": "poisson"}, "non-negative"),
        ([0, 0], {"loss": "tweedie"}, "all zero"),
        ([1, 0], {"loss": "gamma"}, "positive"),
        ([1], {"loss": "l2"}, "loss must be"),
        ([1], {"loss": "huber", "huber_delta": 0}, "huber_delta"),
        ([1], {"loss": "tweedie", "tweedie_power": 0.5}, "tweedie_power"),
        ([1], {"loss": "quantile", "quantile": (0.9, 0.1)}, "increasing"),
        ([1], {"loss": "quantile", "quantile": 1}, r"in \(0, 1\)"),
        ([1], {"loss": "quantile", "quantile": [0.5, 1]}, "between 0 and 1"),
    ],
)
def test_regression_refusals(y, options, cause):
    with pytest.raises(ValueError, match=cause):
        FastMarginRegressor(**options).fit(np.zeros((len(y), 1)), y)


def custom_derivatives(function, scores, weight=None, **options):
    objective = CustomObjective(function=function, link=Link(), n_outputs=len(scores), **options)
    return derivatives(objective, WeightedTargets(Targets(np.arange(3.0), weight), Team(1)), scores)


def test_a_custom_objective_is_weighted_and_cannot_alter_the_scores():
    def careless(y, scores):
        scores -= y[:, None]
        return scores, -np.ones_like(scores)

    scores, weight = np.array([[5.0, 5, 5], [0, 0, 0]]), np.array([1.0, 2, 8])
    gradient, hessian = custom_derivatives(careless, scores, weight, clips_negative_hessians=True)
    assert_array_equal(gradient, [[5, 8, 24], [0, -2, -16]])
    assert_array_equal(hessian, 0)
    unweighted, _ = custom_derivatives(careless, scores, clips_negative_hessians=True)
    assert_array_equal(unweighted, [[5, 4, 3], [0, -1, -2]])


@pytest.mark.parametrize(
    ("function", "error", "cause"),
    [
        (lambda y, s: s, TypeError, "pair"),
        (lambda y, s: (s[:2], s), ValueError, "gradient has the shape"),
        (lambda y, s: (s, s * np.nan), ValueError, "hessian holds NaN"),
        (lambda y, s: (s, s - 1), ValueError, "negative hessian"),
    ],
)
def test_custom_refusals(function, error, cause):
    with pytest.raises(error, match=cause):
        custom_derivatives(function, np.zeros((1, 3)))
