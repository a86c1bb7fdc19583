import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from fastmargin._data import sampling
from fastmargin._data.binning import learn_bins
from fastmargin._data.reading import categories
from fastmargin._data.schema import learn_schema
from fastmargin._data.sharding import hold_out, renumber
from fastmargin._data.targets import encode_labels
from fastmargin._kernels.runtime.cluster import LOCAL, Cluster
from fastmargin._kernels.runtime.team import Team


class ThreadCluster(Cluster):
    distributed = True

    def __init__(self, rank, slots, barrier):
        self.rank, self.slots, self.barrier = rank, slots, barrier

    def gather(self, item):
        self.slots[self.rank] = item
        self.barrier.wait()
        items = list(self.slots)
        self.barrier.wait()
        return items


def test_shards_learn_what_one_machine_does(monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 200)
    monkeypatch.setattr(categories, "MAX_LEVELS", 40)
    monkeypatch.setattr(categories, "_LABELS_PER_EXCHANGE", 30)
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "number": rng.normal(size=900),
            "text": rng.integers(0, 90, 900).astype(str),
            "large": 2**60 + rng.integers(0, 500, 900),
            "mixed": [1] * 899 + ["a"],
            "late": [None] * 800 + ["p", "q"] * 50,
        }
    )
    y = np.repeat(["c", "a", "b"], 300)

    def learn(rows, cluster):
        schema, table = learn_schema(X.iloc[rows], cluster=cluster, row_ids=rows)
        bins = learn_bins(table, schema.n_levels, 16, Team(1), cluster, rows)
        return schema, vars(bins), encode_labels(y[rows], len(rows), cluster)[0]

    rows = np.arange(900, dtype=np.uint32)
    slots, barrier = [None] * 3, threading.Barrier(3, timeout=120)
    clusters = [ThreadCluster(rank, slots, barrier) for rank in range(3)]
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(learn, np.split(rows, [0, 250]), clusters))
    np.testing.assert_equal(results, [learn(rows, LOCAL)] * 3)


def test_hold_out_is_stratified_and_leaves_every_class_to_train_on():
    strata = np.repeat([0, 1, 2, 3], [10_000, 200, 10, 1])
    held = hold_out(strata, None, 0.2, 0, LOCAL)
    assert np.bincount(strata, held) == pytest.approx([2000, 40, 2, 0], rel=0.03)
    assert not np.array_equal(held, hold_out(strata, None, 0.2, 1, LOCAL))


def test_renumbering_closes_the_gaps():
    ids = np.array([0, 1, 2, 7, 8, 20, 21], np.uint32)
    assert renumber(ids, np.array([1, 2, 5, 6]), LOCAL).tolist() == [0, 1, 2, 3]
