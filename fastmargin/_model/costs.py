"""Cost matrices, and the decisions of least expected cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np


@dataclass(frozen=True, eq=False)
class Costs:
    """`matrix[..., t, k]` is the cost of `actions[k]` when the truth is class t.

    The actions start with the classes, in their order. Only costs per row have a third axis.
    """

    matrix: np.ndarray
    actions: np.ndarray


def check_costs(cost_matrix: Any, classes: Any, n_rows: int | None = None) -> Costs:
    """Read an array in the order of `classes`, or a frame labelled by class.

    With `n_rows`, an array may also hold one matrix for each row.
    """
    classes = np.asarray(classes)
    if isinstance(cost_matrix, Costs):
        return cost_matrix
    if is_labelled(cost_matrix):
        matrix, extras = _align(*read_frame(cost_matrix), classes.tolist())
    else:
        matrix = _as_numbers(cost_matrix)
        _check_shape(matrix.shape, len(classes), n_rows)
        extras = _name_extras(matrix.shape[-1] - len(classes), classes.tolist())
    return Costs(matrix, _join(classes, extras))


def decide(probabilities: np.ndarray, classes: Any, cost_matrix: Any = None) -> np.ndarray:
    """The action of least expected cost for each row; the first of those that tie."""
    if cost_matrix is None:
        return np.asarray(classes)[probabilities.argmax(axis=1)]
    costs = check_costs(cost_matrix, classes, len(probabilities))
    # A constant per true class changes no decision. Taking off the second lowest cost turns a 0/1
    # matrix into minus the identity, so that no rounding can change the most probable class.
    second = min(1, len(costs.actions) - 1)
    relative = costs.matrix - np.partition(costs.matrix, second)[..., second, None]
    expected = np.einsum("...t,...tk->...k", probabilities, relative)
    return costs.actions[expected.argmin(axis=1)]


def incurred_costs(y_true: Any, y_pred: Any, classes: Any, cost_matrix: Any) -> np.ndarray:
    """What each decision cost."""
    costs = check_costs(cost_matrix, classes, len(y_true))
    truths = _positions(y_true, np.asarray(classes).tolist(), "y_true", "classes")
    actions = _positions(y_pred, costs.actions.tolist(), "y_pred", "actions")
    rows = (np.arange(len(truths)),) if costs.matrix.ndim == 3 else ()
    return costs.matrix[(*rows, truths, actions)]


def is_labelled(cost_matrix: Any) -> bool:
    return nw.dependencies.is_into_dataframe(cost_matrix)


def read_frame(frame: Any) -> tuple[np.ndarray, list[Any], list[Any]]:
    """The costs, truths and actions. A frame with no index has the truths in its first column."""
    if nw.dependencies.is_pandas_like_dataframe(frame):
        return _as_numbers(frame.to_numpy()), frame.index.tolist(), frame.columns.tolist()
    table = nw.from_native(frame, eager_only=True)
    if len(table.columns) <= len(table):
        raise ValueError(
            "A cost_matrix frame with no index needs the true classes in its first column, "
            f"then a column for each action; got the columns {table.columns}."
        )
    truth, *actions = table.columns
    return _as_numbers(table.select(actions).to_numpy()), table[truth].to_list(), actions


def _as_numbers(values: Any) -> np.ndarray:
    try:
        matrix = np.array(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"cost_matrix must be a table of numbers: {error}") from None
    if not np.isfinite(matrix).all():
        raise ValueError("cost_matrix must be finite; forbid an action with a large cost.")
    return matrix


def _check_shape(shape: tuple[int, ...], n_classes: int, n_rows: int | None) -> None:
    leading = [(n_classes,)] if n_rows is None else [(n_classes,), (n_rows, n_classes)]
    if shape[:-1] not in leading or shape[-1] < n_classes:
        per_row = (
            "Costs per row are given to predict."
            if n_rows is None
            else f"Costs per row have the shape ({n_rows}, {n_classes}, actions)."
        )
        raise ValueError(
            f"cost_matrix must have a row for each of the {n_classes} classes and at least as "
            f"many columns; got the shape {shape}. {per_row}"
        )


def _name_extras(count: int, classes: list[Any]) -> list[Any]:
    names = ["abstain"] if count == 1 else [f"abstain_{k + 1}" for k in range(count)]
    if set(names) & set(classes):
        raise ValueError(
            f"The extra actions of cost_matrix would be named {names}, like a class. "
            "Name them in a labelled frame."
        )
    return names


def _align(
    matrix: np.ndarray, truths: list[Any], actions: list[Any], classes: list[Any]
) -> tuple[np.ndarray, list[Any]]:
    """The matrix with the classes in order on both axes, and the labels of its other columns."""
    rows, unknown = _find_classes(truths, classes, "row")
    if unknown:
        raise ValueError(
            f"cost_matrix has rows for the unknown labels {[truths[t] for t in unknown]}; "
            f"the classes are {classes}."
        )
    columns, extras = _find_classes(actions, classes, "column")
    return matrix[np.ix_(rows, columns + extras)], [actions[k] for k in extras]


def _find_classes(labels: list[Any], classes: list[Any], axis: str) -> tuple[list[int], list[int]]:
    """Where each class stands among the labels, and where the other labels stand."""
    place = {label: position for position, label in enumerate(labels)}
    if len(place) < len(labels):
        raise ValueError(f"cost_matrix repeats a {axis} label: {labels}.")
    # The header of a CSV file, like any column name outside pandas, is text.
    found = [place.get(label, place.get(str(label), -1)) for label in classes]
    if missing := [label for label, position in zip(classes, found, strict=True) if position < 0]:
        raise ValueError(
            f"cost_matrix has no {axis} for the classes {missing}; its {axis} labels are {labels}."
        )
    return found, sorted(set(range(len(labels))) - set(found))


def _join(classes: np.ndarray, extras: list[Any]) -> np.ndarray:
    """One array of labels; of objects where NumPy would otherwise turn 1 into "1" or 1.0."""
    if not extras:
        return classes
    if {np.asarray(label).dtype.kind for label in extras} == {classes.dtype.kind} != {"O"}:
        return np.concatenate([classes, extras])
    labels = [*classes.tolist(), *extras]
    return np.fromiter(labels, dtype=object, count=len(labels))


def _positions(values: Any, labels: Sequence[Any], name: str, kind: str) -> np.ndarray:
    place = {label: position for position, label in enumerate(labels)}
    try:
        return np.array([place[value] for value in values], dtype=np.intp)
    except KeyError as error:
        raise ValueError(
            f"{name} holds {error.args[0]!r}, but the {kind} of cost_matrix are {labels}."
        ) from None
