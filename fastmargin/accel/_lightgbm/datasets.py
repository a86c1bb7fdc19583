"""What stands behind the handle of a LightGBM Dataset."""

import contextlib
import ctypes
import time
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse

from fastmargin.accel._ledger import record
from fastmargin.accel._lightgbm import library
from fastmargin.accel._lightgbm.library import Handle, call, create, plain, pointer_to, type_code
from fastmargin.accel._lightgbm.matrices import READERS, KeptMatrix, creation_from
from fastmargin.compat import lightgbm as drop_in
from fastmargin.compat.lightgbm._names import OF_DATASETS

CREATORS = {f"LGBM_DatasetCreateFrom{kind}" for kind in (*READERS, "File")}
_PARAMETERS = {*OF_DATASETS, "num_threads", "parser_config_file"}
_FIELDS: dict[str, Any] = {
    "label": ctypes.c_float,
    "weight": ctypes.c_float,
    "init_score": ctypes.c_double,
    "group": ctypes.c_int32,
    "position": ctypes.c_int32,
}


class StandInDataset:
    """The hollow data set is where the fields are. The others copy them before they are used."""

    def __init__(self, ours: drop_in.Dataset, hollow: Handle, make: Callable[[], Handle]) -> None:
        self._ours, self.hollow, self._make = ours, hollow, make
        self.values: KeptMatrix | None = None
        self._unread: set[str] = {"label"}
        self._set_fields, self._names = {"label"}, list[bytes]()

    @property
    def ours(self) -> drop_in.Dataset:
        while self._unread:
            name = self._unread.pop()
            self._ours._set(name, field_of(self.hollow, name))
        return self._ours

    @cached_property
    def whole(self) -> Handle:
        """The data set as LightGBM would have made it."""
        start, whole = time.perf_counter(), self._make()
        for name in self._set_fields:
            set_field(whole, name, field_of(self.hollow, name))
        self._name_columns_of(whole)
        record("lightgbm.Dataset", time.perf_counter() - start, "LightGBM needed its own bins.")
        return whole

    def field_changed(self, name: str) -> None:
        self._unread.add(name)
        self._set_fields.add(name)
        if "whole" in vars(self):
            set_field(self.whole, name, field_of(self.hollow, name))

    def names_changed(self, names: list[bytes]) -> None:
        self._names = names
        if "whole" in vars(self):
            self._name_columns_of(self.whole)

    def subset(self, indices: Any, n_rows: Any, parameters: Any) -> "StandInDataset":
        rows = library.array_at(indices, n_rows).copy()
        arguments = pointer_to(rows), len(rows), parameters
        hollow = create("LGBM_DatasetGetSubset", self.hollow, *arguments)
        part = StandInDataset(
            self.ours.subset(rows),
            hollow,
            lambda: create("LGBM_DatasetGetSubset", self.whole, *arguments),
        )
        part.values, part._names = self.values, self._names
        for name in self._set_fields:
            part.field_changed(name)
        return part

    @contextlib.contextmanager
    def starting_from(self, scores: np.ndarray) -> Iterator[None]:
        """LightGBM's own data set, with (rows, outputs) added to its initial scores for a while."""
        before = field_of(self.hollow, "init_score")
        set_field(self.whole, "init_score", scores.ravel("F") + (0 if before is None else before))
        try:
            yield
        finally:
            set_field(self.whole, "init_score", before)

    def _name_columns_of(self, handle: Handle) -> None:
        if names := self._names:
            array = (ctypes.c_char_p * len(names))(*names)
            call("LGBM_DatasetSetFeatureNames", handle, array, len(names))


def stand_in_for(
    function: str, source: tuple, parameters: Any, reference: StandInDataset | None
) -> StandInDataset:
    """For a call of one of the CREATORS. Binning at once is what makes it a snapshot."""
    params = library.parameters_in(parameters, _PARAMETERS.__contains__)
    kind = function.removeprefix("LGBM_DatasetCreateFrom")
    kept = None if kind == "File" else KeptMatrix(READERS[kind][1](*source))
    data = plain(source[0]).decode() if kept is None else kept.values
    like = None if reference is None else reference.ours
    ours = drop_in.Dataset(data, None, like, params=params).construct()

    def make() -> Handle:
        creation = (function, *source) if kept is None else kept.creation()
        return create(*creation, parameters, reference and reference.whole)

    if kept is not None:
        source = ()  # whose pointers hold on to what may have been copied
    with library.filtered_log():
        hollow = _hollow(ours.num_data(), ours.num_feature(), parameters, reference)
    dataset = StandInDataset(ours, hollow, make)
    dataset.values = kept
    if kept is None:
        _copy_from_file(ours, dataset)
    return dataset


def _hollow(n_rows: int, n_columns: int, parameters: Any, like: StandInDataset | None) -> Handle:
    if like is not None:
        empty = scipy.sparse.csc_matrix((n_rows, n_columns), dtype=np.float32)
        return create(*creation_from(empty), parameters, like.hollow)
    # A booster needs one column with two bins, which a sample of a 1 and a 0 gives. Said to be
    # from endless rows, it passes the filter against leaves that would be too small.
    one, row = ctypes.c_double(1), ctypes.c_int(0)
    values, rows = ((ctypes.c_void_p * n_columns)(ctypes.addressof(each)) for each in (one, row))
    sample = values, rows, n_columns, (ctypes.c_int * n_columns)(1), 2
    sizes = n_rows, ctypes.c_int64(2**62)
    return create("LGBM_DatasetCreateFromSampledColumn", *sample, *sizes, parameters)


def _copy_from_file(ours: drop_in.Dataset, dataset: StandInDataset) -> None:
    for name, kind in _FIELDS.items():
        if (values := getattr(ours, f"get_{name}")()) is not None:
            set_field(dataset.hollow, name, np.asarray(values, kind).ravel("F"))
            dataset.field_changed(name)
    dataset.names_changed([name.encode() for name in ours.get_feature_name()])
    dataset._name_columns_of(dataset.hollow)


def whole_of(handle: Any) -> Any:
    """The same argument, but never a hollow data set or booster."""
    return getattr(library.owner_of(handle), "whole", handle)


def call_on_whole(name: str, args: tuple) -> None:
    """Let LightGBM answer a call for which it needs the values or the trees."""
    call(name, *map(whole_of, args))


def field_of(handle: Handle, name: str) -> np.ndarray | None:
    """A copy, in the form in which it is set."""
    size, values, code = ctypes.c_int(), ctypes.POINTER(_FIELDS[name])(), ctypes.c_int()
    results = map(ctypes.byref, (size, values, code))
    call("LGBM_DatasetGetField", handle, name.encode(), *results)
    if not size.value:
        return None
    array = library.array_at(values, size)
    return np.diff(array) if name == "group" else array.copy()


def set_field(handle: Handle, name: str, values: np.ndarray | None) -> None:
    array = np.zeros(0, _FIELDS[name]) if values is None else values
    pointer = None if values is None else pointer_to(array)
    call("LGBM_DatasetSetField", handle, name.encode(), pointer, len(array), type_code(array))
