"""The draws of rows, against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from fastmargin._kernels.runtime import paths
from fastmargin._kernels.runtime.team import Team
from fastmargin._kernels.sampling import draws

SEEDS, ROWS, THREADS = st.integers(0, 2**64 - 1), st.integers(0, 7000), st.integers(1, 3)


def split_mix(key, counters):
    bits = np.uint64(key) + (counters.astype(np.uint64) + 1) * np.uint64(0x9E3779B97F4A7C15)
    for shift, multiplier in [(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)]:
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(multiplier)
    return bits ^ (bits >> np.uint64(31))


@given(SEEDS)
def test_streams(seed):
    assert draws.stream(seed, -2) == split_mix(seed, np.array([-2]))[0]
    assert draws.stream(seed, 1, 2) == draws.stream(draws.stream(seed, 1), 2)
    assert_array_equal(draws.uniforms(seed, 9), (split_mix(seed, np.arange(9)) >> 11) / 2**53)


@given(SEEDS, ROWS, st.integers(1, 3), THREADS)
def test_strata_hold_the_sizes(vector_path, seed, n_rows, n_outputs, threads):
    rng = np.random.default_rng(seed)
    shape, factors = (n_outputs, n_rows, 2), tuple(rng.random(3))
    pairs = (rng.normal(size=shape) * rng.lognormal(0, 5, shape)).astype(np.float32)
    strata = np.empty(n_rows, np.int32)
    counts = paths.fastest(draws).stratify(pairs, factors, strata, Team(threads))
    g, h = pairs.astype(np.float64).T
    squares = factors[0] * g * g + factors[1] * abs(g * h) + factors[2] * h * h
    sizes = np.sqrt(squares.sum(axis=1)).astype(np.float32)
    assert_array_equal(strata, sizes.view(np.int32) >> 18)
    assert (abs(draws.SIZES[strata] / sizes - 1) < 0.016).all()
    assert_array_equal(counts, np.bincount(strata, minlength=len(draws.SIZES)))


def test_sizes_that_are_not_finite_have_the_last_stratum(vector_path):
    pairs, strata = np.float32([[[np.nan, 1], [-np.inf, 1], [0, 0]]]), np.empty(3, np.int32)
    paths.fastest(draws).stratify(pairs, (1, 0, 1), strata, Team(1))
    assert strata.tolist() == [len(draws.SIZES) - 1] * 2 + [0]


@given(SEEDS, ROWS, st.booleans(), THREADS)
def test_drawn_rows_are_divided_by_their_chance(vector_path, seed, n_rows, has_ids, threads):
    rng = np.random.default_rng(seed)
    ids = rng.integers(2**32, size=n_rows, dtype=np.uint32) if has_ids else None
    chances, strata = np.float32([0, 0.1, 0.5, 1]), rng.integers(4, size=n_rows, dtype=np.int32)
    pairs, weighted = rng.normal(size=(2, 2, n_rows, 2)).astype(np.float32)
    drawn = np.empty(n_rows, np.uint8)
    rows = ids, strata, chances, drawn
    paths.fastest(draws).draw_rows(seed, *rows, Team(threads), pairs, weighted)
    numbers = (split_mix(seed, ids if has_ids else np.arange(n_rows)) >> 40) / 2**24
    assert_array_equal(drawn, numbers < chances[strata])
    assert_array_equal(weighted, pairs * (1 / np.where(drawn, chances[strata], 1))[:, None])


def test_arrays_must_match():
    pairs, drawn, chances = np.ones((1, 4, 2), np.float32), np.empty(3, np.uint8), np.float32([1])
    with pytest.raises(ValueError, match="do not match"):
        draws.draw_rows(0, None, None, chances, drawn, Team(1), pairs, pairs)
    with pytest.raises(ValueError, match="do not match"):
        draws.draw_rows(0, None, np.zeros(4, np.int32), chances, drawn, Team(1))
    with pytest.raises(ValueError, match="do not match"):
        draws.stratify(pairs, (1, 1, 1), np.zeros(3, np.int32), Team(1))
