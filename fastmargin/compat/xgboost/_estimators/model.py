"""What XGBoost's estimators share, and its regressor."""

import contextlib
import inspect
import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import Tags

from fastmargin._model.atomic import FilePath
from fastmargin._model.exchange.xgboost.reader import Source
from fastmargin._model.exchange.xgboost.writer import estimator_attribute
from fastmargin._parameters import all_or_nothing, seed_from
from fastmargin.compat._shared.estimator import OpenEstimator
from fastmargin.compat._shared.options import as_list, item_for_set, refuse
from fastmargin.compat.xgboost._booster.booster import Booster
from fastmargin.compat.xgboost._matrix.matrix import BorrowedMatrix, DMatrix
from fastmargin.compat.xgboost._objectives import base_score_of
from fastmargin.compat.xgboost._training.train import earlier_booster, train

_NOT_FOR_TRAIN = (
    "n_estimators",
    "importance_type",
    "missing",
    "enable_categorical",
    "feature_types",
    "feature_weights",
    "early_stopping_rounds",
    "callbacks",
)
# The fitted booster takes any other parameter at once, for `update`.
_ONLY_FOR_FIT = {
    *_NOT_FOR_TRAIN,
    "objective",
    "base_score",
    "num_class",
    "quantile_alpha",
    "eval_metric",
}
IterationRange = tuple[int, int] | None


class XGBModel(OpenEstimator):
    """Takes XGBoost's parameters. None is XGBoost's default."""

    n_estimators: int | None
    objective: Any
    n_jobs: int | None
    missing: float
    importance_type: str | None
    feature_types: Any

    def __init__(
        self,
        *,
        max_depth: int | None = None,
        max_leaves: int | None = None,
        max_bin: int | None = None,
        grow_policy: str | None = None,
        learning_rate: float | None = None,
        n_estimators: int | None = None,
        verbosity: int | None = None,
        objective: Any = None,
        booster: str | None = None,
        tree_method: str | None = None,
        n_jobs: int | None = None,
        gamma: float | None = None,
        min_child_weight: float | None = None,
        max_delta_step: float | None = None,
        subsample: float | None = None,
        sampling_method: str | None = None,
        colsample_bytree: float | None = None,
        colsample_bylevel: float | None = None,
        colsample_bynode: float | None = None,
        reg_alpha: float | None = None,
        reg_lambda: float | None = None,
        scale_pos_weight: float | None = None,
        base_score: Any = None,
        random_state: Any = None,
        missing: float = math.nan,
        num_parallel_tree: int | None = None,
        monotone_constraints: Any = None,
        interaction_constraints: Any = None,
        importance_type: str | None = None,
        device: str | None = None,
        validate_parameters: bool | None = None,
        enable_categorical: bool = False,
        feature_types: Any = None,
        feature_weights: Any = None,
        max_cat_to_onehot: int | None = None,
        max_cat_threshold: int | None = None,
        multi_strategy: str | None = None,
        eval_metric: Any = None,
        early_stopping_rounds: int | None = None,
        callbacks: Any = None,
        **kwargs: Any,
    ) -> None:
        self._keep_arguments(locals())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = not isinstance(self, ClassifierMixin)
        return tags

    @all_or_nothing
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        base_margin: Any = None,
        eval_set: Any = None,
        verbose: bool | int | None = True,
        xgb_model: Any = None,
        sample_weight_eval_set: Any = None,
        base_margin_eval_set: Any = None,
        feature_weights: Any = None,
        eval_metric: Any = None,
        early_stopping_rounds: int | None = None,
        callbacks: Any = None,
    ) -> Self:
        """Grow the trees. The last three arguments are those of XGBoost 1."""
        own = self.get_params()
        if feature_weights is not None or own["feature_weights"] is not None:
            refuse("feature_weights")
        earlier = None if xgb_model is None else earlier_booster(xgb_model)
        known = getattr(xgb_model, "classes_", earlier and earlier._labels)
        labels = self._learn_labels(X, y, earlier, known)
        dtrain = self._matrix(X, labels, sample_weight, base_margin)
        evals, pairs = [], list(eval_set or ())
        weights = _for_each_set(sample_weight_eval_set, len(pairs), "sample_weight_eval_set")
        margins = _for_each_set(base_margin_eval_set, len(pairs), "base_margin_eval_set")
        for k, ((X_k, y_k), weight, margin) in enumerate(zip(pairs, weights, margins, strict=True)):
            same = X_k is X and y_k is y and weight is sample_weight and margin is base_margin
            matrix = dtrain if same else self._matrix(X_k, self._labels(X_k, y_k), weight, margin)
            evals.append((matrix, f"validation_{k}"))
        metrics = as_list(eval_metric or own["eval_metric"])
        history: dict[str, Any] = {}
        self._Booster = train(
            self._training_params() | {"eval_metric": [m for m in metrics if not callable(m)]},
            dtrain,
            self.get_num_boosting_rounds(),
            evals,
            _on_matrices(self.objective) if callable(self.objective) else None,
            early_stopping_rounds=early_stopping_rounds or own["early_stopping_rounds"],
            evals_result=history,
            verbose_eval=verbose,
            xgb_model=earlier,
            callbacks=as_list(callbacks or own["callbacks"]),
            custom_metric=_as_one_metric([m for m in metrics if callable(m)]),
        )
        self._Booster._labels = getattr(self, "classes_", None)
        self.__dict__.pop("evals_result_", None)
        if history:
            self.evals_result_ = history
        return self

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

    def set_params(self, **params: Any) -> Self:
        """Set any parameter of XGBoost's. They are checked by `fit`."""
        super().set_params(**params)
        if self.__sklearn_is_fitted__():
            for name in sorted(params.keys() - _ONLY_FOR_FIT):
                with contextlib.suppress(ValueError, TypeError):
                    self.get_booster().set_param(name, params[name])
        return self

    def get_booster(self) -> Booster:
        return self._fitted_booster()

    def to_fastmargin(self) -> Any:
        """The trees that `predict` uses, as one of fastmargin's own fitted estimators."""
        if self.missing is not None and not math.isnan(self.missing):
            refuse(f"missing={self.missing!r} in its own estimators", "Use NaN.")
        booster = self.get_booster()
        _, stop = booster._rounds(self._range(None))
        return booster._native(stop, getattr(self, "classes_", None))

    def get_xgb_params(self) -> dict[str, Any]:
        """The parameters that `train` takes."""
        pairs = self.get_params().items()
        params = {
            name: each for name, each in pairs if not (name in _NOT_FOR_TRAIN or callable(each))
        }
        if isinstance(params["random_state"], np.random.RandomState | np.random.Generator):
            params["random_state"] = seed_from(params["random_state"])
        return params

    def get_num_boosting_rounds(self) -> int:
        return 100 if self.n_estimators is None else self.n_estimators

    def evals_result(self) -> dict[str, Any]:
        """Each metric's history, by the name of the set and of the metric."""
        if "evals_result_" not in vars(self):
            raise ValueError("There are no results, since fit was given no eval_set.")
        return self.evals_result_

    def save_model(self, fname: FilePath) -> None:
        """As `Booster.save_model`, with the kind of estimator and its classes."""
        booster = self.get_booster().copy()
        booster._labels = getattr(self, "classes_", None)
        booster.set_attr(scikit_learn=estimator_attribute(is_classifier(self)))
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

    def _matrix(self, X: Any, y: Any, weight: Any, margin: Any) -> DMatrix:
        options = {"missing": self.missing, "feature_types": self.feature_types}
        return BorrowedMatrix(X, y, weight=weight, base_margin=margin, **options)

    def _training_params(self) -> dict[str, Any]:
        return self.get_xgb_params()

    def _range(self, iteration_range: IterationRange) -> tuple[int, int]:
        if iteration_range is not None and iteration_range[1]:
            return iteration_range
        best = self.get_booster().attr("best_iteration")
        return 0, 0 if best is None else int(best) + 1

    def _learn_labels(self, X: Any, y: Any, earlier: Any, known: Any) -> Any:
        return y

    def _labels(self, X: Any, y: Any) -> Any:
        return y

    def _adopt_labels(self, booster: Booster) -> None:
        """A regressor has none."""


