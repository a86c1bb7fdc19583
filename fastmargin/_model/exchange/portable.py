"""All that an export needs to know about a fitted estimator."""

import enum
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastmargin._data.schema import Kind, Schema
from fastmargin._model.costs import Costs
from fastmargin._model.ensemble import Ensemble
from fastmargin._model.trees import LEAF, Trees
from fastmargin.losses import Exponential, Logistic, Savage

BARE_LEAF = Trees(
    starts=np.array([0, 1]),
    outputs=np.zeros(1, np.int32),
    column=np.array([LEAF], np.int32),
    threshold=np.zeros(1),
    missing_left=np.zeros(1, bool),
    left=np.zeros(1, np.int32),
    right=np.zeros(1, np.int32),
    value=np.zeros((1, 1)),
    gain=np.zeros(1),
    count=np.ones(1, np.int64),
    weight=np.zeros(1),
    level_starts=np.zeros(2, np.int64),
    levels=np.zeros(0, np.int32),
)


class Link(enum.Enum):
    """How raw scores become predictions."""

    IDENTITY = enum.auto()
    EXP = enum.auto()
    SORTED = enum.auto()  # several quantiles
    MARGIN = enum.auto()  # the inverse link of a margin loss, normalised over many classes
    SIGMOIDS = enum.auto()  # the same, not normalised
    SHARES = enum.auto()  # the scores are the classes' probabilities already


@dataclass(frozen=True)
class Portable:
    schema: Schema
    ensemble: Ensemble
    link: Link
    loss: Any = None  # a MarginLoss, or the name of a regression loss
    classes: np.ndarray | None = None
    costs: Costs | None = None
    # Only a model imported from LightGBM has these two.
    zero_is_missing: tuple[int, ...] = ()
    frame_categories: tuple[tuple, ...] | None = None

    def raw(self) -> "Portable":
        return replace(self, link=Link.IDENTITY, loss=None, classes=None, costs=None)

    def used_columns(self) -> list[int]:
        return np.setdiff1d(self.ensemble.trees.column, [LEAF]).tolist()

    def sigmoid_rate(self) -> float | None:
        """The a for which the inverse link is 1 / (1 + exp(−av)), if there is one."""
        if isinstance(self.loss, Logistic):
            return 1 / self.loss.margin_width
        return 2.0 if isinstance(self.loss, Exponential | Savage) else None

    def column_name(self, column: int) -> str:
        return f"column {column if self.schema.names is None else self.schema.names[column]!r}"

    def refuse_encoded_quantities(self, target: str) -> None:
        """Other tools would compare a date's or a huge integer's raw value with our encoding."""
        schema = self.schema
        for j in self.used_columns():
            if not (schema.holds_own_numbers[j] or schema.is_categorical[j]):
                kind = Kind(schema.kinds[j])
                held = "numbers too fine for float64" if kind == Kind.NUMBER else kind.noun
                raise refusal(
                    target,
                    f"{self.column_name(j)} holds {held}, which only fastmargin can encode. "
                    "Convert it to floats of a moderate size and fit again",
                )


def refusal(target: str, reason: str) -> ValueError:
    return ValueError(f"Cannot export this model to {target}: {reason}.")


def single_output_trees(trees: Trees) -> Iterator[Trees]:
    """Each tree alone; one whose leaves hold several values comes once for each."""
    for index in range(len(trees)):
        tree = trees.select(index, index + 1)
        for k in range(tree.value.shape[1]):
            yield replace(tree, value=tree.value[:, k : k + 1], outputs=tree.outputs + k)


def is_set_split(trees: Trees) -> np.ndarray:
    return (trees.column != LEAF) & np.isnan(trees.threshold)


def levels_of(trees: Trees, node: int) -> np.ndarray:
    return trees.levels[trees.level_starts[node] : trees.level_starts[node + 1]]


def distinct_names(names: list[str], taken: tuple[str, ...] = ()) -> list[str]:
    """The names, with a number added to each that came before or is taken."""
    unavailable, seen, result = {*names, *taken}, set(taken), []
    for position, name in enumerate(names):
        if name in seen:
            while name in unavailable:
                name = f"{name}_{position}"
            unavailable.add(name)
        seen.add(name)
        result.append(name)
    return result
