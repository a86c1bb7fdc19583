"""Monotonic and interaction constraints, from the user's names and positions to columns."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from fastmargin._data.schema import Schema

_MOST_PAIRWISE_COLUMNS = 500


def monotone_trends(monotonic_cst: Any, schema: Schema) -> np.ndarray | None:
    """-1, 0 or 1 for each column, from a sequence of them or a mapping by name or position."""
    if monotonic_cst is None:
        return None
    if hasattr(monotonic_cst, "keys"):
        columns = [schema.positions([key], "monotonic_cst")[0] for key in dict(monotonic_cst)]
        values = list(dict(monotonic_cst).values())
    else:
        columns, values = list(range(schema.n_columns)), list(monotonic_cst)
        if len(values) != len(columns):
            raise ValueError(f"monotonic_cst has {len(values)} values for {len(columns)} features.")
    if any(np.ndim(value) or value not in (-1, 0, 1) for value in values):
        raise ValueError(f"monotonic_cst may hold only -1, 0 and 1; got {monotonic_cst!r}.")
    trends = np.zeros(schema.n_columns, np.int8)
    trends[columns] = values
    if len(unordered := np.flatnonzero(schema.is_categorical & (trends != 0))):
        name = unordered[0] if schema.names is None else repr(schema.names[unordered[0]])
        raise ValueError(f"monotonic_cst cannot apply to the categorical column {name}.")
    return trends if trends.any() else None


def interaction_groups(interaction_cst: Any, schema: Schema) -> np.ndarray | None:
    """Which columns each group holds. The columns that no group names form one more."""
    n_columns = schema.n_columns
    if interaction_cst is None:
        return None
    if isinstance(interaction_cst, str):
        size = min(n_columns, 1 + (interaction_cst == "pairwise"))
        if n_columns**size > _MOST_PAIRWISE_COLUMNS**2 or n_columns > 10_000:
            raise ValueError(
                f"interaction_cst={interaction_cst!r} has too many groups for {n_columns} columns."
            )
        members = [list(group) for group in itertools.combinations(range(n_columns), size)]
    else:
        members = [_members(group, schema) for group in interaction_cst]
    groups = np.zeros((len(members) + 1, n_columns), bool)
    for group, columns in zip(groups, members, strict=False):
        group[columns] = True
    groups[-1] = ~groups.any(axis=0)
    return groups


def _members(group: Any, schema: Schema) -> list[int]:
    if isinstance(group, str | bytes | Mapping) or not isinstance(group, Iterable):
        raise ValueError(f"Each group of interaction_cst is a list of columns; got {group!r}.")
    return schema.positions(list(group), "interaction_cst").tolist()
