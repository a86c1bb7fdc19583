"""The methods of DMatrix that need no values, so that XGBoost does not have to copy or bin them."""

import functools
import inspect
import math
import os
import warnings
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse
import xgboost
from xgboost import DMatrix, QuantileDMatrix

from fastmargin.accel._fallback import on_peer_after
from fastmargin.accel._kept_rows import KeptArray
from fastmargin.accel._ledger import calling_function
from fastmargin.accel._patches import Patches
from fastmargin.accel._xgboost.handles import handle_property
from fastmargin.accel._xgboost.matrices import MATRICES, OF_BINS, Matrix, TakenMatrix
from fastmargin.accel._xgboost.rows import Rows, as_table, has_dictionaries, read_rows
from fastmargin.compat.xgboost._matrix.fields import FIELDS, OF_QUERIES

_GETTERS = """
    num_row num_col data_split_mode get_float_info get_uint_info get_label get_weight
    get_base_margin get_group
"""
_SETTERS = """
    set_info set_float_info set_float_info_npy2d set_uint_info set_label set_weight
    set_base_margin set_group
"""
_OWN_INIT = inspect.unwrap(DMatrix.__init__)
_FEWEST_VALUES_TO_TAKE = 1 << 15  # XGBoost copies fewer sooner than we make a hollow matrix


def patch(patches: Patches) -> None:
    patches.set(DMatrix, "handle", handle_property(_fill, _forget))
    patches.wrap(DMatrix, "__init__", functools.partial(_construct, DMatrix))
    patches.wrap(QuantileDMatrix, "__init__", functools.partial(_construct, QuantileDMatrix))
    patches.wrap(DMatrix, "__del__", _free)
    patches.wrap(DMatrix, "slice", _slice)
    for names, around in ((_GETTERS, _get), (_SETTERS, _set), ("get_categories", _get_categories)):
        for name in vars(DMatrix).keys() & names.split():
            patches.wrap(DMatrix, name, around)
    for name in ("feature_names", "feature_types"):
        own = vars(DMatrix)[name]
        parts = functools.partial(_get, own.fget), functools.partial(_set, own.fset)
        patches.set(DMatrix, name, property(*parts, doc=own.__doc__))


def hand_back() -> None:
    for owner, matrix in list(MATRICES.items()):
        if isinstance(matrix, TakenMatrix):
            try:
                matrix.fill(owner)
            except (RuntimeError, ValueError) as error:
                owner.__del__()  # or it would pass for a matrix of missing values
                warnings.warn(
                    f"A {type(owner).__name__} can no longer be used. {error}", stacklevel=2
                )
    MATRICES.clear()


def _construct(kind: type, original: Callable, owner: Any, *args: Any, **given: Any) -> None:
    options = dict(zip(("data", "label"), args, strict=False), **given)
    is_usual = len(options) == len(args) + len(given) and "data" in options
    data, on_peer = options.pop("data", None), functools.partial(original, owner, *args, **given)
    try:
        if owner not in MATRICES and is_usual and _took(kind, original, owner, data, options):
            return
    except Exception as error:
        on_peer_after(error, on_peer)
    else:
        on_peer()
    is_cached = isinstance(data, str | os.PathLike) and "#" in os.fspath(data)
    if is_cached or isinstance(data, xgboost.DataIter):
        MATRICES[owner] = Matrix(owner, is_streamed=True)


