"""A Booster's predictions."""

from typing import Any

import numpy as np
import scipy.sparse

from fastmargin._data.reading.frames import is_a
from fastmargin._data.reading.source import read
from fastmargin._data.table import Table, row_count
from fastmargin._kernels.runtime.team import Team
from fastmargin._kernels.runtime.threads import team_for
from fastmargin._model.exchange.lightgbm.objectives import RANKING, objective_line
from fastmargin._model.link import squeezed
from fastmargin._model.model import Model
from fastmargin._model.peer_inputs import order_by_name
from fastmargin._model.sparse_shapley import sparse_contributions
from fastmargin.compat.lightgbm._booster.state import BoosterState
from fastmargin.compat.lightgbm._dataset.dataset import Dataset
from fastmargin.compat.lightgbm._dataset.files import is_path, rows_to_predict
from fastmargin.compat.lightgbm._dataset.sources import with_width
from fastmargin.compat.lightgbm._names import DEFAULTS
from fastmargin.compat.lightgbm._parameters import Settings, read_settings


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
        settings = read_settings(kwargs) if kwargs else DEFAULTS
        team = team_for(settings["num_threads"] or self._n_jobs)
        any_width = settings["predict_disable_shape_check"]
        model, table = self._model, self._table(data, data_has_header, validate_features, any_width)
        start, stop = self._rounds(start_iteration, num_iteration)
        # Of a forest, LightGBM averages only the predictions.
        factor = stop - start if model.averaged else 1
        if pred_contrib:
            return _contributions(self._part(start, stop), table, team, factor, data)
        if pred_leaf:
            return model.rounds(start, stop).ensemble.leaves(table, team)
        if settings["pred_early_stop"] and _may_answer_early(self._as_saved(model)):
            scores = _early_scores(self._part(start, stop), table, team, settings)
        elif start:
            scores = self._part(start, stop).scores(table, team)
        else:
            scores = model.scores(table, team, 0, stop)
        return squeezed(scores * factor if raw_score else model.link.for_each_score(scores, team))

    def _table(self, data: Any, has_header: bool, by_name: bool, any_width: bool = False) -> Table:
        if isinstance(data, Dataset):
            raise TypeError("Cannot use a Dataset for prediction: pass the raw data instead.")
        if is_path(data):
            used = np.isin(range(self.num_feature()), self._model.ensemble.trees.used_columns())
            data = rows_to_predict(data, has_header, self.feature_name(), used, self.params)
            by_name = False
        elif is_a(data, "pandas", "Series"):  # one row, as from `frame.iloc[k]`
            data = data.to_frame().T
        if by_name:
            _check_names(read(data).names, self.feature_name())
        return self._encode(with_width(data, self.num_feature()) if any_width else data, by_name)


def _check_names(names: Any, expected: list[str]) -> None:
    """The same names in another order are matched later."""
    if names is None or order_by_name(names, expected) is not None:
        return
    for place, (own, name) in enumerate(zip(expected, names, strict=False)):
        if own != str(name).replace(" ", "_"):
            raise ValueError(
                f"The feature names differ from those of the fit. Expected {own!r} at position "
                f"{place} but found {name!r}."
            )


def _may_answer_early(model: Model) -> bool:
    objective = objective_line(model)[0].split()[0]
    return objective in ("binary", "multiclass", "multiclassova", *RANKING) and not model.averaged


def _early_scores(model: Model, table: Any, team: Team, settings: Settings) -> np.ndarray:
    """A row takes no more trees once a check finds its best class far enough ahead."""
    ensemble, step = model.ensemble, settings["pred_early_stop_freq"] * model.trees_per_round
    scores, rows = np.tile(ensemble.base_scores, (row_count(table), 1)), np.arange(row_count(table))
    table = table.tocsr() if scipy.sparse.issparse(table) else table
    n_trees = len(ensemble.trees)
    for first in range(0, n_trees, step):
        part = scores[rows]
        ensemble.add_scores(part, table, team, first, min(first + step, n_trees))
        scores[rows] = part
        best = np.sort(part if model.n_outputs > 1 else np.c_[part, -part])[:, -2:]
        if not (is_open := best[:, 1] - best[:, 0] <= settings["pred_early_stop_margin"]).all():
            rows = rows[is_open]
            table = [each[is_open] for each in table] if isinstance(table, list) else table[is_open]
    return scores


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
