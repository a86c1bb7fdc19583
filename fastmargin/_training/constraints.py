"""Constraints and factors on features, from the user's names and positions to columns."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from fastmargin._data.schema import Schema
from fastmargin._parameters import NON_NEGATIVE, check_value

_MOST_PAIRWISE_COLUMNS = 500


def monotone_trends(monotonic_cst: Any, schema: Schema) -> np.ndarray | None:
    """-1, 0 or 1 for each column, from a sequence of them or a mapping by name or position."""
    if monotonic_cst is None:
        return None
    columns, values = _by_column(monotonic_cst, schema, "monotonic_cst")
    if any(np.ndim(value) or value not in (-1, 0, 1) for value in values):
        raise ValueError(f"monotonic_cst may hold only -1, 0 and 1; got {monotonic_cst!r}.")
    trends = np.zeros(schema.n_columns, np.int8)
    trends[columns] = values
    if len(unordered := np.flatnonzero(schema.is_categorical & (trends != 0))):
        name = _name_of(unordered[0], schema)
        raise ValueError(f"monotonic_cst cannot apply to the categorical column {name}.")
    return trends if trends.any() else None


def column_factors(given: Any, schema: Schema, parameter: str) -> np.ndarray | None:
    """A number of at least 0 for each column. Those that a mapping leaves out get 1."""
    if given is None:
        return None
    factors = np.ones(schema.n_columns)
    for column, value in zip(*_by_column(given, schema, parameter), strict=True):
        check_value(f"{parameter} for column {_name_of(column, schema)}", value, [NON_NEGATIVE])
        factors[column] = value
    if not factors.any():
        raise ValueError(f"{parameter} needs a positive value for at least one column.")
    return None if (factors == 1).all() else factors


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


def _by_column(given: Any, schema: Schema, parameter: str) -> tuple[list[int], list[Any]]:
    """Columns and their values, from a sequence of all or a mapping by name or position."""
    if hasattr(given, "keys"):
        given = dict(given)
        return [schema.positions([key], parameter)[0] for key in given], list(given.values())
    if len(values := list(given)) != schema.n_columns:
        raise ValueError(f"{parameter} has {len(values)} values for {schema.n_columns} features.")
    return list(range(schema.n_columns)), values


def _name_of(column: int, schema: Schema) -> str:
    return str(column) if schema.names is None else repr(schema.names[column])


def _members(group: Any, schema: Schema) -> list[int]:
    if isinstance(group, str | bytes | Mapping) or not isinstance(group, Iterable):
        raise ValueError(f"Each group of interaction_cst is a list of columns; got {group!r}.")
    return schema.positions(list(group), "interaction_cst").tolist()
