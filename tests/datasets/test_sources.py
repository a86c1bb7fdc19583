"""What `Dataset.from_batches` can read, what it refuses, and what it shows meanwhile."""

import io
import itertools
import signal
import sqlite3
import sys
from contextlib import closing

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from reference.fits import assert_same_model

from fastmargin import Dataset, FastMarginClassifier, FastMarginRegressor, LinearMarginClassifier
from fastmargin._data.batches import passes
from fastmargin._kernels.runtime import memory

RNG = np.random.default_rng(0)
ROW = np.arange(400)
X = pd.DataFrame(
    {
        "size": np.where(ROW < 60, np.nan, RNG.normal(size=400)),
        "rooms": RNG.integers(0, 5, 400),
        "town": np.where(ROW < 60, None, np.where(ROW > 300, "a", RNG.choice(["b", "c"], 400))),
    }
)
SCORE = X["size"].fillna(0) + X["rooms"] % 2 + (X["town"] == "b") + RNG.normal(size=400)
Y = np.where(ROW > 380, 0, 1 + (SCORE > 1))
FRAME = X.assign(y=Y)
NUMBERS = X[["size", "rooms"]].to_numpy()
SPANS = [slice(*span) for span in itertools.pairwise([0, 0, 60, 61, 61, 300, 400])]


def fit(*data, kind=FastMarginClassifier, **parameters):
    return kind(n_estimators=2, min_samples_leaf=5, n_jobs=1, **parameters).fit(*data)


def parts(data=FRAME):
    return [data[span] for span in SPANS]


def in_two_passes(first, second, **options):
    both = iter([first, second])
    return Dataset.from_batches(lambda: next(both), "y", **options)


@pytest.mark.parametrize(
    "convert",
    [
        lambda part: part.astype({"town": "category"}),
        lambda part: part.convert_dtypes(),
        lambda part: part[
            list(RNG.permutation(list(part))) if part.index[:1].any() else list(part)
        ],
        lambda part: pl.from_pandas(part),
        lambda part: pl.from_pandas(part).with_columns(pl.col("town").cast(pl.Categorical)),
        lambda part: pa.Table.from_pandas(part, preserve_index=False),
        lambda part: pa.RecordBatch.from_pandas(part, preserve_index=False),
        lambda part: {name: column.to_numpy() for name, column in part.items()},
    ],
)
def test_frames_of_any_library(convert):
    rows = Dataset.from_batches(lambda: map(convert, parts()), "y")
    assert_same_model(fit(rows), fit(X, Y))


def test_queries():
    expected, table = fit(X, Y), pa.Table.from_pandas(FRAME)
    queries = [lambda: table.to_reader(max_chunksize=70), pl.from_pandas(FRAME).lazy(), parts()]
    with closing(sqlite3.connect(":memory:")) as database:
        FRAME.to_sql("homes", database, index=False)
        queries.append(lambda: database.execute("SELECT * FROM homes"))
        queries.append(lambda: pd.read_sql("SELECT * FROM homes", database, chunksize=50))
        for query in queries:
            assert_same_model(fit(Dataset.from_batches(query, "y")), expected)


@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_array])
def test_matrices_with_their_targets_inside_or_beside(layout):
    weight, whole = np.where(ROW < 61, 0, 1 + ROW % 3), layout(np.column_stack([NUMBERS, Y]))
    inside = Dataset.from_batches(lambda: parts(whole), -1)
    assert_same_model(fit(inside), fit(NUMBERS, Y * 1.0))
    beside = Dataset.from_batches(
        lambda: zip(*map(parts, (layout(NUMBERS), Y, weight)), strict=True)
    )
    assert_same_model(fit(beside), fit(NUMBERS, Y, weight))


@pytest.mark.parametrize(
    "y",
    [
        Y * 10**12,
        Y.astype(np.float32),
        np.array(["rare", "a", "bb"])[Y],
        pd.Series(Y + 0.5, dtype="category"),
        np.array(["rare", 1, 2], object)[Y],
        np.datetime64("2024-01-01") + Y,
    ],
)
def test_classes_come_back_as_they_were_given(y):
    rows = Dataset.from_batches(lambda: zip(parts(X), parts(y), strict=True))
    assert_same_model(fit(rows), fit(X, y))
    assert_array_equal(rows.y, y)


