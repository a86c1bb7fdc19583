"""Rows in batches get the schema, bins and codes of the same rows in memory."""

import itertools
import weakref
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from reference.fits import awkward_frame
from reference.shards import on_shards

from fastmargin._data import sampling
from fastmargin._data.batches.passes import Batches
from fastmargin._data.bin_settings import BinSettings
from fastmargin._data.binned import DenseCodes
from fastmargin._data.dataset import Dataset
from fastmargin._data.reader import RawData, Reader
from fastmargin._data.reading import categories
from fastmargin._kernels.binning.columns import Columns
from fastmargin._kernels.binning.compressed import Compressed
from fastmargin._kernels.binning.fingerprints import dense_fingerprint, sparse_fingerprint
from fastmargin._kernels.runtime.team import Team

N_ROWS = 900
FRAME, TARGETS = awkward_frame(N_ROWS)
Y, WEIGHT = TARGETS["value"].to_numpy(), TARGETS["weight"].to_numpy()
RNG = np.random.default_rng(0)
MATRIX = RNG.integers(-3, 400, (N_ROWS, 5)) * (RNG.random((N_ROWS, 5)) < 0.4) * 1.0
MATRIX[:, 1] %= 6
MATRIX[:500, 2], MATRIX[700, 3], MATRIX[:, 4] = np.nan, np.inf, np.arange(N_ROWS) == 611
CUTS = st.lists(st.integers(0, N_ROWS), max_size=6).map(sorted)
SETTINGS = st.builds(
    BinSettings, st.sampled_from([4, 300]), st.sampled_from([1, 30]), st.just("nan")
)
READER = Reader(classifies=False)


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 200)


def cut(X, cuts, **options):
    spans = list(itertools.pairwise([0, *cuts, X.shape[0]]))
    return Batches(lambda: (getattr(X, "iloc", X)[a:b] for a, b in spans), **options)


def binned(X, weight=None, settings=255, reader=READER):
    return Dataset.build(reader.read(RawData(X, Y, weight)), settings, Team(1))


def by_feature(codes):
    if isinstance(codes, DenseCodes):
        return np.array(codes.codes)
    shape = codes.n_rows, len(codes.default_codes)
    listed = scipy.sparse.csc_array((codes.codes + 1.0, codes.rows, codes.starts), shape)
    assert listed.has_canonical_format
    return np.where(listed.toarray(), listed.toarray() - 1, codes.default_codes).T


def assert_same(rows, expected):
    assert rows.schema == expected.schema
    assert rows.bins.equals(expected.bins)
    np.testing.assert_array_equal(by_feature(rows.codes), by_feature(expected.codes))


@given(CUTS, st.sampled_from([None, WEIGHT]), SETTINGS, st.sampled_from(["auto", ["id", "late"]]))
def test_a_frame_however_it_is_cut(cuts, weight, settings, declared):
    rest = weight, settings, replace(READER, categorical_features=declared)
    assert_same(binned(cut(FRAME, cuts), *rest), binned(FRAME, *rest))


@pytest.mark.parametrize("layout", [np.float32, scipy.sparse.csr_array, scipy.sparse.csc_array])
@given(CUTS, st.sampled_from([None, WEIGHT]), st.sampled_from(["nan", "zero"]), st.booleans())
def test_a_matrix_however_it_is_cut(layout, cuts, weight, missing, absent_is_missing):
    reader = replace(READER, categorical_features=[1], absent_is_missing=absent_is_missing)
    X, rest = layout(MATRIX), (weight, BinSettings(300, missing=missing), reader)
    assert_same(binned(cut(X, cuts), *rest), binned(X, *rest))


@pytest.mark.parametrize("first", [0, 1])
def test_sparse_batches_among_dense_ones(first):
    layouts = itertools.islice(itertools.cycle([np.array, scipy.sparse.coo_array]), first, None)
    parts = [layout(part) for part, layout in zip(np.split(MATRIX, 3), layouts, strict=False)]
    assert_same(binned(Batches(lambda: parts)), binned(MATRIX))


