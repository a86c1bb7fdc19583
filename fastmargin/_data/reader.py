"""From the arguments of `fit` to a table and its targets."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastmargin._data.batches.encoding import Request, encode_batches
from fastmargin._data.batches.passes import Batches
from fastmargin._data.batches.table import BatchedTable
from fastmargin._data.binning import take_rows
from fastmargin._data.reading.sparse import with_zeros_stored
from fastmargin._data.schema import Schema, count_rows, extend_schema, learn_schema
from fastmargin._data.sharding import renumber, total_count
from fastmargin._data.sums import exact_sum
from fastmargin._data.table import Table
from fastmargin._data.targets import (
    Targets,
    as_codes,
    as_matrix,
    as_offset,
    as_values,
    as_weights,
    encode_labels,
    is_matrix,
    narrowed,
    recode_labels,
)
from fastmargin._kernels.runtime.cluster import LOCAL, Cluster
from fastmargin._kernels.runtime.team import Team


@dataclass(frozen=True)
class RawData:
    """One data set as the user gave it. X may be Batches."""

    X: Any
    y: Any
    sample_weight: Any = None
    offset: Any = None
    groups: Any = None
    suffix: str = ""  # of the arguments' names, for messages
    row_ids: np.ndarray | None = None  # uint32 global row numbers, across machines
    positions: Any = None


@dataclass(frozen=True)
class EncodedData:
    """Checked rows, ready to be binned. They may still share memory with the user's."""

    schema: Schema
    table: Table | BatchedTable
    targets: Targets
    classes: np.ndarray | None = None
    row_ids: np.ndarray | None = None
    kept: np.ndarray | None = None  # positions among the raw rows; None is all of them
    cluster: Cluster = LOCAL
    absent_is_missing: bool = False
    # A model to continue scores the values, since its thresholds need not be edges of new bins.
    earlier_scores: np.ndarray | None = None
    earlier_table: Table | None = None  # as that model reads the rows, if DART may drop its trees


