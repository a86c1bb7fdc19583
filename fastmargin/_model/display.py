"""Encoded values turned back into something that a person can read."""

from typing import Any

import numpy as np

from fastmargin._data.schema import Kind, Schema
from fastmargin._data.table import Table
from fastmargin._extras import require
from fastmargin._kernels.runtime.team import Team
from fastmargin._model.log_odds import in_log_odds
from fastmargin._model.model import Model


def column_titles(schema: Schema) -> list[str]:
    return [str(name) for name in schema.names or (f"x{j}" for j in range(schema.n_columns))]


def unranked(values: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """What ranks stand for, to the precision of float64."""
    numbers = np.interp(values, np.arange(len(landmarks)), landmarks.sum(axis=1))
    return np.where(np.isfinite(values), numbers, values)


def explanation(model: Model, table: Table, team: Team, log_odds: bool = False) -> Any:
    """SHAP values as a `shap.Explanation`. shap colours by `data` and prints `display_data`."""
    shap, schema, labels = require("shap", "shap"), model.schema, model.category_labels()
    contributions = model.ensemble.contributions(table, team, by_weight=model.weighted)
    if log_odds:
        contributions = in_log_odds(contributions, model.link)
    values, base = contributions[..., :-1].transpose(0, 2, 1), contributions[..., -1]
    single = model.n_outputs == 1
    outputs = range(model.n_outputs) if model.classes is None else model.classes
    data = _as_matrix(table, np.nan if model.ensemble.absent_is_missing else 0.0)
    for j, landmarks in zip(schema.ranked_columns, schema.landmarks, strict=True):
        data[:, j] = unranked(data[:, j], landmarks)
    for j, known in labels.items():  # shap puts a tick at each code, so missing needs one too
        data[~((data[:, j] >= 0) & (data[:, j] < len(known))), j] = len(known)
    return shap.Explanation(
        values[..., 0] if single else values,
        base_values=base[:, 0] if single else base,
        data=data,
        display_data=_readable(data, schema, labels),
        # A lone dollar sign is safe, and a name that is left alone still indexes the result.
        feature_names=[literal(n) if n.count("$") > 1 else n for n in column_titles(schema)],
        output_names=None if single else list(map(str, outputs)),
    )


def _as_matrix(table: Table, absent: float) -> np.ndarray:
    if isinstance(table, list):
        return np.array(table, np.float64).T
    if isinstance(table, np.ndarray):
        return table.astype(np.float64)
    matrix, entries = np.full(table.shape, absent), table.tocoo()
    matrix[entries.row, entries.col] = entries.data
    return matrix


def _readable(data: np.ndarray, schema: Schema, labels: dict[int, tuple]) -> np.ndarray | None:
    dates = np.flatnonzero(np.isin(schema.kinds, [Kind.DATE, Kind.ZONED_DATE])).tolist()
    if not labels and not dates:
        return None
    shown = data.astype(object)
    for j in dates:
        shown[:, j] = np.datetime_as_string(data[:, j].astype("M8[s]"), "auto").tolist()
    for j, known in labels.items():
        texts = np.array([*(literal(label) for label in known), "missing"], object)
        shown[:, j] = texts[data[:, j].astype(np.intp)]
    return shown


def literal(text: object) -> str:
    """A user's text, escaped so that matplotlib does not read it as maths."""
    return str(text).replace("$", r"\$")
