"""One call's parameters and binned rows, from which its boosters start."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastmargin._model.model import Model
from fastmargin.compat._shared.binning import Binning
from fastmargin.compat._shared.options import changed
from fastmargin.compat._shared.recipe import Data, Recipe
from fastmargin.compat.lightgbm._config.conflicts import settled
from fastmargin.compat.lightgbm._config.recipe import make_recipe
from fastmargin.compat.lightgbm._dataset.dataset import Dataset
from fastmargin.compat.lightgbm._dataset.files import is_path
from fastmargin.compat.lightgbm._log import warn
from fastmargin.compat.lightgbm._metrics import objective_name
from fastmargin.compat.lightgbm._names import FILE_OPTIONS
from fastmargin.compat.lightgbm._objectives import make_loss
from fastmargin.compat.lightgbm._parameters import Settings, read_settings


class UserObjective:
    """The function that gives the derivatives, which may be another in every round."""

    def __init__(self, function: Any = None) -> None:
        self.function = function

    def __call__(self, scores: np.ndarray, dataset: Dataset) -> Any:
        if not callable(self.function):
            raise ValueError(
                "This booster has no objective: it needs a function as objective, or as fobj."
            )
        return self.function(scores, dataset)


class Job:
    """`earlier` is a model to continue, as it would be saved."""

    _n_columns: int | None = None

    def __init__(self, params: Any, train_set: Dataset, earlier: Model | None = None) -> None:
        self.params, self.earlier = train_set._training_params(params), earlier
        self.settings, root = read_settings(self.params), train_set._root()
        settled(self.settings, warn)
        root._load(self.settings)
        if not is_path(root.data) and (idle := changed(self.settings, FILE_OPTIONS)):
            warn(f"{idle[0]} has no effect, since the training data is not in a file.")
        for name in ("feature_contri", "max_bin_by_feature"):
            if (values := self.settings[name]) and len(values) != (width := root.num_feature()):
                raise ValueError(f"{name} has {len(values)} values for {width} features.")
        rules = root._column_rules(self.settings)
        self._categorical = rules.categorical
        recipe = self.recipe(self.settings, self.read(train_set), UserObjective())
        self.binning = Binning(recipe, root._features(), earlier, rules)
        self._n_columns = self.binning.schema.n_columns

    def recipe(self, settings: Settings, data: Data, custom: UserObjective) -> Recipe:
        if objective_name(settings) == "custom":
            settings = settings | {"objective": custom}
        return make_recipe(settings, make_loss(settings, data), self._categorical)

    def read(self, dataset: Dataset) -> Data:
        dataset._load(self.settings, self._n_columns)
        data = dataset._read()
        if self.earlier is not None and data.offset is not None:
            warn("init_model takes the place of init_score, as in LightGBM.")
            return replace(data, offset=None)
        return data
