"""Runs of different lengths, laid end to end in one array."""

import numpy as np


def offsets(sizes: np.ndarray) -> np.ndarray:
    """Where each of some consecutive runs starts, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def runs(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The positions in each of some runs, one run after another."""
    return np.repeat(starts - offsets(sizes)[:-1], sizes) + np.arange(sizes.sum())
