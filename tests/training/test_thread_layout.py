import numpy as np
import pytest

from fastmargin._data.binned import Bins, DenseCodes
from fastmargin._training.thread_layout import choose_layout


@pytest.mark.parametrize(
    ("n_rows", "n_features", "n_trees", "expected"),
    [(10**6, 10, 1, (1, 4, 1)), (2000, 800, 1, (1, 1, 4)), (20_000, 16, 8, (4, 1, 1))],
)
def test_threads_share_rows_features_or_trees(n_rows, n_features, n_trees, expected):
    offsets = 256 * np.arange(n_features + 1)
    bins = Bins(np.arange(n_features), np.zeros(n_features, bool), offsets, np.zeros(offsets[-1]))
    layout = choose_layout(DenseCodes(n_rows, []), bins, 31, n_trees, 4, False)
    assert (layout.n_grids, layout.n_shards, len(layout.block_ends)) == expected


@pytest.mark.parametrize(
    ("n_rows", "n_features", "n_leaves", "shares", "n_shards"),
    [(800_000, 28, 2048, (0.8, 0.6), 2), (100_000, 28, 127, (), 1), (240_000, 60, 63, (), 1)],
)
def test_large_trees_share_rows_that_outgrow_the_cache(
    n_rows, n_features, n_leaves, shares, n_shards
):
    offsets = 256 * np.arange(n_features + 1)
    bins = Bins(np.arange(n_features), np.zeros(n_features, bool), offsets, np.zeros(offsets[-1]))
    layout = choose_layout(DenseCodes(n_rows, []), bins, n_leaves, 1, 2, False, *shares)
    assert layout.n_shards == n_shards
