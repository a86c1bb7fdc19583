"""Values that occur only as parameters: frames, random generators, and code, kept by name."""

import datetime as dt
import importlib.util
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NoReturn

import narwhals as nw
import numpy as np

from fastmargin._model.storage.scalars import Tagged

_LIBRARIES = ("pandas", "polars", "pyarrow")
_CELLS = (str, bytes, int, float, Decimal, dt.date, dt.time, dt.timedelta, tuple, type(None))
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


@dataclass(frozen=True)
class SavedByName:
    """Stands for a callable or a splitter that a file could not hold, and asks for it if used."""

    name: str
    parameter: str

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise ValueError(
            f"{self.parameter} was saved by name only, as {self.name}. To fit again, supply it "
            f"with set_params({self.parameter}=...)."
        )

    split = get_n_splits = __call__


def is_code(value: Any) -> bool:
    is_splitter = isinstance(value, Iterator) or hasattr(value, "get_n_splits")
    return callable(value) or is_splitter or hasattr(value, "get_params")


def describe_parameter(value: Any, parameter: str) -> Tagged | None:
    if isinstance(value, np.random.RandomState):
        return "random state", [value.get_state(legacy=False)]
    if isinstance(value, np.random.Generator):
        return "random generator", [value.bit_generator.state]
    if nw.dependencies.is_pandas_dataframe(value):
        columns = [column.tolist() for _, column in value.items()]
        return "pandas frame", [parameter, value.index.tolist(), value.columns.tolist(), columns]
    if nw.dependencies.is_pandas_series(value):
        return "pandas series", [parameter, value.index.tolist(), value.tolist()]
    if nw.dependencies.is_into_dataframe(value):
        frame = nw.from_native(value, eager_only=True)
        return "frame", [parameter, str(frame.implementation), frame.to_dict(as_series=False)]
    if nw.dependencies.is_into_series(value):
        return "list", nw.from_native(value, series_only=True).to_list()
    if nw.dependencies.is_pandas_index(value) or isinstance(value, range):
        return "list", list(value)
    if is_code(value):
        named = value if hasattr(value, "__qualname__") else type(value)
        return "saved by name", [{"name": named.__qualname__, "parameter": parameter}]
    return None


def _read_random(state: dict[str, Any]) -> np.random.BitGenerator:
    # NumPy takes a position in its buffer on trust.
    position, buffered = state["state"].get("pos", 0), state.get("buffer_pos", 0)
    if state["bit_generator"] not in _BIT_GENERATORS or not (
        0 <= position <= 624 and 0 <= buffered <= 4
    ):
        raise ValueError("a random generator has an impossible state")
    bits = getattr(np.random, state["bit_generator"])(0)
    bits.state = state
    return bits


def _read_random_state(state: dict[str, Any]) -> np.random.RandomState:
    generator = np.random.RandomState(_read_random(state))
    generator.set_state(state)
    return generator


def _made_with(library: str, parameter: str, make: Callable[[Any], Any]) -> Any:
    """A model predicts without the library that held one of its parameters."""
    if library not in _LIBRARIES or importlib.util.find_spec(library) is None:
        return SavedByName(f"a {library} object", parameter)
    return make(importlib.import_module(library))


def _read_pandas_frame(parameter: str, index: list, names: list, columns: list[list]) -> Any:
    if any(type(column) is not list or len(column) != len(index) for column in columns):
        raise ValueError("a frame's columns differ in length")
    content = dict(enumerate(columns))
    return _made_with(
        "pandas", parameter, lambda pd: pd.DataFrame(content, index).set_axis(names, axis=1)
    )


def _read_pandas_series(parameter: str, index: list, values: list) -> Any:
    return _made_with("pandas", parameter, lambda pd: pd.Series(values, index))


def _read_frame(parameter: str, library: str, columns: dict[str, list]) -> Any:
    for column in columns.values():
        if type(column) is not list or not all(isinstance(cell, _CELLS) for cell in column):
            raise ValueError("a frame holds something other than labels and numbers")
    return _made_with(
        library, parameter, lambda module: nw.from_dict(columns, backend=module).to_native()
    )


PARAMETER_READERS: dict[str, Callable[..., Any]] = {
    "random state": _read_random_state,
    "random generator": lambda state: np.random.Generator(_read_random(state)),
    "pandas frame": _read_pandas_frame,
    "pandas series": _read_pandas_series,
    "frame": _read_frame,
}
