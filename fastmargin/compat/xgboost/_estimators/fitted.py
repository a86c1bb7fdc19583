"""What a fitted estimator answers, and its files."""

import math
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from fastmargin._model.atomic import FilePath
from fastmargin._model.exchange.xgboost.reader import Source
from fastmargin._model.exchange.xgboost.writer import estimator_attribute
from fastmargin.compat._shared.options import refuse
from fastmargin.compat.xgboost._booster.booster import Booster
from fastmargin.compat.xgboost._estimators.parameters import Parameters
from fastmargin.compat.xgboost._matrix.matrix import BorrowedMatrix
from fastmargin.compat.xgboost._objectives.starts import base_score_of

IterationRange = tuple[int, int] | None


class Fitted(Parameters):
    """Everything is asked of the booster."""

    evals_result_: dict[str, Any]
    _kind = "regressor"  # as a file names it

    def predict(
        self,
        X: Any,
        *,
        output_margin: bool = False,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: IterationRange = None,
    ) -> np.ndarray:
        """Predictions or margins, by default up to the best iteration."""
        return self.get_booster().inplace_predict(
            X,
            iteration_range=self._range(iteration_range),
            predict_type="margin" if output_margin else "value",
            missing=self.missing,
            validate_features=validate_features,
            base_margin=base_margin,
        )

    def apply(self, X: Any, iteration_range: IterationRange = None) -> np.ndarray:
        """The node that each row ends at in each tree."""
        matrix, rounds = BorrowedMatrix(X, missing=self.missing), self._range(iteration_range)
        return self.get_booster().predict(matrix, pred_leaf=True, iteration_range=rounds)

    def get_booster(self) -> Booster:
        return self._fitted_booster()

    def to_fastmargin(self) -> Any:
        """The trees that `predict` uses, as one of fastmargin's own fitted estimators."""
        if self.missing is not None and not math.isnan(self.missing):
            refuse(f"missing={self.missing!r} in its own estimators", "Use NaN.")
        booster = self.get_booster()
        _, stop = booster._rounds(self._range(None))
        return booster._native(stop, getattr(self, "classes_", None))

    def evals_result(self) -> dict[str, Any]:
        """Each metric's history, by the name of the set and of the metric."""
        if "evals_result_" not in vars(self):
            raise ValueError("There are no results, since fit was given no eval_set.")
        return self.evals_result_

    def save_model(self, fname: FilePath) -> None:
        """As `Booster.save_model`, with the kind of estimator and its classes."""
        booster = self.get_booster().copy()
        booster._labels = getattr(self, "classes_", None)
        booster.set_attr(scikit_learn=estimator_attribute(self._kind))
        booster.save_model(fname)

    def load_model(self, fname: Source) -> None:
        """Read a file or a buffer of XGBoost's, or a file of `save_model`."""
        booster = Booster(model_file=fname)
        if booster._labels is not None and not is_classifier(self):
            raise TypeError(f"{type(self).__name__} cannot load the model of a classifier.")
        self._adopt_labels(booster)
        booster.set_attr(scikit_learn=None)
        booster.set_param("n_jobs", self.n_jobs or booster._n_jobs)
        self._Booster, self.objective = booster, booster._objective
        self.feature_types = booster.feature_types
        self.enable_categorical = "c" in (self.feature_types or ())

    @property
    def best_iteration(self) -> int:
        """Counted from 0."""
        return self.get_booster().best_iteration

    @property
    def best_score(self) -> float:
        return self.get_booster().best_score

    @property
    def n_features_in_(self) -> int:
        return self.get_booster().num_features()

    @property
    def feature_names_in_(self) -> np.ndarray:
        if (names := self.get_booster().feature_names) is None:
            raise AttributeError("feature_names_in_ needs training data with column names.")
        return np.array(names)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Shares that sum to 1, by default of the mean gain of a column's splits."""
        values = self.get_booster()._importances(self.importance_type or "gain")
        return (values / (values.sum() or 1.0)).astype(np.float32)

    @property
    def intercept_(self) -> np.ndarray:
        booster = self.get_booster()
        margins = booster._model.ensemble.base_scores
        return base_score_of(booster._objective, margins).astype(np.float32)

    def _range(self, iteration_range: IterationRange) -> tuple[int, int]:
        if iteration_range is not None and iteration_range[1]:
            return iteration_range
        best = self.get_booster().attr("best_iteration")
        return 0, 0 if best is None else int(best) + 1

    def _adopt_labels(self, booster: Booster) -> None:
        """A regressor has none."""