def test_several_targets_beside_each_batch():
    y, options = np.column_stack([SCORE, -SCORE]).astype(np.float32), {"kind": FastMarginRegressor}
    rows = Dataset.from_batches(lambda: zip(parts(X), parts(y), strict=True))
    assert_same_model(fit(rows, **options), fit(X, y, **options))


def test_the_features_can_be_chosen():
    assert Dataset.from_batches(parts, "y", drop="rooms").feature_names == ["size", "town"]
    assert Dataset.from_batches(parts, "y", columns=["y", "town"]).feature_names == ["town"]


def test_a_later_pass_may_be_cut_otherwise():
    later = [pl.from_pandas(FRAME[:7]), FRAME[7:].astype({"rooms": "float32", "town": "category"})]
    assert_same_model(fit(in_two_passes(parts(), later)), fit(X, Y))


@pytest.mark.parametrize(
    ("batch", "cause"),
    [
        (FRAME.drop(columns="rooms"), r"other columns than the first. It lacks 'rooms'\.$"),
        (FRAME.assign(age=1), "It also has 'age'"),
        (FRAME.drop(columns="y"), "target names the column 'y', but X has no such column"),
        (FRAME.astype({"rooms": str}), "'rooms' holds text or categories, but numbers in earlier"),
        (FRAME.assign(size=pd.Timestamp(0)), "'size' holds dates without a time zone, but numbers"),
        (FRAME.astype({"y": str}), "Its target is wrong. Column 'y' holds text"),
        (FRAME.assign(y=FRAME["y"].where(ROW != 7)), "target is wrong. .* missing value.* row 7"),
        (FRAME.assign(town=[[1]] * 400), "Column 'town' of X: each argument must be a string"),
        ((X, Y), "It is a tuple with a target, but target names a column"),
        (None, "must be a 2D array, a frame or a sparse matrix, not NoneType"),
    ],
)
def test_a_batch_that_does_not_fit_is_named(batch, cause):
    with pytest.raises((ValueError, TypeError), match=rf"^Batch 6 \(from row 400\): .*{cause}"):
        Dataset.from_batches([*parts(), batch], "y")


@pytest.mark.parametrize(
    ("batch", "cause"),
    [
        ((NUMBERS[:, :1], Y), "It has 1 columns, but the first has 2"),
        ((X[["size", "rooms"]], Y), "It has column names, unlike the first"),
        ((NUMBERS, Y[1:]), "target has 399 rows, but X has 400"),
        (NUMBERS, r"It holds \(X\), but the first holds \(X, target\)"),
    ],
)
def test_a_pair_that_does_not_fit_is_named(batch, cause):
    with pytest.raises(ValueError, match=rf"^Batch 1 .*{cause}"):
        Dataset.from_batches([(NUMBERS, Y), batch])


def with_cell(column, value):
    return parts(FRAME.assign(**{column: FRAME[column].where(ROW != 200, value)}))


@pytest.mark.parametrize(
    ("later", "message"),
    [
        (with_cell("size", np.nextafter(X["size"][200], 9)), "Batch 4 .*Rows 61 to 299 have other"),
        (with_cell("size", np.nan), "Batch 4 .*other values"),
        (with_cell("town", "a"), "Batch 4 .*other values"),
        (with_cell("y", 0), "Batch 4 .*other values"),
        (parts(FRAME.take([*range(398), 399, 398])), "Batch 5 .*another order"),
        ([FRAME[200:], FRAME[:200]], "Batch 1 .*Rows 0 to 399 have other values"),
        ([*parts(), FRAME[:1]], "Batch 6 .*more rows than the 400 of its first pass"),
        (parts()[:-1], "Batch 5 is missing: the source ended after 300 rows, but .* had 400"),
        ([], "Batch 0 is missing.*is spent after one pass"),
    ],
)
def test_a_second_pass_with_other_rows_is_refused(later, message):
    with pytest.raises(ValueError, match=message):
        in_two_passes(parts(), later)


