"""From the user's `cv` and `groups` to rows of training and validation."""

import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, check_cv

from fastmargin._data.batches.passes import Batches
from fastmargin._data.reader import EncodedData, RawData
from fastmargin._data.schema import count_rows
from fastmargin._data.sources.fields import as_array
from fastmargin._data.targets import as_groups
from fastmargin._parameters import Integer, ParameterError

Split = tuple[np.ndarray, np.ndarray]


def make_splits(cv: Any, raw: RawData, data: EncodedData, seed: int) -> list[Split]:
    """Positions among the encoded rows. A splitter sees the rows as the user gave them."""
    if cv is None or Integer(2).allows(cv):
        return _own_splits(5 if cv is None else int(cv), data, seed)
    n_given = count_rows(raw.X)
    groups = None if raw.groups is None else as_groups(raw.groups, n_given)
    is_splitter = hasattr(cv, "split")
    if isinstance(cv, str | numbers.Number) or not (is_splitter or isinstance(cv, Iterable)):
        raise ParameterError(
            f"cv must be 2 or more folds, a splitter or a list of (train, test); got {cv!r}."
        )
    if groups is not None and not is_splitter:
        raise ValueError("groups has no effect when cv lists the folds itself.")
    position = np.arange(n_given)
    if data.kept is not None:
        position = np.full(n_given, -1)
        position[data.kept] = np.arange(len(data.kept))
    X = np.empty((n_given, 0)) if isinstance(raw.X, Batches) else raw.X
    splits = [
        (_positions(train, position, "training"), _positions(test, position, "validation"))
        for train, test in check_cv(cv).split(X, as_array(raw.y), groups)
    ]
    if not splits:
        raise ValueError("cv gave no folds. A generator is spent after one fit: pass a list.")
    return splits


def are_ordered(splits: list[Split], n_rows: int) -> bool:
    """Whether every fold is tested on rows that no earlier fold has touched, as in time."""
    is_seen = np.zeros(n_rows, bool)
    for train, test in splits:
        if is_seen[test].any():
            return False
        is_seen[train] = is_seen[test] = True
    return len(splits) > 1


def _positions(rows: Any, position: np.ndarray, role: str) -> np.ndarray:
    try:
        found = position[np.asarray(rows)] if len(rows) else position[:0]
    except IndexError as error:
        raise ValueError(f"cv gave {role} rows that are not rows of X: {error}") from None
    if not (found >= 0).any():
        raise ValueError(f"cv gave a fold with no {role} rows of positive weight.")
    return np.sort(found[found >= 0])


def _own_splits(n_folds: int, data: EncodedData, seed: int) -> list[Split]:
    y, codes = data.targets.y.T, data.targets.groups
    if codes is not None:
        if (n_groups := len(np.unique(codes))) < n_folds:
            raise ValueError(f"cv={n_folds} needs as many groups, but groups has {n_groups}.")
        shuffler = np.random.RandomState(np.random.MT19937(seed))
        return list(GroupKFold(n_folds, shuffle=True, random_state=shuffler).split(y, y, codes))
    # RandomState's stream is frozen, so the folds are the same under every NumPy.
    order = np.random.RandomState(np.random.MT19937(seed)).permutation(len(y))
    if data.classes is not None:
        order = order[np.bincount(y)[y[order]] > 1]  # a class's only row must always train
        order = order[np.argsort(y[order], kind="stable")]
    if len(order) < n_folds:
        raise ValueError(
            f"cv={n_folds} needs as many rows to hold out, but n_samples={len(order)} can be."
        )
    fold = np.full(len(y), -1)
    fold[order] = np.arange(len(order)) % n_folds
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(n_folds)]
