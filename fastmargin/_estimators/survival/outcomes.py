"""Read censored times as (2, rows): the least and the greatest that each can be."""

from typing import Any

import numpy as np

from fastmargin._data.reading.column import Coded, Kind, Masked
from fastmargin._data.reading.quantities import as_numbers, decode, resolve
from fastmargin._data.reading.source import read
from fastmargin._objectives.survival.times import check_bounds

_FORMS = (
    "a boolean event beside a time, as in scikit-survival, or columns named 'event' and 'time', or "
    "'lower' and 'upper', such as {'event': ..., 'time': ...}"
)


def read_outcomes(y: Any, n_rows: int, name: str = "y") -> np.ndarray:
    if y is None:
        raise ValueError(f"This model requires {name} to be passed, but the target {name} is None.")
    try:
        # As objects, the events in a list of pairs stay boolean.
        source = read(np.array(y, object) if isinstance(y, list | tuple) else y)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} needs two columns: {_FORMS}.") from error
    if source.n_columns != 2:
        raise ValueError(f"{name} needs two columns, not {source.n_columns}: {_FORMS}.")
    if source.n_rows != n_rows:
        raise ValueError(f"{name} has {source.n_rows} rows, but X has {n_rows}.")
    if not n_rows:  # a machine's share may be empty, and then nothing tells the columns apart
        return np.empty((2, 0))
    columns = [decode(each) if isinstance(each, Coded) else each for each in source.columns([0, 1])]
    values = np.stack([_numbers(column, name) for column in columns])
    names, is_boolean = list(source.names or ()), list(map(_is_boolean, columns))
    if set(names) == {"lower", "upper"}:
        bounds = values[[names.index("lower"), names.index("upper")]]
    elif set(names) == {"event", "time"} or sum(is_boolean) == 1:
        event = names.index("event") if set(names) == {"event", "time"} else is_boolean.index(True)
        bounds = _right_censored(values[event], values[1 - event], name)
    elif names and names != [0, 1]:
        raise ValueError(f"The columns {names} of {name} do not say what they hold. Give {_FORMS}.")
    elif np.isin(values, (0, 1, 2)).all(axis=1).any():
        raise ValueError(f"A column of {name} could be a bound or a status code. Give {_FORMS}.")
    else:
        bounds = values
    check_bounds(bounds, name)
    return np.maximum(bounds, 0)


def _right_censored(event: np.ndarray, time: np.ndarray, name: str) -> np.ndarray:
    if (is_wrong := ~np.isin(event, (0, 1))).any():
        row = int(is_wrong.argmax())
        raise ValueError(f"An event in {name} is true or false, but row {row} has {event[row]:g}.")
    if (time < 0).any():
        row = int(np.argmax(time < 0))
        raise ValueError(f"{name} has a negative time: {time[row]:g} in row {row}.")
    return np.stack([time, np.where(event == 1, time, np.inf)])


def _numbers(column: Any, name: str) -> np.ndarray:
    kind, resolved = resolve(column)
    if kind not in (Kind.NUMBER, Kind.EMPTY):
        raise ValueError(f"{name} must hold numbers, but it holds {kind.noun}.")
    return np.asarray(as_numbers(resolved), np.float64)


def _is_boolean(column: Any) -> bool:
    values = column.values if isinstance(column, Masked) else column
    if not isinstance(values, np.ndarray):
        return False
    if values.dtype == object:
        return all(isinstance(value, bool | np.bool_) for value in values)
    return values.dtype == bool