class XGBRegressor(RegressorMixin, XGBModel):
    """Takes the parameters of `xgboost.XGBRegressor`."""

    def __init__(self, *, objective: Any = "reg:squarederror", **kwargs: Any) -> None:
        super().__init__(objective=objective, **kwargs)


def _for_each_set(values: Any, n_sets: int, name: str) -> list:
    if isinstance(values, list | tuple) and len(values) != n_sets and n_sets:
        raise ValueError(f"{name} must be a list with one item for each of {n_sets} eval sets.")
    return [item_for_set(values, k, n_sets, name) for k in range(n_sets)]


def _call(function: Callable[..., Any], predictions: np.ndarray, matrix: DMatrix) -> Any:
    weight = matrix.get_weight()
    weights = {"sample_weight": weight} if weight.size else {}
    return function(matrix.get_label(), predictions, **weights)


def _on_matrices(objective: Callable[..., Any]) -> Callable[[np.ndarray, DMatrix], Any]:
    takes_weights = "sample_weight" in inspect.signature(objective).parameters

    def adapted(scores: np.ndarray, matrix: DMatrix) -> Any:
        if matrix._weight is not None and not takes_weights:
            raise ValueError("With sample_weight, a custom objective needs that parameter too.")
        return _call(objective, scores, matrix)

    return adapted


def _as_one_metric(functions: list) -> Callable[[np.ndarray, DMatrix], list] | None:
    def figures(predictions: np.ndarray, matrix: DMatrix) -> list:
        return [
            (getattr(f, "__name__", "custom"), _call(f, predictions, matrix)) for f in functions
        ]

    return figures if functions else None
