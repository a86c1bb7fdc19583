import numpy as np
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from reference.binning import bin_codes

from fastmargin._data import sampling
from fastmargin._data.bin_settings import BinSettings
from fastmargin._data.binned import DenseCodes
from fastmargin._data.binning import apply_bins, learn_bins, take_codes, take_rows
from fastmargin._kernels.runtime.team import Team

HUGE = np.finfo(float).max


def as_matrix(codes):
    if isinstance(codes, DenseCodes):
        return np.array(codes.codes, int).reshape(-1, codes.n_rows)
    matrix = np.repeat(codes.default_codes[:, None].astype(int), codes.n_rows, axis=1)
    features = np.repeat(np.arange(len(matrix)), np.diff(codes.starts))
    assert (codes.codes != codes.default_codes[features]).all()
    matrix[features, codes.rows] = codes.codes
    return matrix


def bin_one(values, n_levels=0, **settings):
    table = [np.asarray(values, float)]
    bins = learn_bins(table, [n_levels], BinSettings(**settings), Team(1))
    return apply_bins(table, bins, Team(1)).codes[0]


SETTINGS = st.builds(
    BinSettings,
    max_bins=st.sampled_from([2, 3, 7, 255, 256, 1000]),
    min_samples_bin=st.sampled_from([1, 1, 3, 40]),
    missing=st.sampled_from(["nan", "zero", "none"]),
    bins_by_column=st.sampled_from([(), ((0, 2), (3, 5))]),
)


@given(st.integers(0, 999), st.integers(1, 4000), SETTINGS)
def test_every_layout_matches_the_reference(monkeypatch, seed, n_rows, settings):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 2500)
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 12)).astype(np.float32)
    X[:, 1] = np.round(X[:, 1] * 20)
    X[:, 2] = np.where(X[:, 2] > 0, np.round(X[:, 2] * 4), X[:, 2])
    odd = rng.random(X.shape) < 0.02
    X[odd] = rng.choice([np.nan, np.inf, -np.inf, -0.0], odd.sum())
    X[:, 3] = rng.integers(-1, 300, n_rows)
    X[rng.random(X.shape) < rng.random(12)] = 0
    n_levels = np.where(np.arange(12) == 3, 300, 0)
    bins = learn_bins(X, n_levels, settings, Team(1))
    assert (bins.is_categorical | (bins.sizes <= settings.limits(n_levels)[bins.columns] + 1)).all()
    expected, rows = bin_codes(X, bins), rng.integers(0, n_rows, 9)
    for table in (X, list(X.T.astype(float)), scipy.sparse.csr_array(X), scipy.sparse.csc_array(X)):
        np.testing.assert_equal(vars(learn_bins(table, n_levels, settings, Team(2))), vars(bins))
        codes = apply_bins(table, bins, Team(2))
        np.testing.assert_equal(as_matrix(codes), expected)
        for taken in (take_codes(codes, rows), apply_bins(take_rows(table, rows), bins, Team(1))):
            np.testing.assert_equal(as_matrix(taken), expected[:, rows])


def test_threads_share_a_sparse_table(monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 2500)
    rng, team, n_levels = np.random.default_rng(0), Team(3), np.zeros(20, int)
    X = rng.normal(size=(9000, 20)) * (rng.random((9000, 20)) < np.linspace(0, 1, 20))
    X[[5, -1], [3, 4]] = np.inf, np.nan
    bins = learn_bins(X, n_levels, 63, Team(1))
    for table in (scipy.sparse.csr_array(X), scipy.sparse.csc_array(X)):
        np.testing.assert_equal(vars(learn_bins(table, n_levels, 63, team)), vars(bins))
        codes = apply_bins(table, bins, team)
        assert team.last_size == 3
        np.testing.assert_equal(vars(codes), vars(apply_bins(table, bins, Team(1))))
        np.testing.assert_equal(as_matrix(codes), bin_codes(X, bins))


def test_neighbours_and_extremes_get_a_bin_each():
    values = [np.nan, -np.inf, -HUGE, -0.0, 0.0, 5e-324, 1, np.nextafter(1, 2), HUGE, np.inf]
    assert bin_one(values).tolist() == [0, 1, 2, 3, 3, 4, 5, 6, 7, 8]


def test_bins_have_equal_rows():
    assert set(np.bincount(bin_one(np.arange(2550.0) ** 3))[1:]) == {10}


def test_a_heavy_value_has_its_own_bin_and_the_rest_share_few():
    values = np.r_[np.zeros(99_000), np.random.default_rng(0).normal(size=1000)]
    codes = bin_one(values)
    assert codes.max() == 33
    assert np.array_equal(codes == codes[0], values == 0)


@given(st.integers(0, 999), st.integers(2, 200), st.sampled_from([4, 255]))
def test_no_bin_has_fewer_rows_than_asked(seed, least, max_bins):
    rng = np.random.default_rng(seed)
    values = np.round(rng.standard_cauchy(1000), rng.integers(3))
    counts = np.bincount(bin_one(values, min_samples_bin=least, max_bins=max_bins))[1:]
    assert counts.min() >= least
    assert len(counts) > 1


def test_rare_levels_count_as_missing():
    levels = np.repeat(np.arange(5), [3, 600, 1, 390, 6])
    assert np.unique(bin_one(levels, 5, min_samples_bin=4)).tolist() == [0, 2, 4, 5]
    assert np.unique(bin_one(levels, 5, min_samples_bin=999)).tolist() == [0, 2, 4]
    assert np.unique(bin_one(levels, 5, max_bins=2)).tolist() == [1, 2, 3, 4, 5]
    assert np.unique(bin_one(levels, 5, bins_by_column=((0, 2),))).tolist() == [0, 2, 4]


def test_what_counts_as_missing():
    values = [np.nan, -1, 0, 1e-36, 1]
    assert bin_one(values, missing="zero").tolist() == [0, 1, 0, 0, 2]
    assert bin_one(values, missing="none").tolist() == [2, 1, 2, 3, 4]


def test_values_outside_the_sample_stay_learnable(monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 10)
    assert bin_one(np.r_[-1, 1, np.inf, np.zeros(9000)])[:4].tolist() == [1, 3, 4, 2]


def test_only_divisible_columns_are_kept():
    X = np.array([[1, np.nan, 1, 0, 0, np.inf], [1, np.nan, np.nan, 0, -1, np.inf]])
    assert learn_bins(X, [0, 0, 0, 1, 1, 0], 255, Team(1)).columns.tolist() == [2, 4]


def test_absent_entries_can_be_missing():
    X = scipy.sparse.csr_array(np.array([[0.0], [2], [3]]))
    bins = learn_bins(X, [0], 255, Team(1), absent_is_missing=True)
    assert as_matrix(apply_bins(X, bins, Team(1), absent_is_missing=True)).tolist() == [[0, 1, 2]]
