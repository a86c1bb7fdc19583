"""LightGBM's Booster: a trained model."""

import copy
import os
import warnings
from collections import OrderedDict, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import scipy.sparse

from fastmargin._data.reading.source import read
from fastmargin._data.table import Table
from fastmargin._kernels.runtime.team import Team
from fastmargin._kernels.runtime.threads import team_for
from fastmargin._model.atomic import FilePath, write_atomically
from fastmargin._model.exchange.lightgbm.conventions import PARAMETERS
from fastmargin._model.exchange.lightgbm.reader import read_lightgbm
from fastmargin._model.exchange.lightgbm.writer import to_lightgbm_text
from fastmargin._model.link import squeezed
from fastmargin._model.model import Model
from fastmargin._model.sparse_shapley import sparse_contributions
from fastmargin._parameters import Choice, Integer, Rule, check_value
from fastmargin.compat._shared.options import refusal, refuse
from fastmargin.compat._shared.trained import Trained
from fastmargin.compat.lightgbm import _dumps
from fastmargin.compat.lightgbm._dataset import Dataset, feature_names
from fastmargin.compat.lightgbm._parameters import read_settings
from fastmargin.compat.lightgbm._record import recorded_parameters

_USE_TRAIN = "Use train(), with callbacks or init_model."
_IMPORTANCES: list[Rule] = [Choice("split", "gain")]


class Booster(Trained):
    """The result of `train`, or a model read from LightGBM's text format."""

    def __init__(
        self,
        params: dict[str, Any] | None = None,
        train_set: Dataset | None = None,
        model_file: FilePath | None = None,
        model_str: str | None = None,
    ) -> None:
        if train_set is not None:
            refuse("Booster(train_set=...)", _USE_TRAIN)
        self.params = dict(params or {})
        self.best_iteration = -1
        self.best_score: dict[str, Any] = defaultdict(OrderedDict)
        self._train_data_name = "training"
        if model_file is not None:
            self._latest = read_lightgbm(Path(model_file))
        elif model_str is not None:
            self.model_from_string(model_str)
        if self._latest is not None and (recorded := self._latest.parameters[PARAMETERS]):
            if params:
                warnings.warn("params has no effect: the model has its own.", stacklevel=2)
            self.params = copy.deepcopy(dict(recorded))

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
        if isinstance(data, Dataset):
            raise TypeError("Cannot use a Dataset for prediction: pass the raw data instead.")
        if isinstance(data, str | os.PathLike):
            refuse("prediction from a file", "Read it into an array or a frame first.")
        if validate_features and self._model.schema.names is None:
            _check_default_names(data, self.feature_name())
        model, table = self._model, self._encode(data, validate_features)
        team = team_for((kwargs and read_settings(kwargs)["num_threads"]) or self._n_jobs)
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

    def feature_importance(
        self, importance_type: str = "split", iteration: int | None = None
    ) -> np.ndarray:
        """Each column's number of splits, or their total "gain"."""
        check_value("importance_type", importance_type, _IMPORTANCES)
        totals = self._part(*self._rounds(0, iteration)).ensemble.importances(importance_type)
        return totals.astype(np.int32) if importance_type == "split" else totals

    def feature_name(self) -> list[str]:
        return feature_names(self._model.schema.names, self.num_feature())

    def num_feature(self) -> int:
        return self._model.schema.n_columns

    def current_iteration(self) -> int:
        return self._n_rounds

    def num_model_per_iteration(self) -> int:
        return self._model.trees_per_round

    def num_trees(self) -> int:
        return self._n_rounds * self._model.trees_per_round

    def model_to_string(
        self,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
    ) -> str:
        """The model in LightGBM's text format, which LightGBM itself can read."""
        check_value("importance_type", importance_type, _IMPORTANCES)
        start, stop = self._rounds(start_iteration, num_iteration)
        return to_lightgbm_text(self._as_saved(self._part(start, stop)), importance_type, start)

    def model_from_string(self, model_str: str) -> Self:
        """Replace this model by one in LightGBM's text format."""
        self._latest, self._labels = read_lightgbm(model_str), None
        return self

    def save_model(
        self,
        filename: FilePath,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
    ) -> Self:
        """Write `model_to_string` to a file."""
        text = self.model_to_string(num_iteration, start_iteration, importance_type)
        write_atomically(filename, [text.encode()])
        return self

    def dump_model(
        self,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
        object_hook: Any = None,
    ) -> dict[str, Any]:
        """What `model_to_string` holds, as nested dictionaries."""
        check_value("importance_type", importance_type, _IMPORTANCES)
        start, stop = self._rounds(start_iteration, num_iteration)
        part = self._as_saved(self._part(start, stop))
        return _dumps.as_dictionary(part, importance_type, start, object_hook)

    def trees_to_dataframe(self) -> Any:
        """A pandas frame with a row for each node."""
        import pandas

        model = self._as_saved(self._model)
        return pandas.DataFrame(_dumps.as_rows(model, self.feature_name()))

    def to_fastmargin(self) -> Any:
        """The trees up to the best iteration, as one of fastmargin's own fitted estimators."""
        return self._native(self._rounds(0, None)[1], None)

    def free_dataset(self) -> Self:
        """A trained booster holds no data."""
        return self

    update = refusal("Booster.update", _USE_TRAIN)
    refit = refusal("Booster.refit")
    reset_parameter = refusal("reset_parameter, or any change of parameters during training")
    rollback_one_iter = refusal("Booster.rollback_one_iter", "Use num_iteration.")

    def _as_saved(self, model: Model) -> Model:
        """With codes and parameters, which a model that was read from text has already."""
        model = self._in_codes(model)
        if PARAMETERS in model.parameters:
            return model
        recorded = recorded_parameters(self.params, model) if self.params else {}
        return replace(model, parameters={**model.parameters, PARAMETERS: recorded})

    def _part(self, start: int, stop: int) -> Model:
        """LightGBM keeps its base score in the first tree."""
        return self._model.rounds(start, stop, with_base=not start)

    def _rounds(self, start: int, count: int | None) -> tuple[int, int]:
        check_value("start_iteration", start, [Integer(-(2**31))])
        if count is None:
            count = self.best_iteration if start <= 0 else -1
        check_value("num_iteration", count, [Integer(-(2**31))])
        n_rounds = self._n_rounds
        start = min(max(start, 0), n_rounds)
        return start, n_rounds if count <= 0 else min(start + count, n_rounds)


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
