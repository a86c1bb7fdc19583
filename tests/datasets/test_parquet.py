"""Parquet files give the model of their rows in memory, or an error that names the file."""

import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal
from reference.fits import assert_same_model, awkward_frame

from fastmargin import Dataset, FastMarginClassifier
from fastmargin._data import sampling
from fastmargin._kernels.runtime import memory

X, TARGETS = awkward_frame(900)
X["code"] = pd.Categorical(np.arange(900) % 7 * 10)
Y, WEIGHT = TARGETS["many"], TARGETS["weight"]
FRAME = X.assign(y=Y)


def fit(*data):
    return FastMarginClassifier(n_estimators=3, max_leaf_nodes=8, n_jobs=1).fit(*data)


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 300)


@pytest.fixture
def path(tmp_path):
    FRAME.to_parquet(path := tmp_path / "rows.parquet", row_group_size=250)
    return path


@pytest.mark.parametrize("batch_rows", [None, 31, 400])
def test_a_file(path, batch_rows):
    rows, expected = Dataset.from_parquet(path, target="y", batch_rows=batch_rows), fit(X, Y)
    assert_same_model(fit(rows), expected)
    unlabelled = Dataset.from_parquet(str(path), drop="y", batch_rows=batch_rows)
    assert_array_equal(expected.predict_proba(unlabelled), expected.predict_proba(X))


def test_a_folder_and_a_list(tmp_path):
    frame, expected = FRAME.assign(w=WEIGHT), fit(X, Y, WEIGHT)
    files = [tmp_path / f"part {k}.pq" for k in range(4)]
    for file, part in zip(files, (frame[:0], frame[:1], frame[1:500], frame[500:]), strict=True):
        part.to_parquet(file)
    (tmp_path / "_SUCCESS").touch()
    for path in (tmp_path, f"{tmp_path}/", files):
        assert_same_model(fit(Dataset.from_parquet(path, "y", weight="w")), expected)
    assert_array_equal(Dataset.from_parquet(files[::-1], "y").y[:400], Y[500:])


def test_folders_that_are_named_for_values(tmp_path):
    frame = FRAME.assign(year=2020 + np.arange(900) // 300, side=np.where(X["x"] > 0, "a b", None))
    frame.to_parquet(tmp_path, partition_cols=["year", "side"], index=False)
    rows = Dataset.from_parquet(tmp_path, "y", columns=["x", "side", "year"])
    joined = pq.read_table(
        tmp_path, partitioning=pa.dataset.partitioning(flavor="hive")
    ).to_pandas()
    features = joined[["x", "side", "year"]].astype({"year": "category"})
    assert_same_model(fit(rows), fit(features, joined["y"]))


def test_a_file_of_another_writer(tmp_path):
    frame = pl.from_pandas(FRAME.drop(columns="code")).with_columns(
        price=pl.col("x").cast(pl.Decimal(9, 2)), zoned=pl.col("day").dt.replace_time_zone("UTC")
    )
    frame.write_parquet(path := tmp_path / "rows.parquet", row_group_size=200)
    assert_same_model(fit(Dataset.from_parquet(path, "y")), fit(frame.drop("y"), frame["y"]))


def test_an_index_and_columns_left_out_are_not_read(tmp_path):
    frame = FRAME.assign(nested=[[1, 2]] * 900).set_index(pd.Index(np.arange(900) ** 2, name="key"))
    frame.to_parquet(path := tmp_path / "rows.parquet")
    assert Dataset.from_parquet(path, "y", drop=["nested"]).feature_names == list(X)
    rows = Dataset.from_parquet(path, "y", columns=["key", "x", "id"], drop="id")
    assert rows.feature_names == ["key", "x"]
    with pytest.raises(TypeError, match=r"Batch 0 .*rows\.parquet.*Column 'nested'"):
        Dataset.from_parquet(path, "y")


def test_a_file_with_other_columns_is_named(path):
    FRAME.drop(columns="gaps").to_parquet(other := path.with_name("second.parquet"))
    with pytest.raises(ValueError, match=r"Batch \d \(from row 900, in .*second.* lacks 'gaps'"):
        Dataset.from_parquet([path, other], "y")
    with pytest.raises(ValueError, match=r"target names the column 'z', but .*rows\.parquet has"):
        Dataset.from_parquet(path, "z")


@pytest.mark.parametrize("keep", [0, 4, 5000, -1])
def test_a_file_that_was_cut_short(path, keep):
    (short := path.with_name("short.parquet")).write_bytes(path.read_bytes()[:keep])
    for source in (short, path.parent):
        with pytest.raises(ValueError, match=r"short\.parquet is damaged"):
            Dataset.from_parquet(source, "y")


def test_a_damaged_page(path):
    FRAME.to_parquet(path, row_group_size=300, write_page_checksum=True, compression=None)
    chunk, content = pq.read_metadata(path).row_group(2).column(0), bytearray(path.read_bytes())
    content[chunk.dictionary_page_offset + 100] ^= 1
    path.write_bytes(content)
    with pytest.raises(ValueError, match=r"^Batch 2: .*rows\.parquet is damaged.*checksum"):
        Dataset.from_parquet(path, "y", batch_rows=300)


def test_damaged_notes_of_pandas(path):
    pq.write_table(pq.read_table(path).replace_schema_metadata({"pandas": "{]"}), path)
    with pytest.raises(ValueError, match=r"rows\.parquet is damaged"):
        Dataset.from_parquet(path, "y")


def test_nothing_to_read(tmp_path):
    for path in (tmp_path, tmp_path / "absent", []):
        with pytest.raises(FileNotFoundError, match=r"There (is no file|are no Parquet files)"):
            Dataset.from_parquet(path, "y")


def test_the_footers_tell_that_the_bins_cannot_fit(path, monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 8000)
    monkeypatch.setattr(memory, "SMALL_BYTES", 0)
    monkeypatch.delattr(pq.ParquetFile, "iter_batches")
    with pytest.raises(MemoryError, match="Binning 900 rows of 9 columns needs"):
        Dataset.from_parquet(path, "y")


def test_without_pyarrow_the_extra_is_named(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.dataset", None)
    with pytest.raises(ImportError, match=r"fastmargin\[parquet\]"):
        Dataset.from_parquet(path, "y")
