import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import metrics as reference
from sklearn.metrics import average_precision_score, roc_auc_score

from fastmargin._data.sums import unit_of
from fastmargin._kernels.objectives import areas as kernel
from fastmargin._kernels.runtime.team import Team


def areas(scores, is_positive, weight=None, threads=1):
    scale = 1.0 if weight is None else 1 / unit_of(weight.max())
    rows = scores, is_positive.view(np.uint8), weight, scale, Team(threads)
    return kernel.area("roc", *rows), kernel.area("stepped_precision", *rows)


@settings(max_examples=60)
@given(
    seed=st.integers(0, 2**32 - 1),
    n_rows=st.sampled_from([2, 3, 40, 511]),
    decimals=st.sampled_from([-2, 0, 1, 15]),
    unit=st.sampled_from([None, 1.0, 1e-200, 1e200]),
)
def test_areas_with_ties_and_weights_in_any_order(seed, n_rows, decimals, unit):
    rng = np.random.default_rng(seed)
    is_positive = np.r_[True, False, rng.random(n_rows - 2) < 0.3]
    scores = (is_positive + rng.normal(size=n_rows)).round(decimals)
    plain = np.ones(n_rows) if unit is None else rng.uniform(0.01, 2, n_rows)
    weight = None if unit is None else plain * unit
    found = areas(scores, is_positive, weight)
    assert_allclose(found, reference.areas(scores, is_positive, plain), 1e-12)
    for area, metric in zip(found, (roc_auc_score, average_precision_score), strict=True):
        assert area == pytest.approx(metric(is_positive, scores, sample_weight=plain), 1e-12)
    order = rng.permutation(n_rows)
    shuffled = None if weight is None else weight[order]
    assert areas(scores[order], is_positive[order], shuffled) == found


@pytest.mark.parametrize("seed", range(5))
def test_a_share_is_a_positive_and_a_negative_and_precision_is_interpolated(seed):
    scores, shares, weight = np.random.default_rng(seed).random((3, 40))
    scores, is_positive = scores.round(1), np.arange(80) < 40
    parts = np.r_[weight * shares, weight * (1 - shares)]
    expected = roc_auc_score(is_positive, np.r_[scores, scores], sample_weight=parts)
    assert kernel.area("roc", scores, shares, weight, 1, Team(1)) == pytest.approx(expected, 1e-12)
    # Each score's rows arrive in a thousand equal slices.
    by_score = [parts.reshape(2, 40) @ (scores == each) for each in np.unique(scores)[::-1]]
    slices = np.repeat(by_score, 1000, axis=0) / 1000
    positives, negatives = (slices.cumsum(axis=0) - slices / 2).T
    expected = np.average(positives / (positives + negatives), weights=slices[:, 0])
    found = kernel.area("interpolated_precision", scores, shares, weight, 1, Team(1))
    assert found == pytest.approx(expected, 1e-6)


SPREADS = {
    "normal": lambda x: x,
    "tied": lambda x: x.round(1),
    "probabilities": lambda x: 1 / (1 + np.exp(-30 * x)),
    "narrow": lambda x: 1 + x * 1e-13,
    "nested clusters": lambda x: x.round() + (x * 50).round() * 1e-7 + x * 1e-13,
    "every size": lambda x: np.sign(x) * 10 ** (np.abs(x) * 100 - 320),
    "infinite ends": lambda x: np.where(np.abs(x) > 3, np.copysign(np.inf, x), x),
}


@pytest.mark.parametrize("spread", SPREADS)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_many_rows_of_any_spread_on_any_threads(spread, is_weighted):
    rng = np.random.default_rng(0)
    latent = rng.normal(size=20_000)
    scores, is_positive = SPREADS[spread](latent), latent + rng.normal(size=len(latent)) / 2 > 0.7
    weight = rng.integers(0, 5, len(scores)) / 3 if is_weighted else None
    ranks = np.unique(scores, return_inverse=True)[1]
    found = areas(scores, is_positive, weight)
    for area, metric in zip(found, (roc_auc_score, average_precision_score), strict=True):
        assert area == pytest.approx(metric(is_positive, ranks, sample_weight=weight), 1e-12)
    flipped = None if weight is None else weight[::-1].copy()
    assert areas(scores[::-1].copy(), is_positive[::-1].copy(), flipped, threads=3) == found


def test_the_heaviest_weights_do_not_overflow():
    n_rows = 2**16 - 1
    scores, weight = np.arange(float(n_rows)), np.full(n_rows, np.nextafter(2, 0))
    assert_allclose(areas(scores, scores > 9, weight), (1, 1))


def test_an_area_is_nan_if_a_class_that_it_needs_has_no_weight():
    scores, is_positive = np.arange(2.0), np.array([False, True])
    assert_array_equal(areas(scores, is_positive, np.array([0.0, 1])), (np.nan, 1))
    assert_array_equal(areas(scores, is_positive, np.array([1.0, 0])), (np.nan, np.nan))
    assert_array_equal(areas(scores[:0], is_positive[:0]), (np.nan, np.nan))


def test_labels_must_match_the_scores():
    with pytest.raises(ValueError, match="2 labels for 3 scores"):
        areas(np.zeros(3), np.ones(2, bool))
