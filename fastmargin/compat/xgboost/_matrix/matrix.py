"""XGBoost's DMatrix."""

import math
import os
from typing import Any

import numpy as np
import scipy.sparse

from fastmargin._kernels.runtime.team import Team
from fastmargin._kernels.runtime.threads import team_for
from fastmargin._parameters import Integer, check_value
from fastmargin.compat._shared.binning import BinnedMatrix, binned_by_codes
from fastmargin.compat._shared.errors import warn_caller
from fastmargin.compat._shared.options import refusal, refuse, refuse_changes, thread_request
from fastmargin.compat._shared.streams import Stream
from fastmargin.compat.xgboost._contents import (
    finite_ends,
    quantile_cuts,
    read_uri,
    some_rows,
)
from fastmargin.compat.xgboost._matrix.batches import OF_BATCHES, as_table, is_iterator, streamed
from fastmargin.compat.xgboost._matrix.fields import FIELDS, OF_QUERIES, OF_ROWS, by_row
from fastmargin.compat.xgboost._matrix.queries import starts_of_runs
from fastmargin.compat.xgboost._matrix.rows import Rows
from fastmargin.compat.xgboost._recipe import bin_count
from fastmargin.compat.xgboost.config import get_config


class DMatrix(Rows):
    """Data with its labels. It holds copies, so later changes to the arrays do not reach it."""

    _reference: "DMatrix | None" = None  # whose bins it takes
    _max_bin: int | None = None  # which training uses, unless it is given another
    _n_bins: int | None = None  # of the latest training

    def __init__(
        self,
        data: Any,
        label: Any = None,
        *,
        weight: Any = None,
        base_margin: Any = None,
        missing: float | None = None,
        silent: bool = False,
        feature_names: Any = None,
        feature_types: Any = None,
        nthread: int | None = None,
        group: Any = None,
        qid: Any = None,
        label_lower_bound: Any = None,
        label_upper_bound: Any = None,
        feature_weights: Any = None,
        enable_categorical: bool = False,
        data_split_mode: int = 0,
    ) -> None:
        refuse_changes(given := dict(locals()), {"data_split_mode": (0,)})
        self._missing = math.nan if missing is None else float(missing)
        if is_iterator(data):
            given |= self._from_batches(data, given)
            self._data = given["data"]
        elif isinstance(data, str | os.PathLike):
            self._data, self._label, self._weight, queries = read_uri(data)
            self._query_starts = None if queries is None else starts_of_runs(queries)
            if not math.isnan(self._missing):
                warn_caller("As in XGBoost, `missing` does not apply to the values in a file.")
                self._missing = math.nan
        else:
            self._data = self._kept(as_table(data))
        self._may_be_narrow = scipy.sparse.issparse(self._data)
        self.num_row()  # which refuses what is no table
        self.set_info(**{name: given[name] for name in OF_BATCHES})

    def __getstate__(self) -> dict[str, Any]:
        return {name: each for name, each in vars(self).items() if name not in _DERIVED}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "feature_types" in state:  # format 1 had no property
            self._types = vars(self).pop("feature_types")

    def set_info(
        self,
        *,
        label: Any = None,
        weight: Any = None,
        base_margin: Any = None,
        group: Any = None,
        qid: Any = None,
        label_lower_bound: Any = None,
        label_upper_bound: Any = None,
        feature_names: Any = None,
        feature_types: Any = None,
        feature_weights: Any = None,
    ) -> None:
        """Set whatever is not None."""
        given = dict(locals())
        if group is not None and qid is not None:
            raise ValueError("Either one of `group` or `qid` should be None: both set the queries.")
        for name in (*FIELDS, *OF_QUERIES):
            if given[name] is not None:
                self.set_float_info(name, given[name])
        for name in ("feature_names", "feature_types"):
            if given[name] is not None:
                setattr(self, name, given[name])

    def get_quantile_cut(self) -> tuple[np.ndarray, ...]:
        """Where each column's cuts start, and the cuts, for the `max_bin` that it trained with."""
        rows = self._bins(self._n_bins, team_for(None)).whole
        ends = np.concatenate((self._reference or self)._of_values(finite_ends))
        return quantile_cuts(ends, rows.bins, rows.schema.is_categorical)

    def slice(self, rindex: Any, allow_groups: bool = False) -> "DMatrix":
        """The rows at these positions, with their fields.

        With `allow_groups`, each run of one query's rows is a query of the slice, with its weight.
        """
        if self._query_starts is not None and not allow_groups:
            raise ValueError("slice does not support group structure, unless allow_groups=True.")
        rows, n_rows = np.asarray(rindex), self.num_row()
        if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
            raise TypeError("rindex must be a list of the positions of rows.")
        if rows.size and not 0 <= rows.min() <= rows.max() < n_rows:
            raise ValueError(f"rindex must be from 0 to {n_rows - 1}.")
        rows, part = rows.astype(np.intp), DMatrix.__new__(DMatrix)
        is_streamed = isinstance(self._data, Stream)
        data = self._data.take(rows) if is_streamed else some_rows(self._source, rows)
        vars(part).update(self.__getstate__(), _data=data)
        queries, weight = self._queries_and_weights()
        for name in OF_ROWS:
            values: Any = weight if name == "weight" else by_row(getattr(self, f"_{name}"), n_rows)
            if np.ndim(values):
                setattr(part, f"_{name}", np.asarray(values)[rows])
        part._query_starts = None
        if queries is not None and rows.size:
            part._query_starts = starts = starts_of_runs(queries[rows])
            part._weight = None if weight is None else part._weight[starts[:-1]]
        return part

    save_binary = refusal("XGBoost's binary data files", "A DMatrix can be pickled.")

    def _from_batches(self, iterator: Any, given: dict[str, Any]) -> dict[str, Any]:
        if beside := [name for name in OF_BATCHES if given[name] is not None]:
            raise ValueError(f"With an iterator, {beside} must be specified as batch arguments.")
        return streamed(iterator, caches=not isinstance(self, QuantileDMatrix))

    def _bins(self, n_bins: int | None, team: Team) -> BinnedMatrix:
        """Those of its reference, if it has one."""
        own, n_bins = self._reference or self, n_bins or bin_count(self._max_bin or 256)
        return binned_by_codes(own._unlabelled(), own._rules(), n_bins, team)