def test_objects_that_turn_out_to_be_mixed():
    X = pd.DataFrame({"mixed": [*(np.arange(N_ROWS - 9) % 5), *"abcabcabc"], "x": FRAME["x"]})
    rows = binned(cut(X, [300, N_ROWS - 9]))
    assert rows.schema.labels == ((0, 1, 2, 3, 4, "a", "b", "c"),)
    assert_same(rows, binned(X))


def test_the_commonest_levels_are_those_of_all_batches(monkeypatch):
    monkeypatch.setattr(categories, "MAX_LEVELS", 3)
    assert_same(binned(cut(FRAME, [100, 640, 800])), binned(FRAME))


def test_a_schema_that_is_extended():
    earlier = READER.read(RawData(FRAME[:500], Y[:500])).schema
    reader = replace(READER, schema=earlier, extends_schema=True)
    assert_same(binned(cut(FRAME, [9, 700]), reader=reader), binned(FRAME, reader=reader))


@pytest.mark.parametrize("weight", [None, WEIGHT])
def test_batches_on_several_machines(weight):
    def build(rows, cluster):
        X = cut(FRAME[rows], [len(Y[rows]) // 3], verifies=False)
        ids = np.arange(N_ROWS, dtype=np.uint32)[rows]
        raw = RawData(X, Y[rows], None if weight is None else weight[rows], row_ids=ids)
        return Dataset.build(replace(READER, cluster=cluster).read(raw), 20, Team(1))

    shares, expected = on_shards(build, [0, 0, 500, 501, N_ROWS]), binned(FRAME, weight, 20)
    codes = np.hstack([by_feature(each.codes) for each in shares])
    for each in shares:
        assert_same(replace(each, codes=DenseCodes(codes.shape[1], list(codes))), expected)


def test_other_settings_need_no_new_schema_and_known_ones_no_pass():
    passes = []
    X = Batches(lambda: passes.append(1) or [FRAME[:400], FRAME[400:]])
    first = binned(X)
    assert_same(binned(X, settings=9), binned(FRAME, settings=9))
    passes.clear()
    assert binned(X).codes is first.codes
    assert binned(X, settings=9).bins.sizes.max() == 10
    assert not passes


def test_a_batch_is_let_go_before_the_next_is_made():
    def make():
        for part in np.split(MATRIX, 3):
            assert not any(each() is not None for each in earlier)
            batch = [part.copy()]
            earlier.append(weakref.ref(batch[0]))
            yield batch.pop()

    earlier = []
    assert_same(binned(Batches(make)), binned(MATRIX))


def test_a_source_may_fill_the_same_array_again():
    def make():
        batch = np.empty((100, 5))
        for part in np.split(MATRIX, 9):
            batch[:] = part
            yield batch

    rows = binned(Batches(make), settings=BinSettings(keeps_values=True))
    assert_same(rows, binned(MATRIX))
    np.testing.assert_array_equal(rows.values, MATRIX)


@given(st.integers(0, N_ROWS))
def test_a_fingerprint_is_a_sum_over_rows_in_any_layout(row):
    head, tail = np.float32(MATRIX[:row]), scipy.sparse.csc_array(MATRIX[row:])
    parts = dense_fingerprint(Columns(-head), 0), sparse_fingerprint(Compressed(-tail), row)
    assert sum(parts) % 2**64 == dense_fingerprint(Columns(0 - MATRIX), 0)


def test_a_fingerprint_tells_values_rows_and_columns_apart():
    table = np.array([[1.0, 2], [4, 8]])
    others = [table[::-1], table[:, ::-1], table.T, -table, table * [1, -1], np.nextafter(table, 9)]
    assert len({dense_fingerprint(Columns(each), 0) for each in [table, *others]}) == 7
