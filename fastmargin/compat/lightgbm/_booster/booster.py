"""LightGBM's Booster."""

import copy
from collections import OrderedDict, defaultdict
from pathlib import Path
from typing import Any, Self

from fastmargin._model.atomic import FilePath
from fastmargin._model.exchange.lightgbm.conventions import PARAMETERS
from fastmargin._model.exchange.lightgbm.reader import read_lightgbm
from fastmargin._parameters import Real, check_value
from fastmargin.compat._shared.options import refusal, refuse
from fastmargin.compat.lightgbm._booster.job import Job
from fastmargin.compat.lightgbm._booster.learning import Learning
from fastmargin.compat.lightgbm._booster.leaves import Leaves
from fastmargin.compat.lightgbm._booster.prediction import Prediction
from fastmargin.compat.lightgbm._booster.refit import refitted
from fastmargin.compat.lightgbm._booster.resetting import with_changes
from fastmargin.compat.lightgbm._booster.saving import Saving
from fastmargin.compat.lightgbm._dataset.dataset import Dataset, check_dataset
from fastmargin.compat.lightgbm._dataset.naming import feature_names, is_auto, position_of
from fastmargin.compat.lightgbm._log import warn
from fastmargin.compat.lightgbm._names import OF_DATASETS
from fastmargin.compat.lightgbm._parameters import given_values, read_settings, with_categorical


class Booster(Learning, Prediction, Leaves, Saving):
    """A model to train on `train_set`, the result of `train`, or one read from LightGBM's text."""

    def __init__(
        self,
        params: dict[str, Any] | None = None,
        train_set: Dataset | None = None,
        model_file: FilePath | None = None,
        model_str: str | None = None,
    ) -> None:
        self.params, self.name_valid_sets = dict(params or {}), []
        self.best_iteration = -1
        self.best_score: dict[str, Any] = defaultdict(OrderedDict)
        if train_set is not None:
            check_dataset(train_set, "train_set", "Booster")
            self._begin(
                Job(with_changes(self.params, train_set.get_params()), train_set), train_set
            )
        elif model_file is not None:
            self._latest = read_lightgbm(Path(model_file))
        elif model_str is not None:
            self.model_from_string(model_str)
        if self._latest is not None and (recorded := self._latest.parameters[PARAMETERS]):
            if params:
                source = "string" if model_file is None else "file"
                warn(f"Ignoring params argument, using parameters from model {source}.")
            self.params = copy.deepcopy(dict(recorded))

    def refit(
        self,
        data: Any,
        label: Any,
        decay_rate: float = 0.9,
        reference: Dataset | None = None,
        weight: Any = None,
        group: Any = None,
        init_score: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        dataset_params: dict[str, Any] | None = None,
        free_raw_data: bool = True,
        validate_features: bool = False,
        **kwargs: Any,
    ) -> "Booster":
        """A booster with the same splits, whose leaves keep `decay_rate` of their values."""
        check_value("decay_rate", decay_rate, [Real(0, 1, "[]")])
        params = with_changes(self.params, dataset_params or {})
        given = given_values(kwargs | (dataset_params or {}))
        # No bins are made, so their options need no check.
        read_settings({name: given[name] for name in given.keys() - OF_DATASETS})
        rows = Dataset(data, label, None, weight, group, init_score, params=params)
        rows._load(n_columns=self.num_feature())
        self._check_same_columns(feature_name, categorical_feature)
        table = self._table(rows._own_rows(), False, validate_features)
        model = refitted(self._model, self._shrinkage(), params, table, rows._read(), decay_rate)
        params = with_categorical(params, model.categorical_columns())
        other = Booster(params | {"refit_decay_rate": decay_rate})
        other._latest, other._n_jobs, other._labels = model, self._n_jobs, self._labels
        other._numeric_categories = self._numeric_categories
        return other

    def to_fastmargin(self) -> Any:
        """The trees up to the best iteration, as one of fastmargin's own fitted estimators."""
        return self._native(self._rounds(0, None)[1], None)

    def free_network(self) -> Self:
        """There is none to free."""
        return self

    set_network = refusal("Booster.set_network", "Use fastmargin.dask.")

    def _check_same_columns(self, names: Any, categorical: Any) -> None:
        own = self.feature_name()
        if not is_auto(names) and feature_names(names, len(own)) != own:
            refuse("other feature names in refit", "The new booster has this one's.")
        if not is_auto(categorical):
            split = self._model.ensemble.importances("split") > 0
            asked = {position_of(each, own) for each in categorical}
            if changed := [j for j in asked ^ {*self._model.categorical_columns()} if split[j]]:
                raise ValueError(
                    "Using refit() to change which columns are treated as categorical is not "
                    f"supported, and the model splits column {changed[0]} the other way."
                )
