import numpy as np
import pytest

from fastmargin._data.binned import Bins, DenseCodes
from fastmargin._kernels.runtime.cluster import LOCAL
from fastmargin._data.sharding import hold_out, renumber
from fastmargin._training.seating import choose_seating


def test_hold_out_is_stratified_and_leaves_every_class_to_train_on():
    strata = np.repeat([0, 1, 2, 3], [10_000, 200, 10, 1])
    held = hold_out(strata, None, 0.2, 0, LOCAL)
    assert np.bincount(strata, held) == pytest.approx([2000, 40, 2, 0], rel=0.03)
    assert not np.array_equal(held, hold_out(strata, None, 0.2, 1, LOCAL))


def test_renumbering_closes_the_gaps():
    ids = np.array([0, 1, 2, 7, 8, 20, 21], np.uint32)
    assert renumber(ids, np.array([1, 2, 5, 6]), LOCAL).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("n_rows", "n_features", "n_trees", "expected"),
    [(10**6, 10, 1, (1, 4, 1)), (2000, 800, 1, (1, 1, 4)), (20_000, 16, 8, (4, 1, 1))],
)
def test_threads_share_rows_features_or_trees(n_rows, n_features, n_trees, expected):
    offsets = 256 * np.arange(n_features + 1)
    bins = Bins(np.arange(n_features), np.zeros(n_features, bool), offsets, np.zeros(offsets[-1]))
    seats = choose_seating(DenseCodes(n_rows, []), bins, 31, n_trees, 4, False)
    assert (seats.n_crews, seats.n_shards, len(seats.block_ends)) == expected
