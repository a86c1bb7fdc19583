"""Parquet files as Arrow batches."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastmargin._data.batches.passes import Located
from fastmargin._data.reading.names import some_of
from fastmargin._data.sources.roles import Roles, listed
from fastmargin._data.sources.streams import rows_per_batch
from fastmargin._extras import require

_BUFFER_BYTES = 1 << 16  # for each column; without a buffer, a whole row group is read at once


@dataclass(frozen=True)
class _File:
    path: str
    filesystem: Any
    keys: dict[str, Any]  # the columns that its folders' names give, as in `year=2024/`

    @contextlib.contextmanager
    def opened(self) -> Iterator[Any]:
        options = {"buffer_size": _BUFFER_BYTES, "pre_buffer": False}
        parquet = require("pyarrow.parquet", "parquet")
        with self.filesystem.open_input_file(self.path) as handle:
            yield parquet.ParquetFile(handle, page_checksum_verification=True, **options)


class ParquetFiles:
    """Calling it starts a pass. Each file's footer is checked at once, and no rows are read."""

    def __init__(self, paths: Any, roles: Roles, batch_rows: int | None, threads: bool) -> None:
        paths = [paths] if isinstance(paths, str | os.PathLike) else listed(paths)
        self._files = [file for path in paths for file in _find_files(path)]
        if not self._files:
            raise FileNotFoundError(f"There are no Parquet files in {paths}.")
        self._roles, self._threads, self.n_rows = roles, threads, 0
        for file in self._files:
            with _blaming(file.path), file.opened() as reader:
                self.n_rows += reader.metadata.num_rows
                if file is self._files[0]:
                    schema = reader.schema_arrow
                    wanted = self._wanted(schema, schema.names)
        _check_names(roles, [*schema.names, *self._files[0].keys], self._files[0].path)
        self.n_features = len(set(wanted).difference(roles.named()))
        self._batch_rows = batch_rows or rows_per_batch(len(wanted))
        self.roles = replace(roles, drop=None, columns=_features(roles))  # dropped ones are unread

    def __call__(self) -> Iterator[Located]:
        number = 0
        for file in self._files:
            with contextlib.closing(self._read(file)) as batches:
                while True:
                    with _blaming(file.path, f"Batch {number}: "):
                        held = [next(batches, None)]
                    if held[0] is None:
                        break
                    yield Located(held.pop(), file.path)
                    number += 1
        require("pyarrow", "parquet").default_memory_pool().release_unused()

    def _read(self, file: _File) -> Any:
        with file.opened() as reader:
            schema, n_left = reader.schema_arrow, reader.metadata.num_rows
            wanted = self._wanted(schema, schema.names)
            keys = self._wanted(schema, [key for key in file.keys if key not in schema.names])
            categories = _noted_by_pandas(schema)[1].intersection(wanted)
            for batch in reader.iter_batches(self._batch_rows, None, wanted, self._threads):
                n_left -= batch.num_rows
                batch = [_completed(batch, categories, {key: file.keys[key] for key in keys})]
                yield batch.pop()
        if n_left:
            raise OSError(f"its pages hold {abs(n_left):,} rows more or fewer than its footer says")

    def _wanted(self, schema: Any, names: list[str]) -> list[str]:
        """The columns that are not even read are those left out, and the index of a frame."""
        roles = self._roles
        if (features := _features(roles)) is None:
            features = set(names) - _noted_by_pandas(schema)[0] - set(_dropped(roles))
        wanted = {*features, *roles.named()}
        return [name for name in names if name in wanted]


def _features(roles: Roles) -> Any:
    """Their names, if the user has listed them."""
    if roles.columns is None:
        return None
    return [name for name in listed(roles.columns) if name not in _dropped(roles)]


def _dropped(roles: Roles) -> list[str]:
    return [] if roles.drop is None else listed(roles.drop)


def _find_files(path: Any) -> list[_File]:
    """In the order of their names. A name that starts with a dot or an underscore is skipped."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be a file, a folder or a list of them; got {path!r}.")
    datasets, path = require("pyarrow.dataset", "parquet"), os.fspath(path)
    path = path if "://" in path else os.path.abspath(os.path.expanduser(path))
    with _blaming(path):
        found = datasets.dataset(path, format="parquet")
        is_folder = len(found.files) != 1 or not path.endswith(found.files[0])
        if is_folder and any("=" in name for name in found.files):
            found = datasets.dataset(path, format="parquet", partitioning="hive")
    return [
        _File(each.path, found.filesystem, datasets.get_partition_keys(each.partition_expression))
        for each in found.get_fragments()
    ]


def _check_names(roles: Roles, names: list[str], path: str) -> None:
    for parameter, wanted in {**roles.fields, "columns": roles.columns, "drop": roles.drop}.items():
        for name in () if wanted is None else listed(wanted):
            if not isinstance(name, str) or name not in names:
                raise ValueError(
                    f"{parameter} names the column {name!r}, but {path} has {some_of(names)}."
                )


def _noted_by_pandas(schema: Any) -> tuple[set[str], set[str]]:
    """The columns of the index, and those of categories: Parquet keeps only text as such."""
    notes = schema.pandas_metadata or {}
    index = {name for name in notes.get("index_columns", ()) if isinstance(name, str)}
    columns = notes.get("columns", ())
    return index, {c.get("field_name") for c in columns if c.get("pandas_type") == "categorical"}


def _completed(batch: Any, categories: set[str], keys: dict[str, Any]) -> Any:
    pa = require("pyarrow", "parquet")
    columns = [
        column.dictionary_encode() if name in categories else column
        for name, column in zip(batch.schema.names, batch.columns, strict=True)
    ]
    for value in keys.values():  # as categories, which is how pandas and pyarrow read them
        codes = np.zeros(batch.num_rows, np.int8)
        is_null = value is None
        columns.append(
            pa.nulls(len(codes)) if is_null else pa.DictionaryArray.from_arrays(codes, [value])
        )
    return pa.record_batch(columns, names=[*batch.schema.names, *keys])


@contextlib.contextmanager
def _blaming(path: str, prefix: str = "") -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise FileNotFoundError(f"{prefix}There is no file or folder {path}.") from None
    except (MemoryError, PermissionError):
        raise
    except (OSError, ValueError, require("pyarrow", "parquet").ArrowException) as error:
        cause = " ".join(str(error).split()).rstrip(".")
        raise ValueError(
            f"{prefix}{path} is damaged, or cannot be read as Parquet: {cause}."
        ) from None