@dataclass(frozen=True)
class Reader:
    """How an estimator reads data. Without a schema or classes, it learns them.

    Rows of weight zero are dropped, as if they had never been given.
    """

    classifies: bool
    n_regression_outputs: int = 1  # for each target
    n_targets: int | None = 1  # columns of y; None takes as many as there are
    # Reads a y whose columns describe one outcome, given y, the number of rows and its name.
    read_outcomes: Callable[[Any, int, str], np.ndarray] | None = None
    categorical_features: Any = "auto"
    class_weight: Any = None
    schema: Schema | None = None
    extends_schema: bool = False  # by the levels that only these rows hold
    absent_is_missing: bool = False
    classes: np.ndarray | None = None
    cluster: Cluster = LOCAL

    def read(self, raw: RawData) -> EncodedData:
        n_rows, cluster = count_rows(raw.X), self.cluster
        if not total_count(n_rows, cluster):
            raise ValueError(f"X{raw.suffix} has no rows: found 0 samples, and 1 is required.")
        weight = as_weights(raw.sample_weight, n_rows, f"sample_weight{raw.suffix}")
        y, classes = self._read_y(raw, n_rows)
        if self.class_weight is not None:
            if classes is None:
                raise ValueError("class_weight has no meaning for several labels: weigh the rows.")
            factors = class_factors(self.class_weight, classes, y, weight, cluster)[y]
            weight = factors if weight is None else weight * factors
        groups = as_codes(raw.groups, n_rows, f"groups{raw.suffix}", cluster)
        positions = as_codes(raw.positions, n_rows, f"positions{raw.suffix}", cluster)
        targets, row_ids = Targets(y, weight, None, groups, positions), raw.row_ids
        kept = self._weighty_rows(weight, raw.suffix)
        if kept is not None:
            targets, row_ids = targets.take(kept), renumber(row_ids, kept, cluster)
        if classes is not None and self.classes is None:
            targets, classes = self._observed_classes(targets, classes, kept is not None)
        n_outputs = self.n_regression_outputs * self._count(targets)
        n_outputs = n_outputs if classes is None else score_count(classes)
        offset = as_offset(raw.offset, n_rows, n_outputs, f"offset{raw.suffix}")
        if offset is not None:
            targets = replace(targets, offset=offset if kept is None else offset.take(kept, axis=1))
        schema, table = self._encode(raw.X, kept, row_ids)
        place = row_ids, kept, cluster, self.absent_is_missing
        return EncodedData(schema, table, targets, classes, *place)

    def after(self, training: EncodedData) -> "Reader":
        """The reader of validation data. Class weights apply to it too."""
        known = replace(self, schema=training.schema, classes=training.classes)
        return replace(known, n_targets=self._count(training.targets), extends_schema=False)

    def _encode(
        self, X: Any, kept: np.ndarray | None, row_ids: np.ndarray | None
    ) -> tuple[Schema, Table | BatchedTable]:
        declared, rows = self.categorical_features, (kept, self.cluster, row_ids)
        if isinstance(X, Batches):
            columns = declared, self.schema, self.extends_schema, self.absent_is_missing
            encoding = encode_batches(X, Request(*columns, kept, row_ids, self.cluster))
            return encoding.schema, encoding.table
        if self.schema is None:
            schema, table = learn_schema(X, declared, *rows)
        elif self.extends_schema:
            schema, table = extend_schema(self.schema, X, declared, *rows)
        else:
            schema, table = self.schema, self.schema.encode(X)
            table = table if kept is None else take_rows(table, kept)
        return schema, with_zeros_stored(table, X) if self.absent_is_missing else table

    def _count(self, targets: Targets) -> int:
        return 1 if self.read_outcomes is not None else targets.n_targets

    def _read_y(self, raw: RawData, n_rows: int) -> tuple[np.ndarray, np.ndarray | None]:
        name = f"y{raw.suffix}"
        if self.read_outcomes is not None:
            return self.read_outcomes(raw.y, n_rows, name), None
        if self.n_targets != 1 and (self.n_targets or self._has_several(raw.y)):
            return self._read_several(raw.y, n_rows, name), None
        if not self.classifies:
            return as_values(raw.y, n_rows, name), None
        if self.classes is not None:
            classes, codes = self.classes, recode_labels(raw.y, self.classes, n_rows, name)
        else:
            classes, codes = encode_labels(raw.y, n_rows, self.cluster)
        return narrowed(codes, raw.y, len(classes)), classes

    def _has_several(self, y: Any) -> bool:
        is_tuple_label = (
            self.classifies and isinstance(y, list | tuple) and tuple in map(type, y[:1])
        )
        return is_matrix(y) and not is_tuple_label

    def _read_several(self, y: Any, n_rows: int, name: str) -> np.ndarray:
        values = as_matrix(y, n_rows, name) if is_matrix(y) else np.empty((1, 0))
        if self.n_targets not in (None, len(values)):
            raise ValueError(
                f"{name} has {len(values)} columns, but {self.n_targets} are expected."
            )
        if self.classifies and len(wrong := np.argwhere((values != 0) & (values != 1))):
            column, row = wrong[0]
            raise ValueError(
                f"Several labels need 0 or 1 in each column of {name}, but column {column} holds "
                f"{values[column, row]:g}. For several many-class targets, fit a model for each."
            )
        return values

    def _weighty_rows(self, weight: np.ndarray | None, suffix: str) -> np.ndarray | None:
        if weight is None:
            return None
        n_kept, n_rows = self.cluster.sum(np.array([np.count_nonzero(weight), len(weight)]))
        if not n_kept:
            raise ValueError(f"Every sample_weight{suffix} is zero, after any class_weight.")
        return None if n_kept == n_rows else np.flatnonzero(weight)

    def _observed_classes(
        self, targets: Targets, classes: np.ndarray, lost_rows: bool
    ) -> tuple[Targets, np.ndarray]:
        if lost_rows:
            observed = self.cluster.sum(np.bincount(targets.y, minlength=len(classes))) > 0
            codes = np.cumsum(observed, dtype=np.int32) - 1
            targets, classes = replace(targets, y=codes[targets.y]), classes[observed]
        if len(classes) < 2:
            raise ValueError(
                f"A classifier needs two classes or more, but y holds one class, {classes[0]!r}, "
                "among the rows of positive weight."
            )
        return targets, classes


def score_count(classes: np.ndarray) -> int:
    return 1 if len(classes) == 2 else len(classes)


def class_factors(
    class_weight: Any,
    classes: np.ndarray,
    codes: np.ndarray,
    weight: np.ndarray | None,
    cluster: Cluster,
) -> np.ndarray:
    """Each class's weight, from "balanced" or from a mapping whose absent classes weigh 1."""
    if isinstance(class_weight, Mapping):
        labels = classes.tolist()
        unknown = [label for label in class_weight if label not in labels]
        if unknown and len(class_weight) - len(unknown) < len(labels):
            raise ValueError(f"class_weight names {unknown}, but the classes are {labels}.")
        given = [class_weight.get(label, 1.0) for label in labels]
        return np.asarray(as_weights(given, len(labels), "class_weight"))
    members = (np.equal(codes, code).astype(np.float64) for code in range(len(classes)))
    totals = np.array([exact_sum(member, weight, Team(1), cluster) for member in members])
    share = math.fsum(totals) / max(1, int(np.count_nonzero(totals)))
    return np.divide(share, totals, out=np.zeros(len(totals)), where=totals > 0)
