"""XGBoost's DataIter, as batches that can be read again and the fields of all their rows."""

import os
import pickle
import reprlib
import tempfile
import weakref
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fastmargin._data.batches.passes import Batches
from fastmargin._data.reading.frames import is_a
from fastmargin._data.reading.source import Source, read
from fastmargin.compat._shared.streams import Stream
from fastmargin.compat.xgboost._contents import Categories
from fastmargin.compat.xgboost._matrix.fields import OF_QUERIES, OF_ROWS, by_row

_OF_COLUMNS = ("feature_names", "feature_types", "feature_weights")
OF_BATCHES = (*OF_ROWS, *OF_QUERIES, *_OF_COLUMNS)


class DataIter(ABC):
    """Pass an instance of a subclass as a matrix's data. One batch is in memory at a time.

    A DMatrix reads it once, into a temporary file beside `cache_prefix`. A QuantileDMatrix keeps
    only bins and reads it again when it needs values, so each pass must give the same rows.
    """

    def __init__(
        self,
        cache_prefix: str | None = None,
        release_data: bool = True,
        *,
        on_host: bool = True,
        min_cache_page_bytes: int | None = None,
    ) -> None:
        self.cache_prefix, self.on_host = cache_prefix, on_host
        self.min_cache_page_bytes = min_cache_page_bytes

    @abstractmethod
    def reset(self) -> None:
        """Go back to before the first batch."""

    @abstractmethod
    def next(self, input_data: Callable[..., None]) -> bool:
        """Call `input_data(data=, label=, ...)` with the next batch. False if there is none."""


def is_iterator(data: Any) -> bool:
    """Ours or XGBoost's. A frame may have columns of these names."""
    return all(callable(getattr(type(data), name, None)) for name in ("next", "reset"))


def as_table(data: Any) -> Any:
    """XGBoost takes a series as one column, and collects a lazy frame."""
    if is_iterator(data):
        raise TypeError("A DataIter is for making a DMatrix: pass that, or a single batch.")
    if is_a(data, "polars", "LazyFrame"):
        return data.collect()
    is_series = is_a(data, "pandas", "Series") or is_a(data, "polars", "Series")
    return data.to_frame() if is_series else data


def streamed(iterator: Any, caches: bool) -> dict[str, Any]:
    """The arguments of a DMatrix: a Stream for its data, and the fields of all batches."""
    reader = _Reader(iterator, _Cache(getattr(iterator, "cache_prefix", None)) if caches else None)
    stream = Stream.of(Batches(reader.start_pass, reader.split))
    return {"data": stream, **reader.take_fields()}


class _Cache:
    """Batches in a file without a name, which the system deletes even after a crash."""

    def __init__(self, prefix: str | os.PathLike | None) -> None:
        folder = os.path.dirname(os.path.abspath(prefix)) if prefix else None
        self._file, self._n_batches = tempfile.TemporaryFile(dir=folder), 0  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def add(self, X: Source) -> None:
        pickle.dump(X, self._file, pickle.HIGHEST_PROTOCOL)
        self._n_batches += 1

    def __iter__(self) -> Iterator[Source]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._n_batches))


class _Reader:
    """Its first pass checks and keeps the fields. Later ones need only the columns."""

    def __init__(self, iterator: Any, cache: _Cache | None) -> None:
        self._iterator, self._cache, self._n_passes = iterator, cache, 0
        self._first: dict[str, Any] = {}  # what every batch must agree with
        self._described: dict[str, Any] = {}
        self._parts: defaultdict[str, list[np.ndarray]] = defaultdict(list)

    def start_pass(self) -> Iterator[Any]:
        self._n_passes += 1
        if self._cache is None or self._n_passes == 1:
            return _arguments(self._iterator)
        self._iterator = None
        return iter(self._cache)

    def split(self, given: Any, _: tuple) -> tuple[Source, dict]:
        if isinstance(given, Source):  # from the cache
            return given, {}
        X = read(as_table(given["data"]))
        if self._n_passes == 1:
            if X.n_rows:
                self._check_alike(given, X)
                self._keep_fields(given, X.n_rows)
            if self._cache is not None:
                self._cache.add(X)
        return X, {}

    def take_fields(self) -> dict[str, Any]:
        joined = {name: np.concatenate(self._parts.pop(name)) for name in list(self._parts)}
        return self._described | joined

    def _check_alike(self, given: dict[str, Any], X: Source) -> None:
        data, described = given["data"], {name: given.get(name) for name in _OF_COLUMNS}
        dtypes = data.dtypes if is_a(data, "pandas", "DataFrame") else ()
        own = {
            "arguments": sorted(given),
            "number of columns": X.n_columns,
            "column names": X.names,
            "categories": [each.categories.tolist() for each in dtypes if each == "category"],
            **{name: _comparable(values) for name, values in described.items()},
        }
        if not self._first:
            self._first, self._described = own, described
        for name, first in self._first.items():
            if own[name] != first:
                raise ValueError(
                    f"Inconsistent {name}: it has {reprlib.repr(own[name])}, but the first has "
                    f"{reprlib.repr(first)}. Each batch needs the same {name}."
                )

    def _keep_fields(self, given: dict[str, Any], n_rows: int) -> None:
        """Copies, since an iterator may fill the same arrays again."""
        for name in given.keys() & {*OF_ROWS, *OF_QUERIES}:
            values = np.array(given[name])
            values = by_row(values, n_rows) if name in ("label", "base_margin") else values
            is_of_queries = name in ("group", "weight") and given.keys() & OF_QUERIES
            if not values.ndim or (not is_of_queries and len(values) != n_rows):
                raise ValueError(f"{name} has the shape {values.shape}, beside {n_rows} rows.")
            values = values.ravel() if values.shape[1:] == (1,) else values
            if (parts := self._parts[name]) and values.shape[1:] != parts[0].shape[1:]:
                raise ValueError(f"{name} has the shape {values.shape}, after {parts[0].shape}.")
            parts.append(values)


def _comparable(values: Any) -> Any:
    return values.labels if isinstance(values, Categories) else np.asarray(values, object).tolist()


def _arguments(iterator: Any) -> Iterator[dict[str, Any]]:
    """Those of each call of `input_data`. As in XGBoost, a `next` that says False gives none."""
    calls: list[dict[str, Any]] = []

    def input_data(*positional: Any, **given: Any) -> None:
        if positional or given.get("data") is None or given.keys() - {"data", *OF_BATCHES}:
            raise TypeError(f"Keyword arguments alone suit input_data: data, and {OF_BATCHES}.")
        calls.append({name: values for name, values in given.items() if values is not None})

    iterator.reset()
    try:
        while iterator.next(input_data):
            if len(calls) != 1:
                raise ValueError(f"`next` must call `input_data` once, not {len(calls)} times.")
            yield calls.pop()
    finally:
        iterator.reset()
