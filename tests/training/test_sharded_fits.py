"""The engine gives every machine the single-machine model, however the rows are dealt out."""

import copy
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse
from reference.fits import assert_same_model, awkward_frame
from reference.grower_problems import like_2_to_the_30
from sklearn.base import clone

from fastmargin import FastMarginClassifier, FastMarginRegressor
from fastmargin._data import sampling
from fastmargin._data.reader import RawData
from fastmargin._estimators.boosting.plan import BoosterPlan
from fastmargin._kernels.runtime.cluster import Cluster

N_ROWS = 1500
X, TARGETS = awkward_frame(N_ROWS)
STOPS = {"early_stopping": True, "n_iter_no_change": 2, "learning_rate": 0.9, "n_estimators": 30}
FITS = {
    "binary": ("binary", {}),
    "many classes": ("many", {}),
    "balanced": ("many", {"class_weight": "balanced"}),
    "dropped class": ("many", {"class_weight": {"rare": 0, "low": 3}}),
    "hinge": ("binary", {"loss": "hinge"}),
    "sampled": ("binary", {"subsample": 0.6, "max_features": 0.5, "random_state": 3}),
    "stops on classes": ("many", STOPS | {"metric": ["log_loss", "error_rate"]}),
    "squared": ("value", {"grow_policy": "depthwise", "monotonic_cst": {"x": 1}}),
    "sampled splits": ("binary", {"split_subsample": 0.4, "subsample": 0.8}),
    "quantiles": ("value", {"loss": "quantile", "quantile": [0.1, 0.8], "subsample": 0.7}),
    "huber": ("value", {"loss": "huber", "metric": "mae"}),
    "poisson": ("count", {"loss": "poisson"}),
    "custom": ("value", {"loss": lambda y, score: (score - y, np.ones(len(y)))}),
    "stops on values": ("value", STOPS),
    "dart, goss": (
        "many",
        {"boosting": "dart", "learning_rate": 0.6, "sampling": "goss", "subsample": 0.5},
    ),
    "forest by gradient": (
        "many",
        {"boosting": "forest", "sampling": "gradient", "subsample": 0.5},
    ),
    "bags by class": (
        "many",
        {"subsample": {"low": 0.5}, "subsample_every": 2, "parallel_trees": 2},
    ),
    "coarse bins": ("value", {"min_samples_bin": 60, "max_bins": {"x": 5, "shade": 2}}),
}


class Machine(Cluster):
    distributed = True

    def __init__(self, rank, items, barrier):
        self.rank, self.items, self.barrier = rank, items, barrier

    def gather(self, item):
        self.items[self.rank] = copy.deepcopy(item)
        self.barrier.wait()
        items = copy.deepcopy(self.items)
        self.barrier.wait()
        return items


def deal(n_rows):
    """Four machines' rows: none, the first and the last ones, one row, and the rest."""
    rows, cut = np.arange(n_rows, dtype=np.uint32), n_rows // 5
    return [rows[:0], np.r_[rows[:cut], rows[-9:]], rows[cut : cut + 1], rows[cut + 1 : -9]]


def share(raw, rows):
    parts = (raw.X, raw.y, raw.sample_weight, raw.offset)
    taken = [None if part is None else getattr(part, "iloc", part)[rows] for part in parts]
    return RawData(*taken, suffix=raw.suffix, row_ids=rows)


def check_sharded(model, raw, validation=None):
    validation = {"validation": validation} if validation else {}
    items, barrier = [None] * 4, threading.Barrier(4, timeout=120)

    def fit(rank):
        mine, training = copy.deepcopy(model), share(raw, deal(len(raw.y))[rank])
        watched = {name: share(v, deal(len(v.y))[rank - 1]) for name, v in validation.items()}
        try:
            BoosterPlan(mine).fit(training, watched, (), Machine(rank, items, barrier))
        except threading.BrokenBarrierError:
            return None
        except BaseException:
            barrier.abort()
            raise
        return mine

    with ThreadPoolExecutor(4) as pool:
        fitted = list(pool.map(fit, range(4)))
    expected = copy.deepcopy(model)
    BoosterPlan(expected).fit(raw, validation, ())
    for each in fitted:
        assert_same_model(each, expected)
    return expected


def make(target, **parameters):
    kind = FastMarginClassifier if target in ("binary", "many") else FastMarginRegressor
    return kind(**{"n_estimators": 3, "max_leaf_nodes": 8, "n_jobs": 1} | parameters)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", FITS)
def test_every_machine_gets_the_local_model(name, weighted):
    target, parameters = FITS[name]
    raw = RawData(X, TARGETS[target], TARGETS["weight"] if weighted else None)
    model = check_sharded(make(target, **parameters), raw)
    assert model.n_iter_ < 30


@pytest.mark.parametrize("target", ["many", "value"])
def test_stopping_on_given_rows(target):
    X_val, val = awkward_frame(400, seed=1)
    raw = RawData(X, TARGETS[target], TARGETS["weight"], TARGETS["offset"])
    validation = RawData(X_val, val[target], val["weight"], val["offset"], suffix="_val")
    assert check_sharded(make(target, **STOPS), raw, validation).n_iter_ < 30


@pytest.mark.parametrize("weight", [None, TARGETS["weight"]])
def test_bins_from_a_sample(monkeypatch, weight):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 300)
    check_sharded(make("value", max_bins=20), RawData(X, TARGETS["value"], weight))


@pytest.mark.parametrize("layout", [np.float32, np.int64, scipy.sparse.csr_array])
def test_matrices(monkeypatch, layout):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 700)
    numbers = np.column_stack([(X["x"] * 9).clip(0).round(), X["shade"].cat.codes, X["flag"]])
    model = make("binary", categorical_features=[1])
    check_sharded(model, RawData(layout(numbers), TARGETS["binary"].to_numpy()))


def test_several_threads_on_each_machine(any_thread_count):
    check_sharded(make("many", n_jobs=2, n_estimators=2), RawData(X, TARGETS["many"]))


def test_warm_start():
    model = clone(make("many", warm_start=True, subsample=0.8)).fit(X, TARGETS["many"])
    assert check_sharded(model.set_params(n_estimators=5), RawData(X, TARGETS["many"])).n_iter_ == 5


def test_trees_that_are_refined_and_outgrow_their_first_room():
    weight = np.where(np.arange(N_ROWS) % 600 == 0, 1e15, 1)
    model = FastMarginRegressor(n_estimators=4, max_leaf_nodes=70, min_samples_leaf=5)
    check_sharded(model.set_params(l2_regularization="auto"), RawData(X, TARGETS["value"], weight))


@pytest.mark.parametrize("n_jobs", [1, 3])
@pytest.mark.parametrize("name", ["binary", "sampled", "squared", "sampled splits"])
def test_sums_beyond_32_bits(any_thread_count, name, n_jobs):
    target, parameters = FITS[name]
    with like_2_to_the_30(N_ROWS):
        check_sharded(make(target, **parameters, n_jobs=n_jobs), RawData(X, TARGETS[target]))
