import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from reference.fits import bits_of

from fastmargin._data.dataset import Dataset
from fastmargin._data.reader import RawData, Reader
from fastmargin._data.targets import Targets
from fastmargin._kernels.runtime.team import Team
from fastmargin._objectives.regression import regression_objective
from fastmargin._training.session import Session, boost
from fastmargin._training.settings import TreeSettings

READER, N_ROWS = Reader(classifies=False), 300
LAYOUTS = [np.asarray, lambda X: pd.DataFrame(X, copy=False), scipy.sparse.csc_array]


def arrays(seed=0):
    """X, y, weights and offsets, in the types that need no conversion and so no copy."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(N_ROWS, 3)).clip(0)
    return X, X[:, 0] + rng.normal(size=N_ROWS), *rng.uniform(1, 2, (2, N_ROWS))


def build(*parts, **options):
    return Dataset.build(READER.read(RawData(*parts)), 16, Team(1), **options)


def contents(data):
    return copy.deepcopy([vars(data.bins), vars(data.codes), vars(data.targets), data.row_ids])


def new_session(data, loss="squared_error", **settings):
    return Session(data, regression_objective(loss), TreeSettings(**settings), Team(1))


def trained(data, *args, **settings):
    session = new_session(data, *args, **settings)
    boost([session], 3, lambda done: False)
    return bits_of(session.model())


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("way", ["build", "like"])
def test_later_changes_to_the_callers_data_change_nothing(layout, way):
    X, *vectors = arrays()
    held = layout(X)
    data = build(held, *vectors)
    if way == "like":
        data = data.like(READER.read(RawData(held, *vectors)), Team(1))
    before, model = contents(data), trained(data)
    for array in (held.data if scipy.sparse.issparse(held) else X, *vectors):
        array[:] = array[::-1] + 1
    np.testing.assert_equal(contents(data), before)
    assert trained(data) == model != trained(build(held, *vectors))


def test_new_targets_are_a_snapshot_too_and_share_the_codes():
    data, y = build(*arrays()), np.ones(N_ROWS)
    relabelled = data.with_targets(Targets(y))
    y[:] = 2
    assert_array_equal(relabelled.targets.y, np.ones(N_ROWS))
    assert relabelled.codes is data.codes
    assert_array_equal(data.targets.y, arrays()[1])


def test_like_puts_other_rows_in_the_same_bins():
    data, (X, y, *_) = build(*arrays()), arrays(seed=1)
    other = data.like(READER.read(RawData(3 * X[:50], y[:50])), Team(1))
    assert other.bins is data.bins
    assert (other.n_rows, other.targets.weight) == (50, None)
    for j, edges in enumerate(np.split(data.bins.upper_edges, data.bins.offsets[1:-1])):
        assert_array_equal(other.codes.codes[j], 1 + np.searchsorted(edges[1:], 3 * X[:50, j]))


@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_array])
def test_taking_rows_is_binning_those_rows(layout):
    def encoded(X, *vectors):
        return replace(READER.read(RawData(layout(X), *vectors)), earlier_scores=X.T[:1])

    (X, *vectors), rows = arrays(), np.arange(5, N_ROWS, 3)
    data = Dataset.build(encoded(X, *vectors), 16, Team(1))
    part = encoded(X[rows], *(each[rows] for each in vectors))
    taken, expected = data.take(rows, renumber=True), data.like(part, Team(1))
    np.testing.assert_equal(contents(taken), contents(expected))
    for each in (taken, expected):
        assert_array_equal(each.earlier_scores, [X[rows, 0]])


def test_taken_rows_keep_their_random_draws_unless_they_are_renumbered():
    def n_drawn(data):
        return np.frombuffer(trained(data, subsample=0.5)["count"], np.int64)[0]

    data, halves = build(*arrays()), np.split(np.arange(N_ROWS), 2)
    assert sum(n_drawn(data.take(rows)) for rows in halves) == n_drawn(data)
    assert n_drawn(data.take(halves[1], renumber=True)) == n_drawn(data.take(halves[0]))
    assert data.take(halves[1]).take(np.array([0, 2])).row_ids.tolist() == [150, 152]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_sessions_that_share_a_dataset_leave_it_and_each_other_alone(layout):
    X, *vectors = arrays()
    data = build(layout(X), *vectors)
    fits = [("squared_error", 1.0), ("huber", 0.6), ("absolute_error", 1.0), ("squared_error", 0.5)]
    before, sessions = contents(data), [new_session(data, loss, subsample=s) for loss, s in fits]
    for session in sessions * 3:
        session.step()
    np.testing.assert_equal(contents(data), before)
    for session, (loss, share) in zip(sessions, fits, strict=True):
        alone = trained(build(layout(X), *vectors), loss, subsample=share)
        assert bits_of(session.model()) == alone
