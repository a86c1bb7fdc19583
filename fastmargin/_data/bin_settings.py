"""How columns are cut into bins, and which of their values are missing."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastmargin import _parameters as rules
from fastmargin._data.schema import Schema

_BIN_COUNT = rules.Integer(2, 65_535)
_BY_COLUMN = rules.Instance((list, tuple, np.ndarray, Mapping), "one for each column")
RULES: rules.Rules = {
    "max_bins": [_BIN_COUNT, _BY_COLUMN],
    "min_samples_bin": [rules.Integer(1)],
    "missing": [rules.Choice("nan", "zero", "none")],
}


@dataclass(frozen=True)
class BinSettings:
    """Equal settings give equal bins, so they can key a cache."""

    max_bins: int = 255  # of a numeric column, besides the missing bin
    min_samples_bin: int = 1
    missing: str = "nan"  # in numeric columns; "zero" adds zeros, and "none" reads NaN as zero
    # Pairs of a column's name or position and its own limit, which binds categories too.
    bins_by_column: tuple[tuple[Any, int], ...] = ()
    lists_every_column: bool = False  # the limits came as a sequence
    keeps_values: bool = False  # beside their bins, for linear leaves
    greedy_rows: int = 0  # if positive, LightGBM's rule places the edges, with this min_data_in_bin

    @classmethod
    def from_parameters(cls, parameters: Mapping[str, Any]) -> "BinSettings":
        """From parameters by the names in RULES, which it checks."""
        rules.check_values(parameters, RULES)
        given = {name: parameters[name] for name in RULES if name in parameters}
        given["keeps_values"] = bool(parameters.get("linear_leaves"))
        given["greedy_rows"] = parameters.get("greedy_rows", 0)
        if not _BY_COLUMN.allows(given.get("max_bins")):
            return cls(**given)
        limits = given.pop("max_bins")
        is_sequence = not isinstance(limits, Mapping)
        if is_sequence and not (getattr(limits, "ndim", 1) == 1 and len(limits)):
            raise rules.ParameterError(f"max_bins must list a number for each column: {limits!r}.")
        pairs = tuple(enumerate(limits) if is_sequence else limits.items())
        for column, limit in pairs:
            rules.check_value(f"max_bins of column {column!r}", limit, [_BIN_COUNT])
        return cls(**given, bins_by_column=pairs, lists_every_column=is_sequence)

    def for_columns(self, schema: Schema) -> "BinSettings":
        """With positions in place of names, and checked against the columns."""
        if self.missing != "nan" and schema.ranked_columns:
            column = schema.ranked_columns[0]
            name = column if schema.names is None else schema.names[column]
            raise ValueError(
                f"missing={self.missing!r} cannot apply to column {name!r}, whose values are too "
                "fine for float64 and are read as ranks. Convert it to floats."
            )
        pairs = self.bins_by_column
        if not self.lists_every_column:
            found = ((int(schema.positions([key], "max_bins")[0]), limit) for key, limit in pairs)
            return replace(self, bins_by_column=tuple(found))
        if len(pairs) != schema.n_columns:
            raise ValueError(f"max_bins has {len(pairs)} values for {schema.n_columns} features.")
        return self

    def limits(self, n_levels: np.ndarray) -> np.ndarray:
        """Each column's most bins, once columns go by position."""
        limits = np.where(n_levels > 0, _BIN_COUNT.high, self.max_bins).astype(np.int32)
        for column, limit in self.bins_by_column:
            limits[column] = limit
        return limits


def as_settings(settings: BinSettings | int) -> BinSettings:
    """A number stands for `max_bins` alone."""
    if isinstance(settings, BinSettings):
        return settings
    return BinSettings.from_parameters({"max_bins": settings})
