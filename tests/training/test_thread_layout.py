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
