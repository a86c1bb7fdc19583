"""Which rows scikit-learn trains on, holds out, bins by and scores, for a given seed."""

from dataclasses import replace

import numpy as np
from sklearn.model_selection import train_test_split
from sklearn.utils import resample

from fastmargin._data.sampling import sample_rows
from fastmargin._kernels.runtime.cluster import LOCAL
from fastmargin.compat._shared.recipe import Data

_MOST_SCORED = 10_000


def split(data: Data, size: float, stratified: bool, seed: int) -> list[Data]:
    """They stay shuffled, so that the same split made by hand gives the same model."""
    strata, everyone = data.y if stratified else None, np.arange(len(data.y))
    halves = train_test_split(everyone, test_size=size, stratify=strata, random_state=seed)
    return [_part(data, rows) for rows in halves]


def scored_part(training: Data, stratified: bool, seed: int) -> Data:
    """A scorer may be slow, so it sees only so many of the training rows."""
    if len(training.y) <= _MOST_SCORED:
        return training
    strata, everyone = training.y if stratified else None, np.arange(len(training.y))
    rows = resample(
        everyone, replace=False, n_samples=_MOST_SCORED, random_state=seed, stratify=strata
    )
    return _part(training, rows)


def sample_for_bins(training: Data, is_validated: bool) -> np.ndarray | None:
    """Neither held-out rows nor weightless ones place an edge. None stands for all of X."""
    weight = training.weight
    if not is_validated and (weight is None or weight.all()):
        return None
    rows = np.arange(len(training.y)) if training.rows is None else training.rows
    if weight is not None and weight.any():
        rows = rows[weight > 0]
    drawn = sample_rows(len(rows), None, LOCAL)  # spares a copy of nearly all of X
    return rows if drawn is None else rows[drawn]


def _part(data: Data, rows: np.ndarray) -> Data:
    weight = None if data.weight is None else data.weight[rows]
    among_all = rows if data.rows is None else data.rows[rows]
    return replace(data, y=data.y[rows], weight=weight, rows=among_all)