_DERIVED = ("_memory", "_source")


class BorrowedMatrix(DMatrix):
    """For an estimator's own calls, during which the arrays cannot change."""

    _kept = staticmethod(lambda values: values)  # type: ignore[assignment]

    def _checked(self, field: str, values: Any) -> Any:
        """The fit checks them at once, in an estimator's terms."""
        return values


class QuantileDMatrix(DMatrix):
    """A DMatrix that fixes `max_bin`, and may take its bins from `ref`.

    The batches of a DataIter are binned at once, and other data when it is used.
    """

    def __init__(
        self,
        data: Any,
        label: Any = None,
        *,
        ref: Any = None,
        max_bin: int | None = None,
        max_quantile_batches: int | None = None,
        **kwargs: Any,
    ) -> None:
        if max_bin is not None:
            check_value("max_bin", max_bin, [Integer(2)])
        super().__init__(data, label, **kwargs)
        self.max_bin = self._max_bin = max_bin
        if ref is not None:
            ref = as_matrix(ref)
            if (wanted := ref.num_col()) != self.num_col():
                raise ValueError(f"The data has {self.num_col()} columns, but ref has {wanted}.")
            self._reference, self._max_bin = ref._reference or ref, max_bin or ref._max_bin
        if isinstance(self._data, Stream):
            team = team_for(thread_request(kwargs.get("nthread") or get_config()["nthread"]))
            binned = self._bins(None, team)
            if ref is not None:
                binned.like(self._unlabelled(binned.columns.schema), team)


class ExtMemQuantileDMatrix(QuantileDMatrix):
    """A QuantileDMatrix of a DataIter's batches. Its bins are in memory, not in a cache."""

    def __init__(self, data: Any, *, cache_host_ratio: float | None = None, **kwargs: Any) -> None:
        if not is_iterator(data):
            raise TypeError(f"ExtMemQuantileDMatrix needs a DataIter, not a {type(data).__name__}.")
        super().__init__(data, **kwargs)


def as_matrix(data: Any) -> DMatrix:
    """Ours, or a copy of XGBoost's own."""
    if isinstance(data, DMatrix):
        return data
    if not hasattr(data, "get_base_margin"):
        raise TypeError(f"Expected a DMatrix, not a {type(data).__name__}.")
    if "c" in (data.feature_types or ()):
        refuse("categories in XGBoost's own DMatrix", "Use fastmargin.compat.xgboost.DMatrix.")
    n_rows = data.num_row()
    fields = {name: each for name in FIELDS if (each := data.get_float_info(name)).size}
    fields |= {name: by_row(fields[name], n_rows) for name in fields.keys() & OF_ROWS}
    columns = {"feature_names": data.feature_names, "feature_types": data.feature_types}
    return BorrowedMatrix(data.get_data(), group=data.get_group(), **fields, **columns)