def test_rows_that_change_in_memory_give_no_other_answer():
    rows = Dataset(numbers := NUMBERS.copy(), Y)
    numbers[:] = 0
    assert_same_model(model := fit(rows), fit(NUMBERS, Y))
    with pytest.raises(ValueError, match=r"^Rows 0 to 399 have other values"):
        model.predict(rows)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Dataset.from_batches(iter(parts()), "y"), "can be read only once"),
        (lambda: Dataset.from_batches(lambda: 3, "y"), "must yield batches"),
        (lambda: Dataset.from_batches(list, "y"), "no rows"),
        (lambda: Dataset.from_batches([FRAME[:0]], "y"), "no rows"),
        (lambda: Dataset.from_batches([FRAME[["y"]]], "y"), "0 feature"),
        (lambda: Dataset.from_batches(parts, y=Y), "Name its column as the target"),
        (lambda: Dataset.from_batches(parts, "y", max_bins=1), "max_bins must be"),
        (lambda: Dataset.from_batches(parts, "y", weight="size"), "Batch 1 .*weight is wrong"),
        (lambda: Dataset.from_batches([FRAME.assign(w=-1)], "y", weight="w"), "not be negative"),
        (lambda: Dataset(X, Y, weight=0), "Every weight is zero"),
        (lambda: LinearMarginClassifier().fit(Dataset(X), Y), "Only fastmargin's own boosters"),
        (lambda: Dataset(X, Y[1:]), "y has 399 rows"),
        (lambda: Dataset(X, Y, reference=Dataset(X)), "reference has no targets"),
        (lambda: Dataset(NUMBERS, Y, reference=Dataset(X, Y)), "has 2 features"),
    ],
)
def test_other_mistakes(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()


def test_too_many_rows(monkeypatch):
    monkeypatch.setattr(passes, "MAX_ROWS", 399)
    with pytest.raises(ValueError, match=r"Batch 5 .*past the limit of 399"):
        Dataset.from_batches(parts, "y")


def test_bins_that_cannot_fit_are_refused_before_they_are_made(monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 1000)
    monkeypatch.setattr(memory, "SMALL_BYTES", 0)
    with pytest.raises(MemoryError, match=r"Binning 400 rows of 3 columns needs 0\.0 GiB"):
        in_two_passes(parts(), None)


def test_a_fit_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 10_000)
    monkeypatch.setattr(memory, "SMALL_BYTES", 0)
    rows = Dataset.from_batches(parts, "y")
    with pytest.raises(MemoryError, match="Boosting on 400 rows of 3 columns needs"):
        fit(rows)


def test_the_source_keeps_its_own_error():
    def make():
        yield FRAME
        raise ConnectionError("lost")

    with pytest.raises(ConnectionError, match="lost") as caught:
        Dataset.from_batches(make, "y")
    assert "asked for batch 1" in caught.value.__notes__[0]


@pytest.mark.parametrize("interrupted", [1, 2, 3, 4])
def test_ctrl_c_closes_the_source_and_spoils_nothing(interrupted):
    class Batch(dict):
        def items(self):
            if len(ended) + 1 == interrupted:
                signal.raise_signal(signal.SIGINT)
            return super().items()

    def make():
        try:
            yield from (Batch(part.items()) for part in parts())
        finally:
            ended.append(True)

    ended, rows = [], None
    with pytest.raises(KeyboardInterrupt):
        rows = Dataset.from_batches(make, "y")
        fit(rows, max_bins=9)
    assert len(ended) == interrupted
    assert_same_model(
        fit(rows or Dataset.from_batches(make, "y"), max_bins=9), fit(X, Y, max_bins=9)
    )


@pytest.mark.parametrize("is_terminal", [False, True])
def test_progress(monkeypatch, is_terminal):
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(sys, "stderr", shown := io.StringIO())
    shown.isatty = lambda: is_terminal
    Dataset.from_batches(parts, "y", verbose=False)
    assert not shown.getvalue()
    Dataset.from_batches(parts, "y", verbose=True)
    assert ("Binning: 100%" if is_terminal else "Binning: 400 of 400 rows") in shown.getvalue()
    assert ("\r" in shown.getvalue()) == is_terminal
