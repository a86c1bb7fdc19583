"""Data that arrives in batches, which a matrix joins."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse

from fastmargin._data.reading.frames import as_frame, is_a
from fastmargin._data.reading.source import Source, read
from fastmargin.compat.xgboost._contents import labels_in, present_values
from fastmargin.compat.xgboost._matrix.fields import OF_QUERIES, OF_ROWS, by_row

_OF_COLUMNS = ("feature_names", "feature_types", "feature_weights")
OF_BATCHES = (*OF_ROWS, *OF_QUERIES, *_OF_COLUMNS)


class DataIter(ABC):
    """Pass an instance of a subclass as a matrix's data. It is read once, into memory."""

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


def joined(iterator: Any) -> dict[str, Any]:
    """The data and the fields of all batches, as the arguments of a DMatrix."""
    batches = _batches(iterator)
    if not batches:
        raise ValueError("The iterator gave no batch: its `next` must call `input_data`.")
    first, tables = batches[0], [each["data"] for each in batches]
    sources = list(map(read, tables))
    for k, (batch, source) in enumerate(zip(batches, sources, strict=True)):
        if batch.keys() != first.keys():
            raise ValueError(f"Batch {k} has {sorted(batch)}, but the first has {sorted(first)}.")
        described = (
            np.array_equal(batch.get(name, ()), first.get(name, ())) for name in _OF_COLUMNS
        )
        is_alike = source.n_columns == sources[0].n_columns and source.names == sources[0].names
        if not (is_alike and all(described)):
            raise ValueError(f"Batch {k} has other columns than the first.")
    whole = first | {"data": _stacked(tables, sources)}
    for name in first.keys() & {*OF_ROWS, *OF_QUERIES}:
        pairs = zip(batches, sources, strict=True)
        whole[name] = np.concatenate([_field(name, batch, each.n_rows) for batch, each in pairs])
    return whole


def _field(name: str, batch: dict[str, Any], n_rows: int) -> Any:
    values = by_row(batch[name], n_rows) if name in ("label", "base_margin") else batch[name]
    is_of_queries = name in ("group", "weight") and batch.keys() & OF_QUERIES
    if not is_of_queries and np.shape(values)[:1] != (n_rows,):
        raise ValueError(f"{name} has the shape {np.shape(values)}, in a batch of {n_rows} rows.")
    return values


def _batches(iterator: Any) -> list[dict[str, Any]]:
    """Copies, since an iterator may fill the same arrays again."""
    batches = []

    def input_data(*positional: Any, **given: Any) -> None:
        if positional or "data" not in given or given.keys() - {"data", *OF_BATCHES}:
            raise TypeError(f"Keyword arguments alone suit input_data: data, and {OF_BATCHES}.")
        batches.append({name: copy.deepcopy(v) for name, v in given.items() if v is not None})

    iterator.reset()
    while iterator.next(input_data):
        pass
    iterator.reset()
    return batches


def _stacked(tables: list, sources: list[Source]) -> Any:
    if any(map(scipy.sparse.issparse, tables)):
        return scipy.sparse.vstack(list(map(_as_sparse, sources)), "csr")
    if as_frame(tables[0]) is None:
        return np.concatenate(tables)
    if is_a(tables[0], "pandas", "DataFrame"):  # which would join other categories as numbers
        categories = [[t for t in each.dtypes if t == "category"] for each in tables]
        if any(each != categories[0] for each in categories):
            raise ValueError("A column of category dtype needs the same categories in each batch.")
        import pandas

        return pandas.concat(tables, ignore_index=True)
    return nw.concat([nw.from_native(each) for each in tables]).to_native()


def _as_sparse(source: Source) -> Any:
    """A dense batch stores its zeros, since an absent entry is missing."""
    is_sparse = scipy.sparse.issparse(source.data)
    return source.data.tocsr() if is_sparse else present_values(source, labels_in(source), np.nan)
