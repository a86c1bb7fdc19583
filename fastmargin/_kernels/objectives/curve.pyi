from enum import IntEnum

import numpy as np

CELLS_PER_DOUBLING: int
MOST_CELLS: int

class Family(IntEnum):
    LOGISTIC = 0
    BOOSTING = 1
    EXPONENTIAL = 2
    HINGE = 3
    SQUARED_HINGE = 4
    SQUARED = 5
    SAVAGE = 6
    TABLE = 7

class Piece(IntEnum):
    RIGHT_GRADIENT = 0
    RIGHT_CURVATURE = 1
    WRONG_GRADIENT = 2
    WRONG_CURVATURE = 3
    RIGHT_VALUE = 4
    WRONG_VALUE = 5
    TAIL = 6
    PIECES = 7

class Curve:
    def __init__(
        self, family: Family, width: float = 1, cubics: np.ndarray | None = None, scale: float = 1
    ) -> None: ...

def knots(cells: int) -> np.ndarray: ...
