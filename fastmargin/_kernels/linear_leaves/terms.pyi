from typing import NamedTuple

import numpy as np

class Terms(NamedTuple):
    values: np.ndarray
    starts: np.ndarray
    columns: np.ndarray
    coefficients: np.ndarray
    means: np.ndarray

def branch_terms(tree: bytearray, column_of_feature: np.ndarray) -> Terms: ...
def without_zeros(terms: Terms) -> Terms: ...
