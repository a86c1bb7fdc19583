"""What only fastmargin can say of a model. It goes in an attribute, which XGBoost keeps unread."""

import base64
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np

from fastmargin._model.storage import values as stored
from fastmargin._model.storage.checks import is_array, require

ATTRIBUTE = "fastmargin"


@dataclass
class Notes:
    classes: np.ndarray | None = None  # unless they are 0, 1, 2 and so on
    labels: dict[int, tuple] = field(default_factory=dict)  # those that XGBoost cannot spell
    # Numbers before they were rounded to float32, in the file's order.
    exact_columns: np.ndarray | None = None  # those whose splits' thresholds follow
    thresholds: np.ndarray | None = None
    leaves: np.ndarray | None = None
    base_scores: np.ndarray | None = None

    def as_attributes(self) -> dict[str, str]:
        used = {name: each for name, each in vars(self).items() if each is not None and len(each)}
        if not used:
            return {}
        try:
            description, data = stored.dump(used, lambda _: None)
            if b'"saved by name"' in description:
                raise TypeError("a label is not a string, a number, a date or a tuple of these")
        except TypeError as error:
            raise TypeError(f"Cannot save this model: {error}.") from None
        return {ATTRIBUTE: b" ".join(map(base64.b64encode, (description, b"".join(data)))).decode()}


def read_notes(text: str | None) -> Notes:
    if text is None:
        return Notes()
    try:
        description, data = map(base64.b64decode, text.split(" "))
        notes = Notes(**stored.parse(description, data, _no_estimator))
        require(notes.classes is None or is_array(notes.classes, 1), "")
        require(all(type(j) is int and type(v) is tuple for j, v in notes.labels.items()), "")
        hash(tuple(notes.labels.values()))
        require(notes.exact_columns is None or is_array(notes.exact_columns, 1, np.int64), "")
        for exact in (notes.thresholds, notes.leaves, notes.base_scores):
            require(exact is None or (is_array(exact, 1, float) and (exact == exact).all()), "")
    except MemoryError:
        raise
    except Exception:  # content that is wrong in any way may upset any constructor
        raise ValueError(
            f"its attribute {ATTRIBUTE!r} is damaged, or is from a newer release of fastmargin"
        ) from None
    return notes


def restored(
    values: np.ndarray, exact: np.ndarray | None, rounded: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """XGBoost keeps the notes even when it adds, drops or changes trees, so they must still fit."""
    if exact is None:
        return values
    exact = exact[: len(values)]
    with np.errstate(over="ignore"):
        fits = np.array_equal(rounded(exact), rounded(values[: len(exact)]))
    return np.concatenate([exact, values[len(exact) :]]) if fits else values


def _no_estimator(*_: Any) -> NoReturn:
    raise ValueError
