import numpy as np

class Bundle:
    features: list[int]
    codes: np.ndarray
    combinations: np.ndarray

def pack(features: list[int], columns: list[np.ndarray], sizes: list[int]) -> list[Bundle]: ...
