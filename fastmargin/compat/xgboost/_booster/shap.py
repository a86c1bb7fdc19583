"""What `Booster.predict` gives for `pred_contribs` and `pred_interactions`."""

from typing import Any

import numpy as np

from fastmargin._data.table import Table, row_count
from fastmargin._kernels.runtime.team import Team
from fastmargin._model.ensemble import Ensemble
from fastmargin._model.shapley import blank_interactions


def check_request(leaves: bool, contributions: bool, in_pairs: bool, approximate: bool) -> None:
    if in_pairs and (leaves or contributions):
        raise ValueError("pred_interactions cannot go with pred_leaf or pred_contribs.")
    if approximate and not (contributions or in_pairs):
        raise ValueError("approx_contribs needs pred_contribs or pred_interactions.")


def shap_values(
    ensemble: Ensemble, table: Table, team: Team, shift: Any, approximate: bool, in_pairs: bool
) -> np.ndarray:
    """In float32, with an axis of outputs. `shift` is added to the expected scores."""
    if in_pairs and not approximate:
        matrices = ensemble.interactions(table, team, by_weight=True, dtype=np.float32)
        matrices[..., -1, -1] += shift
        return matrices
    sizes = row_count(table), ensemble.n_outputs, ensemble.n_columns
    pairs = blank_interactions(*sizes, np.float32) if in_pairs else None
    values = ensemble.contributions(table, team, by_weight=True, approximate=approximate)
    values[..., -1] += shift
    if pairs is None:
        return values.astype(np.float32)
    diagonal = np.arange(ensemble.n_columns + 1)  # Saabas's method knows no pairs
    pairs[..., diagonal, diagonal] = values
    return pairs
