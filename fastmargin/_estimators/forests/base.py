"""The fit and the predictions that forests and single trees share."""

import math
import numbers
import warnings
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics import accuracy_score, r2_score

from fastmargin import _parameters as rules
from fastmargin._data.batches.table import in_memory
from fastmargin._data.dataset import Dataset
from fastmargin._data.reader import EncodedData, RawData, Reader
from fastmargin._estimators.abstaining import AbstainingMixin
from fastmargin._estimators.datasets import DatasetRegressorMixin, binning_of, unpacked
from fastmargin._estimators.tree_estimator import TreeEstimator, model_of
from fastmargin._kernels.runtime.team import Team
from fastmargin._kernels.runtime.threads import team_for
from fastmargin._model.costs import check_costs, decide
from fastmargin._model.ensemble import Ensemble
from fastmargin._model.link import IDENTITY, SHARES, Link
from fastmargin._model.model import Model
from fastmargin._training.forest import ForestTrainer, Limits

_UNLIMITED_DEPTH = 2**31 - 1
_RULES: rules.Rules = {
    "n_estimators": [rules.Integer(1)],
    "max_features": [rules.Choice("sqrt", "log2", None), rules.Integer(1), rules.SHARE],
    "max_depth": [rules.NONE, rules.Integer(1)],
    "max_leaf_nodes": [rules.NONE, rules.Integer(2)],
    "min_samples_split": [rules.Integer(2), rules.Real(0, 1, "()")],
    "min_samples_leaf": [rules.Integer(1), rules.Real(0, 1, "()")],
    "min_weight_fraction_leaf": [rules.Real(0, 0.5, "[]")],
    "bootstrap": [rules.BOOLEAN],
    "max_samples": [rules.NONE, rules.Integer(1), rules.SHARE],
    "oob_score": [rules.BOOLEAN, rules.CALLABLE],
    "class_weight": [
        rules.Choice(None, "balanced", "balanced_subsample"),
        rules.Instance(Mapping, "a mapping from class to weight"),
    ],
    "max_bins": [rules.Integer(2, 65_535)],
    "n_jobs": rules.N_JOBS,
    "random_state": rules.RANDOM_STATE,
    "verbose": rules.VERBOSE,
}


