"""What we keep beside a DMatrix: its rows, and the drop-in's matrix of them."""

import threading
import weakref
from typing import Any

import numpy as np
import xgboost

from fastmargin.accel._kept_rows import KeptArray
from fastmargin.accel._xgboost.categories import KEEPS_LABELS, Labels
from fastmargin.accel._xgboost.handles import BareMatrix
from fastmargin.accel._xgboost.rows import Rows, from_entries
from fastmargin.compat._shared.options import refuse
from fastmargin.compat.xgboost._matrix.fields import FIELDS, OF_ROWS, by_row
from fastmargin.compat.xgboost._matrix.matrix import BorrowedMatrix

MATRICES: weakref.WeakKeyDictionary[Any, "Matrix"] = weakref.WeakKeyDictionary()
OF_BINS = ("ref", "max_bin", "max_quantile_batches")
_OF_ITERATORS = "a matrix from an iterator, or in external memory"


class Matrix:
    """That of a DMatrix which XGBoost has built. Its rows are read back when they are needed."""

    is_hollow = False
    has_foreign_codes = False  # whether XGBoost codes its categories as another matrix's
    max_bin: int | None = None  # of a QuantileDMatrix

    def __init__(self, owner: Any, is_streamed: bool = False) -> None:
        self.bare = BareMatrix(owner)
        self.version = 0  # it counts the changes to fields, names and types
        self._obstacle = _OF_ITERATORS if is_streamed else ""
        if not is_streamed and hasattr(owner, "max_bin"):
            self._obstacle = "a QuantileDMatrix that XGBoost has binned"
        self._rows: Rows | None = None
        self._twin: BorrowedMatrix | None = None
        self._twin_labels: dict[int, Labels] = {}
        self._twin_version = -1

    @property
    def rows(self) -> Rows:
        if self._rows is None:
            if self._obstacle:
                refuse(self._obstacle)
            if KEEPS_LABELS and not self.bare.get_categories().empty():
                refuse("labelled categories in a DMatrix that XGBoost has built")
            self._rows = from_entries(self.bare.get_data())
        return self._rows

    def table_for(self, labels: dict[int, Labels]) -> Any:
        """In the codes of a model that has these labels."""
        return self.rows.in_codes_of(labels)

    def twin(self, labels: dict[int, Labels]) -> BorrowedMatrix:
        """It has no names, which XGBoost checks itself, and it keeps its bins between fits."""
        if self._twin is None or not (labels is self._twin_labels or labels == self._twin_labels):
            self._twin, self._twin_version = BorrowedMatrix(self.table_for(labels)), -1
        twin, self._twin_labels = self._twin, labels
        if self._twin_version != self.version:
            types = self.bare.feature_types or ["q"] * twin.num_col()
            if categorical := [j for j, each in enumerate(types) if each == "c"]:
                self.rows.check_codes(categorical)
            twin.feature_types = ["c" if each == "c" else "q" for each in types]
            fields = self.fields()
            for name in FIELDS:
                twin.set_float_info(name, fields.get(name, () if name not in OF_ROWS else None))
            twin.set_group(fields.get("group", ()))
            self._twin_version = self.version
        return twin

    def fields(self) -> dict[str, np.ndarray]:
        """Those that are set, as the arguments of a DMatrix."""
        fields = {name: self.field(name) for name in FIELDS} | {"group": self.bare.get_group()}
        return {name: values for name, values in fields.items() if values.size}

    def field(self, name: str) -> np.ndarray:
        values = self.bare.get_float_info(name).ravel()
        return by_row(values, self.bare.num_row()) if name in ("label", "base_margin") else values


class TakenMatrix(Matrix):
    """That of a DMatrix whose rows we took first. Its handle is hollow until it is asked for."""

    def __init__(
        self, owner: Any, rows: Rows, head: Any, options: dict[str, Any], kept: KeptArray | None
    ) -> None:
        """`head` is a real matrix of the first row, and `options` are those that made it."""
        super().__init__(owner)
        self._rows, self.head, self.options, self._kept = rows, head, options, kept
        self.is_hollow, self._lock = True, threading.RLock()
        self._plain: tuple[int, Any] = -1, None
        self.has_foreign_codes = hasattr(options.get("feature_types"), "get_handle")
        if isinstance(owner, xgboost.QuantileDMatrix):
            self.max_bin = options.get("max_bin") or 256

    def table_for(self, labels: dict[int, Labels]) -> Any:
        self._check_unchanged()
        if not labels and self.has_foreign_codes:
            refuse("another matrix's categories as feature_types, unless the model has categories")
        return super().table_for(labels)

    def fill(self, owner: Any) -> None:
        with self._lock:
            if self.is_hollow:
                real = self._built(is_binned=self.max_bin is not None)
                own, other = vars(owner), vars(real)
                own["handle"], other["handle"] = other["handle"], own["handle"]
                self.bare, self.is_hollow = BareMatrix(owner), False
                weakref.finalize(owner, id, real)  # a new booster may yet read the hollow one

    def unbinned(self) -> Any:
        """XGBoost would predict from a row's bins, which our splits do not go by."""
        if self._plain[0] != self.version:
            self._plain = self.version, self._built(is_binned=False)
        return self._plain[1]

    def _built(self, is_binned: bool) -> Any:
        self._check_unchanged()
        kind = xgboost.QuantileDMatrix if is_binned else xgboost.DMatrix
        real, bare = object.__new__(kind), self.bare
        MATRICES[real] = self  # which tells its `__init__` not to take the rows again
        names = ("nthread", "feature_types", *(OF_BINS if is_binned else ()))
        options = {name: self.options[name] for name in names if name in self.options}
        if not self.has_foreign_codes:
            options["feature_types"] = bare.feature_types
        kind.__init__(
            real, self.rows.for_xgboost(), enable_categorical=True, **options, **self.fields()
        )
        real.feature_names, real.feature_types = bare.feature_names, bare.feature_types
        return real

    def _check_unchanged(self) -> None:
        if self._kept is not None:
            self._kept.check_unchanged("QuantileDMatrix")


def matrix_of(owner: Any) -> Matrix:
    return MATRICES.get(owner) or MATRICES.setdefault(owner, Matrix(owner))


def unbinned(data: Any) -> Any:
    """What XGBoost is to predict from, in place of this matrix."""
    matrix = MATRICES.get(data) if isinstance(data, xgboost.DMatrix) else None
    return matrix.unbinned() if isinstance(matrix, TakenMatrix) and matrix.max_bin else data
