import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from reference.histogram_boosting import bin_sums

from fastmargin._data.binned import Bins, DenseCodes, SparseCodes
from fastmargin._kernels.runtime.team import Team
from fastmargin._kernels.toolbox.bin_steps import BinnedRows


def make_rows(codes, sizes, sparse):
    offsets, n_rows = np.cumsum([0, *sizes]), codes.shape[1]
    bins = Bins(np.arange(len(sizes)), np.zeros(len(sizes), bool), offsets, np.zeros(offsets[-1]))
    if not sparse:
        types = [np.uint8 if size <= 256 else np.uint16 for size in sizes]
        return BinnedRows(DenseCodes(n_rows, list(map(np.asarray, codes, types))), bins)
    defaults = codes[:, 0].copy()
    listed = scipy.sparse.csr_array(codes != defaults[:, None])
    starts, rows = listed.indptr.astype(np.int64), listed.indices.astype(np.int32)
    return BinnedRows(SparseCodes(n_rows, starts, rows, codes[listed.toarray()], defaults), bins)


@given(st.integers(0, 999), st.integers(1, 60), st.integers(1, 7), st.booleans())
def test_a_round_matches_numpy(seed, n_rows, lanes, sparse):
    rng = np.random.default_rng(seed)
    sizes = rng.choice([2, 3, 5, 8, 300], rng.integers(1, 5))
    codes = rng.integers(sizes[:, None], size=(len(sizes), n_rows), dtype=np.uint16)
    values, rates = rng.normal(size=(n_rows, lanes)), rng.uniform(0.1, 2, lanes)
    rows = make_rows(codes, sizes, sparse)
    sums, counts = rows.sums(values, Team(1)), bin_sums(codes, sizes, np.ones(n_rows))
    np.testing.assert_allclose(sums, bin_sums(codes, sizes, values), atol=1e-12)

    chosen, steps = np.zeros(lanes, np.int32), np.zeros((lanes, sizes.max()))
    scores = np.zeros_like(values)
    rows.fit(sums, counts, rates, chosen, steps)
    rows.add(chosen, steps, scores)
    for value, score, rate in zip(values.T, scores.T, rates, strict=True):
        fits = [np.bincount(c, value)[c] / np.bincount(c)[c] for c in codes]
        best = min(fits, key=lambda fit, value=value: ((value - fit) ** 2).sum())
        np.testing.assert_allclose(score, rate * best, atol=1e-12)


def test_sums_have_the_same_bits_on_any_team():
    rng = np.random.default_rng(0)
    codes, values = rng.integers(5, size=(8, 20_000), dtype=np.uint16), rng.normal(size=(20_000, 4))
    rows, team = make_rows(codes, [5] * 8, False), Team(3)
    np.testing.assert_array_equal(rows.sums(values, team), rows.sums(values, Team(1)))
    assert team.last_size > 1


def test_shapes_are_checked():
    codes = np.array([[0, 1, 2]], np.uint16)
    with pytest.raises(ValueError, match="codes for each feature"):
        make_rows(codes, [3, 3], False)
    rows = make_rows(codes, [3], False)
    with pytest.raises(ValueError, match="2 values for 3 rows"):
        rows.sums(np.zeros((2, 1)), Team(1))
    with pytest.raises(ValueError, match="no feature 1"):
        rows.add(np.ones(1, np.int32), np.zeros((1, 3)), np.zeros((3, 1)))
    with pytest.raises(ValueError, match="fewer than a feature's bins"):
        rows.add(np.zeros(1, np.int32), np.zeros((1, 2)), np.zeros((3, 1)))
