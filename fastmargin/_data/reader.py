"""From the arguments of `fit` to a table and its targets."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastmargin._data.binning import take_rows
from fastmargin._data.reading.categories import factorize
from fastmargin._data.reading.sparse import with_zeros_stored
from fastmargin._data.schema import Schema, count_rows, extend_schema, learn_schema
from fastmargin._data.sharding import renumber, total_count
from fastmargin._data.sums import exact_sum
from fastmargin._data.table import Table
from fastmargin._data.targets import (
    Targets,
    as_groups,
    as_offset,
    as_values,
    as_weights,
    encode_labels,
    recode_labels,
)
from fastmargin._kernels.runtime.cluster import LOCAL, Cluster
from fastmargin._kernels.runtime.team import Team


@dataclass(frozen=True)
class RawData:
    """One data set as the user gave it."""

    X: Any
    y: Any
    sample_weight: Any = None
    offset: Any = None
    groups: Any = None
    suffix: str = ""  # of the arguments' names, for messages
    row_ids: np.ndarray | None = None  # uint32 global row numbers, across machines


@dataclass(frozen=True)
class EncodedData:
    """Checked rows, ready to be binned. They may still share memory with the user's."""

    schema: Schema
    table: Table
    targets: Targets
    classes: np.ndarray | None = None
    row_ids: np.ndarray | None = None
    kept: np.ndarray | None = None  # positions among the raw rows; None is all of them
    cluster: Cluster = LOCAL
    absent_is_missing: bool = False
    # A model to continue scores the values, since its thresholds need not be edges of new bins.
    earlier_scores: np.ndarray | None = None


@dataclass(frozen=True)
class Reader:
    """How an estimator reads data. Without a schema or classes, it learns them.

    Rows of weight zero are dropped, as if they had never been given.
    """

    classifies: bool
    n_regression_outputs: int = 1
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
        if classes is not None and self.class_weight is not None:
            factors = class_factors(self.class_weight, classes, y, weight, cluster)[y]
            weight = factors if weight is None else weight * factors
        groups = None if raw.groups is None else factorize(as_groups(raw.groups, n_rows)).codes
        targets, row_ids = Targets(y, weight, None, groups), raw.row_ids
        kept = self._weighty_rows(weight, raw.suffix)
        if kept is not None:
            targets, row_ids = targets.take(kept), renumber(row_ids, kept, cluster)
        if classes is not None and self.classes is None:
            targets, classes = self._observed_classes(targets, classes, kept is not None)
        n_outputs = self.n_regression_outputs if classes is None else score_count(classes)
        offset = as_offset(raw.offset, n_rows, n_outputs, f"offset{raw.suffix}")
        if offset is not None:
            targets = replace(targets, offset=offset if kept is None else offset.take(kept, axis=1))
        if self.schema is None:
            schema, table = learn_schema(raw.X, self.categorical_features, kept, cluster, row_ids)
        elif self.extends_schema:
            rows = kept, cluster, row_ids
            schema, table = extend_schema(self.schema, raw.X, self.categorical_features, *rows)
        else:
            schema, table = self.schema, self.schema.encode(raw.X)
            table = table if kept is None else take_rows(table, kept)
        if self.absent_is_missing:
            table = with_zeros_stored(table, raw.X)
        place = row_ids, kept, cluster, self.absent_is_missing
        return EncodedData(schema, table, targets, classes, *place)

    def after(self, training: EncodedData) -> "Reader":
        """The reader of validation data. Class weights apply to it too."""
        return replace(self, schema=training.schema, classes=training.classes, extends_schema=False)

    def _read_y(self, raw: RawData, n_rows: int) -> tuple[np.ndarray, np.ndarray | None]:
        name = f"y{raw.suffix}"
        if not self.classifies:
            return as_values(raw.y, n_rows, name), None
        if self.classes is not None:
            return recode_labels(raw.y, self.classes, n_rows, name), self.classes
        classes, codes = encode_labels(raw.y, n_rows, self.cluster)
        return codes, classes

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
