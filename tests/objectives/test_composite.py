"""Objectives that are made of others, expectiles, and the peers' rarer objectives and metrics."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import expit
from sklearn import metrics

from fastmargin._data.targets import Targets
from fastmargin._kernels.runtime import paths
from fastmargin._kernels.runtime.team import Team
from fastmargin._objectives import class_metrics
from fastmargin._objectives.base import Leaves
from fastmargin._objectives.classification import classification_objective
from fastmargin._objectives.composite import for_each_target, on_square_roots, one_against_all
from fastmargin._objectives.expectiles import expectile_objective
from fastmargin._objectives.intensity import Intensity
from fastmargin._objectives.metrics import EvalSet
from fastmargin._objectives.pointwise import pointwise_objective
from fastmargin._objectives.regression import REGRESSION_LOSSES, regression_objective
from fastmargin._objectives.targets import WeightedTargets
from fastmargin.losses import Logistic, Savage

ROWS = 5000
RNG = np.random.default_rng(0)
WEIGHT, SCORES = RNG.uniform(0.2, 5, ROWS), RNG.normal(size=(3, ROWS))
VALUES = RNG.gamma(2, size=(3, ROWS)) * [[1], [300], [0.01]]
LABELS, CODES = (RNG.random((3, ROWS)) < 0.3) * 1.0, RNG.integers(3, size=ROWS, dtype=np.int32)


def targets_of(y, offset=None, threads=1):
    return WeightedTargets(Targets(y, WEIGHT, offset), Team(threads))


def derivatives(objective, targets, scores):
    out = np.empty((*scores.shape, 2), np.float32)
    return np.moveaxis(np.array(objective.derivatives(targets, scores, out)) * out, -1, 0)


@pytest.mark.parametrize("loss", [*REGRESSION_LOSSES, Logistic(2), Savage()], ids=str)
def test_each_target_is_a_problem_of_its_own(loss):
    is_regression = isinstance(loss, str)
    single = regression_objective(loss) if is_regression else classification_objective(loss, 1)
    y, offset = VALUES if is_regression else LABELS, SCORES[::-1] / 9
    several, together = for_each_target(single, 3), targets_of(y, offset)
    pairs, starts = derivatives(several, together, SCORES), several.base_scores(together)
    losses = []
    for k in range(3):
        alone, scores = targets_of(y[k], offset[k : k + 1]), SCORES[k : k + 1]
        assert_array_equal(pairs[:, k], derivatives(single, alone, scores)[:, 0])
        assert starts[k] == single.base_scores(alone)[0]
        losses.append(single.mean_loss(alone, scores))
        if several.renews_leaves:
            leaves = Leaves(SCORES[k], CODES.astype(np.uint16), 3)
            steps = several.leaf_values(together, k, leaves)
            assert_array_equal(steps, single.leaf_values(alone, 0, leaves))
    assert several.mean_loss(together, SCORES) == pytest.approx(np.mean(losses))


def test_the_metrics_of_several_labels_are_means():
    objective = for_each_target(classification_objective(Logistic(), 1), 3)
    rows, weight = EvalSet(objective, targets_of(LABELS), SCORES), np.tile(WEIGHT, 3)
    expected = metrics.log_loss(LABELS.ravel(), expit(SCORES).ravel(), sample_weight=weight)
    assert class_metrics.log_loss(rows) == pytest.approx(expected)
    wrong = metrics.hamming_loss(LABELS.T, SCORES.T > 0, sample_weight=WEIGHT)
    assert class_metrics.error_rate(rows) == pytest.approx(wrong)


def test_one_against_all_weighs_each_problem_in_training_alone():
    objective = one_against_all(Logistic(0.5), 3, row_factors=lambda codes: 1.0 + 2 * codes)
    targets, members, p = targets_of(CODES), np.eye(3)[:, CODES], expit(2 * SCORES)
    expected = np.array([p - members, 2 * p * (1 - p)]) * WEIGHT * (1 + 2 * members)
    assert_allclose(derivatives(objective, targets, SCORES), expected, rtol=1e-5)
    assert_allclose(expit(2 * objective.base_scores(targets)), members @ WEIGHT / WEIGHT.sum())
    with pytest.raises(ValueError, match="classes from 0 to 2"):
        objective.check(targets_of(CODES + 1))


def test_square_roots_keep_their_sign():
    objective, y = on_square_roots(regression_objective()), VALUES[0] - 2
    gradient = derivatives(objective, targets_of(y * abs(y)), SCORES[:1])[0, 0]
    assert_allclose(gradient, WEIGHT * (SCORES[0] - y), rtol=1e-6)
    assert_allclose(objective.link.apply(y[:, None], Team(1))[:, 0], y * abs(y))


def test_expectiles_start_from_those_of_the_targets():
    expected = [stats.expectile(VALUES[1], level, weights=WEIGHT) for level in (0.1, 0.5, 0.99)]
    starts = expectile_objective([0.1, 0.5, 0.99]).base_scores(targets_of(VALUES[1]))
    assert_allclose(starts, expected)


@pytest.mark.parametrize(
    ("objective", "y", "factor"),
    [
        (expectile_objective([0.1, 0.5, 0.8]), VALUES[0], 1.5),
        (expectile_objective([0.1, 0.5, 0.8], stacked=True), VALUES[0], 1.5),
        (pointwise_objective("hinge"), LABELS[0], 1),
        (Intensity(), expit(SCORES[2]), ROWS / WEIGHT.sum()),
    ],
)
def test_gradients_are_those_of_the_loss_and_the_same_everywhere(objective, y, factor):
    targets, scores = targets_of(y), SCORES[: objective.n_outputs]
    pairs, step = derivatives(objective, targets, scores), 1e-7 * np.cos(scores * 99)
    rise = objective.mean_loss(targets, scores + step) - objective.mean_loss(targets, scores - step)
    assert (pairs[0] * step).sum() == pytest.approx(factor * WEIGHT.sum() * rise / 2, rel=1e-4)
    for path in paths.AVAILABLE:
        with paths.use(path):
            assert_array_equal(derivatives(objective, targets_of(y, threads=3), scores), pairs)


@pytest.mark.parametrize("objective", [expectile_objective(0.9), Intensity()])
def test_hessians_are_the_slopes_of_the_gradients(objective):
    targets, scores = targets_of(LABELS[0]), 3 * SCORES[:1]
    below, here, above = (derivatives(objective, targets, scores + h) for h in (-1e-2, 0, 1e-2))
    is_smooth = abs(scores - LABELS[0]) > 1e-2
    assert_allclose(here[1][is_smooth], (above - below)[0][is_smooth] / 2e-2, 1e-3, 1e-4)


def test_the_rarer_metrics_are_lightgbms():
    lightgbm = pytest.importorskip("lightgbm")

    def theirs(y, scores, **params):
        rows = lightgbm.Dataset(VALUES.T, y, weight=WEIGHT, init_score=scores.T.squeeze())
        return lightgbm.Booster(params | {"verbose": -1}, rows).eval_train()[0][2]

    soft, costs = expit(SCORES[1]), np.array([[0, 1, 4], [2, 0, 1], [9, 3, 0.0]])
    rows = EvalSet(pointwise_objective("cross_entropy"), targets_of(soft), SCORES[:1])
    expected = theirs(soft, SCORES[:1], objective="xentropy", metric="kldiv")
    assert class_metrics.kullback_leibler(rows) == pytest.approx(expected)
    expected = theirs(soft, SCORES[:1], objective="xentlambda")
    assert Intensity().mean_loss(rows.targets, rows.scores) == pytest.approx(expected)
    rows = EvalSet(one_against_all(Logistic(), 3), targets_of(CODES), SCORES)
    many = {"objective": "ova", "num_class": 3}
    assert class_metrics.cross_entropy(1e-15)(rows) == pytest.approx(theirs(CODES, SCORES, **many))
    expected = theirs(CODES, SCORES, **many, metric="auc_mu", auc_mu_weights=costs.ravel().tolist())
    assert class_metrics.pairwise_auc(rows, costs) == pytest.approx(expected)


@pytest.mark.parametrize("share", [0, 0.15, 1])
def test_median_significance_is_xgboosts(share):
    xgboost = pytest.importorskip("xgboost")
    scores = SCORES[:1] + LABELS[:1]
    matrix = xgboost.DMatrix(VALUES.T, LABELS[0], weight=WEIGHT, base_margin=scores[0])
    text = xgboost.Booster({"eval_metric": f"ams@{share}"}, [matrix]).eval(matrix)
    rows = EvalSet(regression_objective(), targets_of(LABELS[0]), scores)
    found = class_metrics.median_significance(share)(rows)
    assert found == pytest.approx(float(text.rpartition(":")[2]), rel=1e-5)
