"""What the two estimators share: a fit, its early stopping, and raw scores."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.metrics import check_scoring
from sklearn.utils import Tags, _safe_indexing, check_random_state
from sklearn.utils.validation import check_is_fitted

from fastmargin import _parameters as rules
from fastmargin._data.schema import count_rows
from fastmargin._data.table import Table
from fastmargin._data.targets import as_weights
from fastmargin._estimators.tree_estimator import describe_columns
from fastmargin._kernels.runtime.threads import team_for
from fastmargin._model.link import squeezed
from fastmargin._model.model import Model
from fastmargin._objectives.metrics import EvalSet
from fastmargin._training.session import boost
from fastmargin._training.settings import MOST_LEAVES
from fastmargin.compat._shared.binning import Binning
from fastmargin.compat._shared.fitting import PeerSession
from fastmargin.compat._shared.format_1 import from_native
from fastmargin.compat._shared.options import refuse
from fastmargin.compat._shared.recipe import Data, Recipe
from fastmargin.compat._shared.trained import as_native
from fastmargin.compat.sklearn import _rows
from fastmargin.compat.sklearn._columns import (
    warn_if_names_go_unchecked,
    with_undeclared_as_numbers,
)

_MOST_ROWS_WITHOUT_STOPPING = 10_000
_SAME_NAMES = (
    "learning_rate",
    "max_depth",
    "min_samples_leaf",
    "l2_regularization",
    "max_features",
    "max_bins",
    "monotonic_cst",
    "interaction_cst",
)
_RULES: rules.Rules = {
    "max_iter": [rules.Integer(1)],
    "max_leaf_nodes": [rules.NONE, rules.Integer(2)],
    "l2_regularization": [rules.NON_NEGATIVE],
    "warm_start": [rules.BOOLEAN],
    "early_stopping": [rules.Choice("auto"), rules.BOOLEAN],
    "scoring": [rules.NONE, rules.Instance(str, "a name"), rules.CALLABLE],
    "validation_fraction": [rules.NONE, rules.Real(0, 1, "()"), rules.Integer(1)],
    "n_iter_no_change": [rules.Integer(1)],
    "tol": [rules.NON_NEGATIVE],
    "verbose": rules.VERBOSE,
}


class HistGradientBoosting(BaseEstimator):
    """Subclasses read the targets and name the loss."""

    _model: Model
    # While a scorer runs: the rows that it was given, whose scores are known already.
    _being_scored: tuple[Any, EvalSet, PeerSession] | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if isinstance(state.get("_model"), BaseEstimator):
            self._model = from_native(state["_model"])

    @rules.all_or_nothing
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Grow the trees. Early stopping keeps the last one, not the best."""
        rules.check_parameters(self, _RULES)
        if not isinstance(self.loss, str):
            refuse(f"a loss object ({self.loss!r})", "Give the name of a loss.")
        earlier = self._earlier_model()
        if not self._dtypes_decide():
            X = with_undeclared_as_numbers(X, self.categorical_features)
        training, validation = self._read_training(X, y, sample_weight, earlier), None
        if any(part is not None for part in (X_val, y_val, sample_weight_val)):
            if X_val is None or y_val is None or not self.early_stopping:
                raise ValueError("Validation needs both X_val and y_val, and early_stopping.")
            y_val = self._read_y(y_val, count_rows(X_val), "y_val")
            weight = as_weights(sample_weight_val, len(y_val), "sample_weight_val")
            validation = Data(X_val, y_val, weight)
        if earlier is None:
            self._seed = int(check_random_state(self.random_state).randint(2**32 - 1, dtype="u8"))
            self.train_score_ = self.validation_score_ = np.array([])
        is_large = len(training.y) > _MOST_ROWS_WITHOUT_STOPPING
        self.do_early_stopping_ = is_large if self.early_stopping == "auto" else self.early_stopping
        everyone = training
        if self.do_early_stopping_ and validation is None and self.validation_fraction is not None:
            training, validation = _rows.split(
                everyone, self.validation_fraction, is_classifier(self), self._seed
            )
        sample = _rows.sample_for_bins(training, validation is not None)
        binning = Binning(self._recipe(), everyone, earlier, sample=sample)
        self._describe(binning)
        session = PeerSession(binning, training)
        session.configure(replace(session.settings, category_rule="sklearn"))
        self._boost(session, validation)
        return self

    def to_fastmargin(self) -> Any:
        """The same trees as one of fastmargin's own fitted estimators, to explain or export."""
        return as_native(self._fitted(), classes=getattr(self, "classes_", None))

    def _earlier_model(self) -> Model | None:
        if not (self.warm_start and hasattr(self, "_model")):
            return None
        if self.max_iter < self.n_iter_:
            raise ValueError(
                f"max_iter={self.max_iter} must be larger than or equal to "
                f"n_iter_={self.n_iter_} when warm_start==True."
            )
        return self._model

    def _dtypes_decide(self) -> bool:
        declared = self.categorical_features
        return isinstance(declared, str) and declared in ("from_dtype", "auto")

    def _recipe(self) -> Recipe:
        declared = "auto" if self._dtypes_decide() else self.categorical_features
        loss = replace(self._loss(), counts_every_row=True)
        if self.monotonic_cst is not None and loss.objective.n_outputs > 1:
            raise ValueError("monotonic_cst is not supported for multiclass classification.")
        ours = {name: getattr(self, name) for name in _SAME_NAMES} | {
            "n_estimators": self.max_iter,
            "max_leaf_nodes": self.max_leaf_nodes and min(self.max_leaf_nodes, MOST_LEAVES),
            "min_child_weight": 1e-3,
            "random_state": self._seed,
        }
        return Recipe(loss, ours, None, declared, round_columns=math.ceil)

    def _describe(self, binning: Binning) -> None:
        describe_columns(self, schema := binning.schema)
        self.n_trees_per_iteration_ = binning.recipe.loss.objective.n_outputs
        self.is_categorical_ = schema.is_categorical.copy() if schema.is_categorical.any() else None

    def _boost(self, session: PeerSession, validation: Data | None) -> None:
        curves = [self.train_score_.tolist(), self.validation_score_.tolist()]
        training = session.data
        if self.do_early_stopping_ and self.scoring != "loss":
            training = _rows.scored_part(training, is_classifier(self), self._seed)
        sets = [training] + ([] if validation is None else [validation])
        scorers = [self._scorer(session, data) for data in sets] if self.do_early_stopping_ else []

        def record(_: int) -> bool:
            for curve, scorer in zip(curves, scorers, strict=False):
                curve.append(scorer())
            return bool(scorers) and self._has_stalled(curves[len(scorers) - 1])

        if not session.n_rounds:
            record(0)
        boost([session], self.max_iter - session.n_rounds, record)
        self.train_score_, self.validation_score_ = map(np.array, curves)
        self._model, self.n_iter_ = session.model(), session.n_rounds
        if self.verbose:
            print(f"Fit {self.n_iter_ * self.n_trees_per_iteration_} trees.")

    def _has_stalled(self, curve: list[float]) -> bool:
        window = self.n_iter_no_change
        if len(curve) <= window:
            return False
        return not any(score > curve[-window - 1] + self.tol for score in curve[-window:])

    def _scorer(self, session: PeerSession, data: Data) -> Callable[[], float]:
        rows = session.watch_data(data)
        if self.scoring == "loss":
            return lambda: -self._mean_loss(rows)
        stand_in = copy.copy(self)
        X = data.X if data.rows is None else _safe_indexing(data.X, data.rows)
        y = self.classes_[data.y] if hasattr(self, "classes_") else data.y
        weights = {} if data.weight is None else {"sample_weight": data.weight}
        stand_in._model, stand_in._being_scored = session.model(), (X, rows, session)
        scorer = check_scoring(stand_in, self.scoring)
        return lambda: scorer(stand_in, X, y, **weights)

    def _fitted(self) -> Model:
        check_is_fitted(self)
        return self._model

    def _scores(self, X: Any) -> np.ndarray:
        if self._being_scored is None:
            model = self._fitted()
        else:
            known, rows, session = self._being_scored
            if X is known:
                return rows.scores.T.copy()
            model = session.model()
        return model.scores(self._encode(model, X), team_for(None))

    def _staged_scores(self, X: Any) -> Iterator[np.ndarray]:
        model = self._fitted()
        return model.staged_scores(self._encode(model, X), team_for(None))

    def _encode(self, model: Model, X: Any) -> Table:
        warn_if_names_go_unchecked(self, X)
        return model.encode(X, type(self).__name__)

    def _predictions(self, scores: np.ndarray) -> np.ndarray:
        return squeezed(self._model.link.apply(scores, team_for(None)))
