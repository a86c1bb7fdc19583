import numpy as np
import pytest

from fastmargin._kernels.runtime.cluster import LOCAL
from fastmargin._training.rows import hold_out, renumber


def test_hold_out_is_stratified_and_leaves_every_class_to_train_on():
    strata = np.repeat([0, 1, 2, 3], [10_000, 200, 10, 1])
    held = hold_out(strata, None, 0.2, 0, LOCAL)
    assert np.bincount(strata, held) == pytest.approx([2000, 40, 2, 0], rel=0.03)
    assert not np.array_equal(held, hold_out(strata, None, 0.2, 1, LOCAL))


def test_renumbering_closes_the_gaps():
    ids = np.array([0, 1, 2, 7, 8, 20, 21], np.uint32)
    assert renumber(ids, np.array([1, 2, 5, 6]), LOCAL).tolist() == [0, 1, 2, 3]
