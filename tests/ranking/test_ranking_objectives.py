"""The ranking objectives against NumPy, and on any threads and vector path."""

import numpy as np
import pytest
from reference import ranking as reference
from reference.ranking import derivatives_of, random_queries, targets_of

from fastmargin._kernels.runtime import paths
from fastmargin._objectives.ranking.objectives import LambdaRank, XeNdcg
from fastmargin._objectives.ranking.position_bias import AdditiveBias, ClickPropensities
from fastmargin.losses import Boosting, Exponential, Hinge, Logistic, SquaredHinge


def assert_close(found, expected, share=2e-5):
    np.testing.assert_allclose(found, expected, rtol=10 * share, atol=share * abs(expected).max())


@pytest.mark.parametrize("swap", ["ndcg", "map", "pairs"])
@pytest.mark.parametrize("seed", range(6))
def test_lambdas(swap, seed):
    rng = np.random.default_rng(seed)
    sizes = reference.SIZES[: -2 if swap == "map" else None]
    groups, grades, scores = random_queries(seed, sizes, 2 if swap == "map" else 5)
    objective = LambdaRank(
        swap=swap,
        truncation=[30, 1, None, 17, 5, 100][seed],
        loss=Logistic(rng.choice([0.5, 1, 3])),
        loss_scale=rng.choice([1, 0.7]),
        by_score_gap=seed % 2 == 0,
        normalize=seed % 3 != 1,
    )
    weight = rng.exponential(100, len(scores))
    expected = reference.lambdas(objective, groups, grades, scores, objective.loss.hessian)
    found = derivatives_of(objective, targets_of(groups, grades, weight), scores)
    assert_close(found / weight[:, None], expected)


@pytest.mark.parametrize("loss", [Boosting(0.3), Exponential(), SquaredHinge(), Hinge()], ids=repr)
@pytest.mark.parametrize("newton", [True, False])
def test_any_loss(loss, newton):
    groups, grades, scores = random_queries(0)
    scores = (scores * 64).round() * 3 / 256  # no margin lies on a kink
    objective = LambdaRank(loss=loss, newton=newton)
    curvature = loss.hessian if newton and loss != Hinge() else np.ones_like
    expected = reference.lambdas(objective, groups, grades, scores, curvature)
    assert_close(derivatives_of(objective, targets_of(groups, grades), scores), expected)


@pytest.mark.parametrize(("spread", "shift"), [(8, 0), (300, 0), (1, 1e9)])
def test_scores_far_apart_or_far_from_zero(spread, shift):
    groups, grades, scores = random_queries(1)
    scores, objective = scores * spread + shift, LambdaRank(by_score_gap=False)
    expected = reference.lambdas(objective, groups, grades, scores, Logistic().hessian)
    assert_close(derivatives_of(objective, targets_of(groups, grades), scores), expected)


def test_a_query_of_many_tiles():
    groups, grades, scores = random_queries(2, [1100])
    objective = LambdaRank(truncation=1050)
    expected = reference.lambdas(objective, groups, grades, scores, Logistic().hessian)
    assert_close(derivatives_of(objective, targets_of(groups, grades), scores), expected)


@pytest.mark.parametrize("swap", ["ndcg", "map", "pairs"])
def test_sampled_pairs_average_to_their_expectation(swap):
    groups, grades, scores = random_queries(3, [1, 5, 9, 12, 12], 2 if swap == "map" else 4)
    objective = LambdaRank(swap=swap, truncation=None, sampled_pairs=20_000, by_score_gap=False)
    expected = reference.lambdas(objective, groups, grades, scores, Logistic().hessian)
    assert_close(derivatives_of(objective, targets_of(groups, grades), scores), expected, 0.005)


def hashed(key, counters):
    bits = key + (np.array(counters, np.uint64, ndmin=1) + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> 27) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> 31


@pytest.mark.parametrize("seed", range(3))
def test_xe_ndcg(seed):
    groups, grades, scores = random_queries(seed)
    weight, objective = np.random.default_rng(seed).random(len(scores)), XeNdcg(seed=seed)
    targets = targets_of(groups, grades, weight)
    targets.round_number = 5 * seed
    noise = (hashed(hashed(objective._key, 5 * seed), range(len(scores))) >> 40) / 2**24
    expected = reference.xe_ndcg(groups, grades, scores, noise) * weight[:, None]
    assert_close(derivatives_of(objective, targets, scores), expected, 1e-7)


OBJECTIVES = [
    LambdaRank(),
    LambdaRank(swap="map"),
    LambdaRank(swap="pairs", loss=Exponential()),
    LambdaRank(truncation=None, sampled_pairs=2),
    LambdaRank(position_bias=AdditiveBias(0.1)),
    LambdaRank(position_bias=ClickPropensities()),
    XeNdcg(),
]


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_same_bits_on_any_threads_and_path(objective):
    groups, grades, scores = random_queries(4, reference.SIZES * 3, 2)
    positions, found = np.arange(len(scores), dtype=np.int32) % 9, set()
    for threads, path in zip([1, 2, 5], paths.AVAILABLE * 3, strict=False):
        targets = targets_of(groups * threads, grades, None, positions, threads)
        with paths.use(path):
            derivatives_of(objective, targets, scores)  # which teaches it the bias
            found.add(derivatives_of(objective, targets, scores).tobytes())
    assert len(found) == 1


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_huge_scores_give_finite_derivatives(objective):
    groups, grades, scores = random_queries(5, n_grades=2)
    found = derivatives_of(objective, targets_of(groups, grades), scores * 1e12)
    assert np.isfinite(found).all()
    assert (found[:, 1] >= 0).all()


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_one_long_query(objective):
    """Its 4.5e10 pairs would take minutes."""
    groups, grades, scores = random_queries(6, [300_000], 2)
    targets = targets_of(groups, grades)
    gradients = derivatives_of(objective, targets, scores)[:, 0]
    assert gradients[grades == 1].sum() < 0 < gradients[grades == 0].sum()
    assert abs(gradients.sum()) < 1e-4 * abs(gradients).sum()
    assert 0 <= objective.mean_loss(targets, scores[None]) < 1


@pytest.mark.parametrize(
    ("objective", "grade", "message"),
    [
        (LambdaRank(), -1, "must not be negative, but a label is -1"),
        (LambdaRank(gains="linear"), -0.5, "must not be negative"),
        (XeNdcg(), 0.5, "must be integers, but a label is 0.5"),
        (LambdaRank(), 32, "label is 32, but there are gains only for the 32"),
        (LambdaRank(gains=(0, 1, 5)), 3, "only for the 3"),
        (LambdaRank(gains=(0, 2, 1)), 1, "never fall"),
        (LambdaRank(gains=(0, np.nan)), 1, "never fall"),
        (LambdaRank(swap="map"), 2, "binary labels, 0 or 1, but a label is 2"),
        (LambdaRank(loss=Logistic(1e-30)), 1, "margin_width"),
    ],
)
def test_bad_grades_and_gains(objective, grade, message):
    with pytest.raises(ValueError, match=message):
        objective.check(targets_of(np.zeros(3, np.int32), np.array([0.0, grade, 1])))


def test_queries_are_needed():
    with pytest.raises(ValueError, match="query information"):
        LambdaRank().check(targets_of(None, np.ones(3)))