def _took(kind: type, original: Callable, owner: Any, data: Any, options: dict[str, Any]) -> bool:
    """XGBoost checks the columns on the first row, and the fields on rows without values."""
    if options.get("data_split_mode") or xgboost.collective.is_distributed():
        return False
    table = as_table(np.array(data) if isinstance(data, list | tuple) else data)
    if table is None or not _is_worth_taking(kind, table, options):
        return False
    fields = {name: options.pop(name) for name in options.keys() & {*FIELDS, *OF_QUERIES}}
    first, nothing = table[:1], scipy.sparse.csr_matrix(table.shape, dtype=np.float32)
    try:
        head = _real(first, {name: options[name] for name in options.keys() - OF_BINS})
        described = {"feature_names": head.feature_names, "feature_types": head.feature_types}
        hollow = _real(nothing, fields | described | {"nthread": 1})
    except (ValueError, TypeError):
        return False  # XGBoost now meets the same in the whole, and may word it otherwise
    is_shared = kind is QuantileDMatrix and isinstance(table, np.ndarray)
    rows = read_rows(table, float(head.missing), copy=not is_shared)
    if kind is QuantileDMatrix:
        rows.check_codes([j for j, each in enumerate(head.feature_types or ()) if each == "c"])
    if rows.has_infinity():
        return False
    kept = None
    if is_shared and np.may_share_memory(rows.table, table) and not _is_in_a_fit():
        rows = Rows((kept := KeptArray(rows.table)).values)
    original(owner, hollow.handle, **options)  # which takes a handle as it is
    del hollow.handle
    if options.get("ref") is not None and hasattr(kind, "ref"):
        owner.ref = weakref.ref(options["ref"])
    MATRICES[owner] = TakenMatrix(owner, rows, head, options, kept)
    return True


def _real(data: Any, options: dict[str, Any]) -> Any:
    _OWN_INIT(matrix := object.__new__(DMatrix), data, **options)
    return matrix


def _is_worth_taking(kind: type, table: Any, options: dict[str, Any]) -> bool:
    """A real matrix can give its rows back, unless it has binned them or they had labels."""
    if not math.prod(table.shape):
        return False
    if kind is DMatrix:
        size = table.nnz if scipy.sparse.issparse(table) else math.prod(table.shape)
        return size >= _FEWEST_VALUES_TO_TAKE or has_dictionaries(table)
    ref, max_bin = options.get("ref"), options.get("max_bin")
    if not isinstance(max_bin := 256 if max_bin is None else max_bin, int) or max_bin < 2:
        return False
    if ref is None:
        return True
    is_alike = isinstance(ref, DMatrix) and ref.num_col() == table.shape[1]
    return is_alike and (getattr(ref, "max_bin", max_bin) or 256) == max_bin


def _is_in_a_fit() -> bool:
    """An estimator's matrices do not outlive its call, during which the arrays stay as they are."""
    return calling_function("xgboost", "").endswith(".fit")


def _slice(original: Callable, owner: Any, rindex: Any, allow_groups: bool = False) -> Any:
    matrix = MATRICES.get(owner)
    if not isinstance(matrix, TakenMatrix) or matrix.max_bin or not np.size(rindex):
        return original(owner, rindex, allow_groups)
    rows = matrix.rows.take(np.asarray(rindex, np.int32))
    part = original(matrix.bare, rindex, allow_groups)
    MATRICES[part] = taken = TakenMatrix(part, rows, matrix.head, matrix.options, None)
    taken.is_hollow = matrix.is_hollow
    return part


def _get(original: Callable, owner: Any, *args: Any, **kwargs: Any) -> Any:
    matrix = MATRICES.get(owner)
    return original(owner if matrix is None else matrix.bare, *args, **kwargs)


def _set(original: Callable, owner: Any, *args: Any, **kwargs: Any) -> None:
    if (matrix := MATRICES.get(owner)) is not None:
        matrix.version += 1
    _get(original, owner, *args, **kwargs)


def _get_categories(original: Callable, owner: Any, *args: Any, **kwargs: Any) -> Any:
    if isinstance(matrix := MATRICES.get(owner), TakenMatrix) and matrix.is_hollow:
        matrix.head.feature_names, owner = matrix.bare.feature_names, matrix.head
    return original(owner, *args, **kwargs)


def _fill(owner: Any) -> None:
    if isinstance(matrix := MATRICES.get(owner), TakenMatrix):
        matrix.fill(owner)


def _forget(owner: Any) -> None:
    MATRICES.pop(owner, None)


def _free(original: Callable, owner: Any, forget: Callable = MATRICES.pop) -> None:
    """As Python exits, this may run after the module's names are gone."""
    forget(owner, None)
    original(owner)