class BaseForest(TreeEstimator):
    """An average of trees. The defaults here describe a single tree on all the rows."""

    n_estimators: int = 1
    bootstrap: bool = False
    max_samples: float | None = None
    oob_score: Any = False
    class_weight: Any = None
    cost_matrix: Any = None
    verbose: bool | int = False
    max_features: float | str | None
    max_depth: int | None
    max_leaf_nodes: int | None
    min_samples_split: float
    min_samples_leaf: float
    min_weight_fraction_leaf: float
    max_bins: int
    categorical_features: Any
    random_state: Any

    @rules.all_or_nothing
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Grow the trees. A fit that fails leaves the earlier model as it was.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (rows, columns), or Dataset
        y : array-like of shape (rows,)
        sample_weight : array-like of shape (rows,), optional
            Non-negative. A row of weight zero is as good as absent.
        """
        self._check_parameters()
        raw = unpacked(RawData(X, y, sample_weight), takes=())
        binning = vars(self) | binning_of(raw, self)
        data = self._reader(binning["categorical_features"]).read(raw)
        schema, classes, team = data.schema, data.classes, team_for(self.n_jobs)
        costs = None if self.cost_matrix is None else check_costs(self.cost_matrix, classes)
        rows = Dataset.build(data, binning["max_bins"], team)
        trainer = ForestTrainer(rows, self._limits(data))
        trees = trainer.grow(self.n_estimators, team, bool(self.verbose))
        ensemble = Ensemble(trees, np.zeros(trees.value.shape[1]), schema.n_columns)
        weighted = data.targets.weight is not None and bool(np.ptp(data.targets.weight))
        parts = schema, ensemble, Link(*self._links), 1, classes, costs
        self._adopt(Model(*parts, averaged=True, weighted=weighted))
        for name in ("oob_score_", "oob_prediction_", "oob_decision_function_"):
            self.__dict__.pop(name, None)
        if self.oob_score:
            self._score_out_of_bag(trainer, data, X, team)
        return self

    def _reader(self, categorical_features: Any) -> Reader:
        return Reader(
            classifies=is_classifier(self),
            categorical_features=categorical_features,
            class_weight=None if self.class_weight == "balanced_subsample" else self.class_weight,
        )

    def _adopt_out_of_bag(self, scores: np.ndarray) -> None:
        raise NotImplementedError

    def _rate(self, y: np.ndarray, scores: np.ndarray) -> float:
        """`oob_score_`, from encoded targets."""
        raise NotImplementedError

    def _check_parameters(self) -> None:
        rules.check_parameters(self, _RULES)
        if not self.bootstrap and (self.oob_score or self.max_samples is not None):
            name = "oob_score" if self.oob_score else "max_samples"
            raise rules.ParameterError(f"{name} needs bootstrap=True.")

    def _limits(self, data: EncodedData) -> Limits:
        n_rows = len(data.targets.y)
        n_draws = _count("max_samples", self.max_samples, n_rows, "rows")
        return Limits(
            seed=rules.seed_from(self.random_state),
            n_draws=n_draws if self.bootstrap else 0,
            max_features=_feature_count(self.max_features, data.schema.n_columns),
            max_depth=self.max_depth or _UNLIMITED_DEPTH,
            max_leaves=self.max_leaf_nodes or 0,
            min_split=_least_rows(self.min_samples_split, n_rows),
            min_leaf=_least_rows(self.min_samples_leaf, n_rows),
            min_leaf_share=self.min_weight_fraction_leaf,
            balances=self.class_weight == "balanced_subsample",
        )

    def _score_out_of_bag(
        self, trainer: ForestTrainer, data: EncodedData, X: Any, team: Team
    ) -> None:
        table = in_memory(data.table, "oob_score")
        scores = trainer.out_of_bag_scores(self._model.ensemble, table, team)
        scored = ~np.isnan(scores[:, 0])
        if not scored.all():
            warnings.warn(
                f"Every tree drew {np.count_nonzero(~scored)} of the rows, so their out-of-bag "
                "predictions are NaN and oob_score_ leaves them out. Raise n_estimators.",
                UserWarning,
                stacklevel=4,
            )
        y = data.targets.y[scored]
        self.oob_score_ = self._rate(y, scores[scored]) if len(y) else math.nan
        if data.kept is not None:  # a row of weight zero is out of every bag
            of_kept, scores = scores, self._scores(X)
            scores[data.kept] = of_kept
        self._adopt_out_of_bag(scores)

    def _scores(self, X: Any) -> np.ndarray:
        return self._by_rows(X, model_of(self).scores)


class ForestClassifier(AbstainingMixin, BaseForest):
    """Leaves hold class shares, so the scores are probabilities."""

    classes_: np.ndarray
    _links = (SHARES,)

    def predict_proba(self, X: Any) -> np.ndarray:
        """The mean class shares of the leaves, as (rows, classes) in the order of `classes_`."""
        return model_of(self).link.apply(self._scores(X), Team(1))

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any, cost_matrix: Any = None) -> np.ndarray:
        """The most probable class or, given costs here or at fit, the least costly action."""
        costs = model_of(self).costs if cost_matrix is None else cost_matrix
        return decide(self.predict_proba(X), self.classes_, costs)

    def _adopt_out_of_bag(self, scores: np.ndarray) -> None:
        self.oob_decision_function_ = self._model.link.apply(scores, Team(1))

    def _rate(self, y: np.ndarray, scores: np.ndarray) -> float:
        predicted = scores.argmax(axis=1)
        if callable(self.oob_score):
            return self.oob_score(self.classes_[y], self.classes_[predicted])
        return accuracy_score(y, predicted)


class ForestRegressor(DatasetRegressorMixin, BaseForest):
    """Leaves hold means."""

    _links = (IDENTITY,)

    def predict(self, X: Any) -> np.ndarray:
        """The mean of the leaves that each row reaches."""
        return self._scores(X)[:, 0]

    def _adopt_out_of_bag(self, scores: np.ndarray) -> None:
        self.oob_prediction_ = scores[:, 0]

    def _rate(self, y: np.ndarray, scores: np.ndarray) -> float:
        if callable(self.oob_score):
            return self.oob_score(y, scores[:, 0])
        unit = np.abs(y).max() or 1.0  # squares of the user's units may overflow
        return r2_score(y / unit, scores[:, 0] / unit)


def _count(name: str, wanted: Any, available: int, noun: str) -> int:
    """From None for all, an integer, or a share."""
    if not isinstance(wanted, numbers.Integral):
        return available if wanted is None else max(1, int(wanted * available))
    if int(wanted) > available:
        raise rules.ParameterError(f"{name}={wanted} is more than the {available} {noun} of X.")
    return int(wanted)


def _feature_count(max_features: float | str | None, n_columns: int) -> int:
    if isinstance(max_features, str):
        return max(1, int({"sqrt": math.sqrt, "log2": math.log2}[max_features](n_columns)))
    return _count("max_features", max_features, n_columns, "columns")


def _least_rows(wanted: Any, n_rows: int) -> int:
    return int(wanted) if isinstance(wanted, numbers.Integral) else math.ceil(wanted * n_rows)
