"""Make a model read values as the bins that it was trained on did."""

from dataclasses import replace

import numpy as np

from fastmargin._data.binned import Bins
from fastmargin._model.ensemble import Ensemble
from fastmargin._model.model import Model
from fastmargin._model.trees import Trees


def as_binned(ensemble: Ensemble, bins: Bins, earlier: Model | None = None) -> Ensemble:
    """`earlier` is a model whose trees these will follow."""
    if bins.missing == "nan" and not np.isnan(bins.upper_edges).any():
        return ensemble
    trees = _with_rare_levels_missing(ensemble.trees, bins)
    if bins.missing == "none":
        as_zero = np.where(trees.is_threshold_split(), trees.threshold >= 0, trees.missing_left)
        trees = replace(trees, missing_left=as_zero)
    zeros = set(() if earlier is None else earlier.ensemble.zero_is_missing)
    if bins.missing == "zero":
        zeros.update(trees.column[trees.is_threshold_split()].tolist())
    return replace(ensemble, trees=trees, zero_is_missing=tuple(sorted(zeros)))


def check_continuable(earlier: Model, bins: Bins) -> None:
    """A column's zeros are missing for all of a model's trees, or for none."""
    ensemble, trees = earlier.ensemble, earlier.ensemble.trees
    if bins.missing != "zero" and ensemble.zero_is_missing:
        raise ValueError("The model to continue takes zeros as missing values, so this fit must.")
    if bins.missing == "zero":
        apart = trees.is_threshold_split() & ((trees.threshold >= 0) != trees.missing_left)
        columns = np.setdiff1d(trees.column[apart], ensemble.zero_is_missing)
        if len(columns) or trees.has_linear_leaves:
            raise ValueError(
                "The model to continue tells zeros from missing values, so this fit cannot take "
                "zeros as missing."
            )


def _with_rare_levels_missing(trees: Trees, bins: Bins) -> Trees:
    changes = []
    for column, is_rare in bins.rare_levels().items():
        nodes = np.flatnonzero(trees.column == column)
        held = trees.members(nodes, len(is_rare))
        changes.append((nodes, np.where(is_rare, trees.missing_left[nodes, np.newaxis], held)))
    return trees.with_sets(changes)
