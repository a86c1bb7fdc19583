"""What becomes of a tree that found no split. Each library has a rule of its own."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class UnsplitTrees:
    """By default such a tree takes its step like any other."""

    least_weight: float = 0.0  # with a smaller sum of Hessians, it adds nothing
    spares_renewed: bool = True  # but for a leaf whose value the objective sets
    first_values: np.ndarray | None = None  # what it adds instead, in the model's first round
    drops_round: bool = False  # a later round of nothing but such trees is not kept
    idle_outputs: tuple[int, ...] = ()  # their trees never split

    def fixed_value(
        self, weight: float, output: int, is_first: bool, is_renewed: bool
    ) -> float | None:
        """What the tree adds in place of its step, or None if it takes that."""
        if weight >= self.least_weight or (is_renewed and self.spares_renewed):
            return None
        return self.first_values[output] if is_first and self.first_values is not None else 0.0
