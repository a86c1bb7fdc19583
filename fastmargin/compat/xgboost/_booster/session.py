"""A booster's training on one matrix."""

import contextlib
import weakref
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from fastmargin._data.targets import as_offset
from fastmargin._kernels.runtime.team import Team
from fastmargin._model.exchange.xgboost.objectives import FILE, PARAMETERS
from fastmargin._model.exchange.xgboost.rounds import with_single_values
from fastmargin._model.model import Model
from fastmargin._objectives.metrics import EvalSet, Measure
from fastmargin.compat._shared.binning import Binning
from fastmargin.compat._shared.errors import warn_caller
from fastmargin.compat._shared.fitting import PeerSession
from fastmargin.compat.xgboost._matrix.matrix import DMatrix
from fastmargin.compat.xgboost._metrics import chosen_metrics
from fastmargin.compat.xgboost._objectives import make_loss
from fastmargin.compat.xgboost._objectives.custom import GuidedObjective, UserObjective
from fastmargin.compat.xgboost._objectives.ranking import learned_propensities
from fastmargin.compat.xgboost._parameters import Settings, read_settings
from fastmargin.compat.xgboost._recipe import has_vector_leaves, make_recipe
from fastmargin.compat.xgboost.config import get_config


class BoosterSession(PeerSession):
    """It keeps no DMatrix alive. `on_loss` is called when the one that it trains on is gone."""

    def __init__(
        self,
        params: dict[str, Any],
        matrix: DMatrix,
        earlier: Model | None,
        n_rounds: int,
        *,
        is_custom: bool,
        n_jobs: int | None,
        team: Team | None = None,
        on_loss: Callable[[Any], None] | None = None,
    ) -> None:
        params = _with_max_bin(params, matrix)
        options: Settings = read_settings(params) | {"n_estimators": n_rounds}
        recorded = {} if earlier is None else earlier.parameters.get(FILE, {})
        options |= {"feature_weights": matrix._feature_weights}
        self.options = options = options | {"propensities": recorded.get("propensities", {})}
        options["n_jobs"] = n_jobs or get_config()["nthread"]
        schema = None if earlier is None else earlier.schema
        is_unlabelled = is_custom and not matrix._is_labelled()
        data = (
            matrix._unlabelled(schema)
            if is_unlabelled
            else matrix._read(schema, options["objective"])
        )
        self._users: list[UserObjective] = []
        users, own = self._users, matrix._reference or matrix  # no cycle through `self`
        loss = make_loss(options, data, (lambda s: users[-1].derivatives(s)) if is_custom else None)
        as_offset(data.offset, len(data.y), loss.objective.n_outputs, "base_margin")
        rules, n_columns = own._rules(), matrix.num_col() if schema is None else schema.n_columns
        recipe = make_recipe(options, loss, rules.categorical, n_columns)
        if earlier is not None and not has_vector_leaves(options, loss):
            earlier = with_single_values(earlier)
        binning = Binning(
            recipe, data if own is matrix else own._unlabelled(schema), earlier, rules
        )
        binning.team = team or binning.team
        matrix._require_names(binning.schema.names)
        super().__init__(binning, data)
        if is_custom and self.kind.spans_outputs:
            targets = self.training.targets
            self.objective = GuidedObjective(**vars(self.objective), users=users, targets=targets)
        matrix._n_bins = recipe.parameters["max_bins"]
        types = recorded.get("feature_types") or _types_in_order(matrix, binning.schema.names)
        self.parameters = {**self.parameters, PARAMETERS: params, FILE: {"feature_types": types}}
        self._matrix, self._version = weakref.ref(matrix, on_loss), matrix._version
        self._is_custom = is_custom
        self._met: weakref.WeakKeyDictionary = weakref.WeakKeyDictionary()

    @cached_property
    def measures(self) -> dict[str, Measure]:
        return chosen_metrics(self.options)

    def model(self, n_rounds: int | None = None) -> Model:
        model = super().model(n_rounds)
        if not (learned := learned_propensities(self.objective, self.training.targets)):
            return model
        described = {**model.parameters[FILE], "propensities": learned}
        return replace(model, parameters={**model.parameters, FILE: described})

    def serves(self, matrix: DMatrix, is_custom: bool) -> bool:
        return self._trains_on(matrix) and self._is_custom == is_custom

    @contextlib.contextmanager
    def deriving(
        self, function: Any, matrix: DMatrix, iteration: Callable[[], int]
    ) -> Iterator[None]:
        """The custom objective, if any, for the rounds inside the block."""
        self._users.append(UserObjective(function, matrix, iteration, self.kind.spans_outputs))
        try:
            yield
        finally:
            self._users.pop()

    def retune(self, params: dict[str, Any], changes: Settings) -> None:
        """For changes that touch neither the loss nor the bins."""
        options, old, before = self.options | changes, self.binning.recipe, self.parameters
        n_columns = self.train.schema.n_columns
        self.follow(make_recipe(options, old.loss, old.categorical_features, n_columns))
        self.options, self.parameters = options, {**before, **self.parameters, PARAMETERS: params}
        if changes.keys() & {"eval_metric", "disable_default_eval_metric"}:
            vars(self).pop("measures", None)

    def tracked(self, matrix: DMatrix, at_once: bool = False) -> EvalSet | None:
        """A matrix that is asked about twice has its scores kept up to date from then on."""
        version, rows = self._met.get(matrix, (None, None))
        is_known, is_own = version == matrix._version, self._trains_on(matrix)
        if not is_known or rows is None:
            rows = None
            if at_once or is_known or is_own:
                matrix._require_names(self.binning.schema.names)
                if is_own and matrix._is_labelled():
                    rows = self.watch_data(self.data)
                else:
                    data = matrix._read(self.train.schema, self.options["objective"])
                    rows = self.watch_data(data)
            self._met[matrix] = matrix._version, rows
        return rows

    def margins(self, matrix: DMatrix) -> np.ndarray | None:
        """As (rows, outputs), if they are kept anyway."""
        version, rows = self._met.get(matrix, (None, None))
        rows = self.training if self._trains_on(matrix) else version == matrix._version and rows
        return rows.scores.T.copy() if rows else None

    def _require_same_rounds(self, earlier: Model) -> None:
        """Vector leaves follow single values as a tree for each output."""
        n_outputs, convert = self.objective.n_outputs, self.binning.columns.convert
        is_mixed = self.kind.spans_outputs and earlier.ensemble.trees.value.shape[1] < n_outputs
        if is_mixed and earlier.trees_per_round == self.trees_per_round * n_outputs:
            self._convert = lambda model: with_single_values(convert(model))
        else:
            super()._require_same_rounds(earlier)

    def _trains_on(self, matrix: DMatrix) -> bool:
        return self._matrix() is matrix and self._version == matrix._version


def _with_max_bin(params: dict[str, Any], matrix: DMatrix) -> dict[str, Any]:
    if matrix._max_bin is None:
        return params
    if str(given := params.get("max_bin", matrix._max_bin)) != str(matrix._max_bin):
        warn_caller(
            f"max_bin is {given}, which is used in place of the QuantileDMatrix's "
            f"{matrix._max_bin}."
        )
    return params | {"max_bin": given}


def _types_in_order(matrix: DMatrix, names: tuple | None) -> list[str]:
    """None are known if the columns were matched to an earlier model's in another order."""
    own = matrix._names or matrix._source.names
    is_in_order = names is None or own is None or tuple(own) == names
    return (is_in_order and matrix.feature_types) or []
