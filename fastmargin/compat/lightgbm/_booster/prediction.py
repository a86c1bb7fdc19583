"""A Booster's predictions."""

from typing import Any

import numpy as np
import scipy.sparse

from fastmargin._data.reading.frames import is_a
from fastmargin._data.reading.source import read
from fastmargin._data.table import Table
from fastmargin._kernels.runtime.team import Team
from fastmargin._kernels.runtime.threads import team_for
from fastmargin._model.link import squeezed
from fastmargin._model.model import Model
from fastmargin._model.sparse_shapley import sparse_contributions
from fastmargin.compat.lightgbm._booster.state import BoosterState
from fastmargin.compat.lightgbm._dataset.dataset import Dataset
from fastmargin.compat.lightgbm._dataset.files import is_path, rows_to_predict
from fastmargin.compat.lightgbm._parameters import read_settings


class Prediction(BoosterState):
    def predict(
        self,
        data: Any,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        raw_score: bool = False,
        pred_leaf: bool = False,
        pred_contrib: bool = False,
        data_has_header: bool = False,
        validate_features: bool = False,
        **kwargs: Any,
    ) -> Any:
        """Predictions, raw scores, leaves or SHAP values, by default up to the best iteration."""
        team = team_for((kwargs and read_settings(kwargs)["num_threads"]) or self._n_jobs)
        model, table = self._model, self._table(data, data_has_header, validate_features)
        start, stop = self._rounds(start_iteration, num_iteration)
        # Of a forest, LightGBM averages only the predictions.
        factor = stop - start if model.averaged else 1
        if pred_contrib:
            return _contributions(self._part(start, stop), table, team, factor, data)
        if pred_leaf:
            return model.rounds(start, stop).ensemble.leaves(table, team)
        if start:
            scores = self._part(start, stop).scores(table, team)
        else:
            scores = model.scores(table, team, 0, stop)
        return squeezed(scores * factor if raw_score else model.link.for_each_score(scores, team))

    def _table(self, data: Any, has_header: bool, by_name: bool) -> Table:
        if isinstance(data, Dataset):
            raise TypeError("Cannot use a Dataset for prediction: pass the raw data instead.")
        if is_path(data):
            used = self._model.ensemble.importances("split") > 0
            rows = rows_to_predict(data, has_header, self.feature_name(), used, self.params)
            return self._encode(rows, False)
        if is_a(data, "pandas", "Series"):  # one row, as from `frame.iloc[k]`
            data = data.to_frame().T
        if by_name and self._model.schema.names is None:
            _check_default_names(data, self.feature_name())
        return self._encode(data, by_name)


def _check_default_names(data: Any, expected: list[str]) -> None:
    if (names := read(data).names) is not None and list(map(str, names)) != expected:
        raise ValueError(f"The model was trained without feature names, but X has {names[:5]}.")


def _contributions(model: Model, table: Table, team: Team, factor: int, data: Any) -> Any:
    """The classes side by side or, for sparse data, a sparse matrix for each."""
    if not scipy.sparse.issparse(data):
        values = model.ensemble.contributions(table, team)
        values = values if factor == 1 else values * factor
        return values.reshape(len(values), np.prod(values.shape[1:]))
    form = scipy.sparse.csc_matrix if data.format == "csc" else scipy.sparse.csr_matrix
    by_class = [form(part) for part in sparse_contributions(model.ensemble, table, team)]
    for part in by_class:
        part.data *= factor
    return by_class[0] if len(by_class) == 1 else by_class
