"""LightGBM's scikit-learn estimators."""

import inspect
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from fastmargin._data.schema import count_rows
from fastmargin._data.targets import as_values, encode_labels, recode_labels
from fastmargin._parameters import all_or_nothing, seed_from
from fastmargin.compat._shared.errors import warn_caller
from fastmargin.compat._shared.estimator import OpenEstimator
from fastmargin.compat._shared.inputs import labels_to_continue, weighted_by_class
from fastmargin.compat._shared.options import as_list, item_for_set, refuse
from fastmargin.compat.lightgbm._booster import Booster
from fastmargin.compat.lightgbm._dataset import Dataset
from fastmargin.compat.lightgbm._parameters import spellings, with_default, with_value
from fastmargin.compat.lightgbm._training import earlier_booster, train
from fastmargin.compat.lightgbm.callback import log_evaluation, record_evaluation


class LGBMModel(OpenEstimator):
    """Takes LightGBM's parameters, under any of their aliases."""

    n_estimators: int
    class_weight: Any
    importance_type: str
    n_jobs: int | None

    def __init__(
        self,
        *,
        boosting_type: str = "gbdt",
        num_leaves: int = 31,
        max_depth: int = -1,
        learning_rate: float = 0.1,
        n_estimators: int = 100,
        subsample_for_bin: int = 200_000,
        objective: Any = None,
        class_weight: Any = None,
        min_split_gain: float = 0.0,
        min_child_weight: float = 1e-3,
        min_child_samples: int = 20,
        subsample: float = 1.0,
        subsample_freq: int = 0,
        colsample_bytree: float = 1.0,
        reg_alpha: float = 0.0,
        reg_lambda: float = 0.0,
        random_state: Any = None,
        n_jobs: int | None = None,
        importance_type: str = "split",
        **kwargs: Any,
    ) -> None:
        self._keep_arguments(locals())

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        init_score: Any = None,
        eval_set: Any = None,
        eval_names: Any = None,
        eval_sample_weight: Any = None,
        eval_init_score: Any = None,
        eval_metric: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        callbacks: Any = None,
        init_model: Any = None,
        *,
        eval_X: Any = None,
        eval_y: Any = None,
        early_stopping_rounds: int | None = None,
        verbose: bool | int = False,
    ) -> Self:
        """Grow the trees. The last two arguments are those of LightGBM 3."""
        return self._fit({**locals(), "eval_class_weight": None})

    def predict(
        self,
        X: Any,
        raw_score: bool = False,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        pred_leaf: bool = False,
        pred_contrib: bool = False,
        validate_features: bool = False,
        **kwargs: Any,
    ) -> Any:
        """Predictions, raw scores, leaves or SHAP values, by default up to the best iteration."""
        booster = self.booster_
        if self.n_jobs not in (None, booster._n_jobs):
            kwargs = with_default(kwargs, "num_threads", self.n_jobs)
        wanted = raw_score, pred_leaf, pred_contrib
        return booster.predict(
            X, start_iteration, num_iteration, *wanted, False, validate_features, **kwargs
        )

    def to_fastmargin(self) -> Any:
        """The same trees as one of fastmargin's own fitted estimators, to explain or export."""
        return self.booster_._native(self.n_iter_, getattr(self, "classes_", None))

    @property
    def booster_(self) -> Booster:
        return self._fitted_booster()

    @property
    def best_iteration_(self) -> int:
        """Counted from 1, and 0 without early stopping."""
        return self.booster_.best_iteration

    @property
    def best_score_(self) -> dict[str, Any]:
        return self.booster_.best_score

    @property
    def n_estimators_(self) -> int:
        return self.booster_.current_iteration()

    @property
    def n_features_(self) -> int:
        return self.booster_.num_feature()

    n_iter_, n_features_in_ = n_estimators_, n_features_

    @property
    def feature_importances_(self) -> np.ndarray:
        return self.booster_.feature_importance(self.importance_type)

    @property
    def feature_name_(self) -> list[str]:
        return self.booster_.feature_name()

    @property
    def feature_names_in_(self) -> np.ndarray:
        if self.booster_._model.schema.names is None:
            raise AttributeError("feature_names_in_ needs training data with column names.")
        return np.array(self.feature_name_)

    @all_or_nothing
    def _fit(self, given: dict[str, Any]) -> Self:
        X, y, init_score = given["X"], given["y"], given["init_score"]
        earlier = None if given["init_model"] is None else earlier_booster(given["init_model"])
        known = getattr(given["init_model"], "classes_", earlier and earlier._labels)
        labels, weight = self._learn_labels(
            y, count_rows(X), given["sample_weight"], earlier, known
        )
        train_set = Dataset(X, labels, weight=weight, init_score=init_score)
        train_set.set_feature_name(given["feature_name"])
        train_set.set_categorical_feature(given["categorical_feature"])
        eval_metrics = as_list(given["eval_metric"])
        params = self._training_params([name for name in eval_metrics if not callable(name)])
        if given["early_stopping_rounds"] is not None:
            params = with_value(params, "early_stopping_round", given["early_stopping_rounds"])
        self.evals_result_: dict[str, Any] = {}
        ours = [record_evaluation(self.evals_result_), log_evaluation(int(given["verbose"] or 0))]
        self._Booster = train(
            params,
            train_set,
            self.n_estimators,
            self._valid_sets(given, train_set),
            given["eval_names"],
            [_on_datasets(function) for function in eval_metrics if callable(function)],
            earlier,
            callbacks=as_list(given["callbacks"]) + ours,
        )
        self._Booster._labels, self.fitted_ = getattr(self, "classes_", None), True
        return self

    def _valid_sets(self, given: dict[str, Any], train_set: Dataset) -> list[Dataset]:
        pairs, sets = _eval_pairs(given["eval_set"], given["eval_X"], given["eval_y"]), []
        for position, (X, y) in enumerate(pairs):
            weight, class_weight, init_score = (
                item_for_set(given[name], position, len(pairs), name)
                for name in ("eval_sample_weight", "eval_class_weight", "eval_init_score")
            )
            if X is given["X"] and y is given["y"]:
                sets.append(train_set)
            else:
                labels, weight = self._read_labels(y, count_rows(X), weight, class_weight)
                sets.append(Dataset(X, labels, weight=weight, init_score=init_score))
        return sets

    def _training_params(self, eval_metrics: list[str]) -> dict[str, Any]:
        params = self.get_params()
        for name in ("n_estimators", "class_weight", "importance_type"):
            params.pop(name, None)
        if isinstance(params["random_state"], np.random.RandomState | np.random.Generator):
            params["random_state"] = seed_from(params["random_state"]) % 2**31
        found, (usual, usual_metric) = spellings(params), self._usual_objective()
        objective = self.objective_ = (
            params[found["objective"][-1]] if "objective" in found else usual
        )
        if "metric" in found:
            metrics = as_list(params[found["metric"][0]])
        else:
            metrics = [usual_metric if callable(objective) else objective]
        params = with_value(
            params, "metric", [m for m in eval_metrics if m not in metrics] + metrics
        )
        objective = _on_datasets(objective) if callable(objective) else objective
        return with_value(params, "objective", objective)

    def _usual_objective(self) -> tuple[str, str]:
        return "regression", "l2"

    def _learn_labels(
        self, y: Any, n_rows: int, weight: Any, earlier: Any, known: Any
    ) -> tuple[np.ndarray, Any]:
        return self._read_labels(y, n_rows, weight, self.class_weight)

    def _read_labels(
        self, y: Any, n_rows: int, weight: Any, class_weight: Any
    ) -> tuple[np.ndarray, Any]:
        if class_weight is not None:
            refuse("class_weight in a regressor", "Use sample_weight.")
        return as_values(y, n_rows), weight


class LGBMRegressor(RegressorMixin, LGBMModel):
    """Takes the parameters of `lightgbm.LGBMRegressor`, under any of their aliases."""


class LGBMClassifier(ClassifierMixin, LGBMModel):
    """Takes the parameters of `lightgbm.LGBMClassifier`, under any of their aliases."""

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        init_score: Any = None,
        eval_set: Any = None,
        eval_names: Any = None,
        eval_sample_weight: Any = None,
        eval_class_weight: Any = None,
        eval_init_score: Any = None,
        eval_metric: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        callbacks: Any = None,
        init_model: Any = None,
        *,
        eval_X: Any = None,
        eval_y: Any = None,
        early_stopping_rounds: int | None = None,
        verbose: bool | int = False,
    ) -> Self:
        """Grow the trees. The last two arguments are those of LightGBM 3."""
        return self._fit(locals())

    def predict(
        self,
        X: Any,
        raw_score: bool = False,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        pred_leaf: bool = False,
        pred_contrib: bool = False,
        validate_features: bool = False,
        **kwargs: Any,
    ) -> Any:
        """The most probable classes, unless something else is asked for."""
        rest = start_iteration, num_iteration, pred_leaf, pred_contrib, validate_features
        result = self.predict_proba(X, raw_score, *rest, **kwargs)
        if raw_score or pred_leaf or pred_contrib or callable(self.objective_):
            return result
        return self.classes_.take(result.argmax(axis=1), mode="clip")

    def predict_proba(
        self,
        X: Any,
        raw_score: bool = False,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        pred_leaf: bool = False,
        pred_contrib: bool = False,
        validate_features: bool = False,
        **kwargs: Any,
    ) -> Any:
        """The probabilities, as (rows, classes), unless something else is asked for."""
        rest = start_iteration, num_iteration, pred_leaf, pred_contrib, validate_features
        result = LGBMModel.predict(self, X, raw_score, *rest, **kwargs)
        if raw_score or pred_leaf or pred_contrib:
            return result
        if callable(self.objective_):
            warn_caller("A custom objective has no link, so these are raw scores.")
            return result
        return result if result.ndim == 2 else np.column_stack([1 - result, result])

    def decision_function(
        self,
        X: Any,
        *,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        validate_features: bool = False,
        **kwargs: Any,
    ) -> np.ndarray:
        """The raw scores."""
        return LGBMModel.predict(
            self, X, True, start_iteration, num_iteration, False, False, validate_features, **kwargs
        )

    def _training_params(self, eval_metrics: list[str]) -> dict[str, Any]:
        kind = (
            "multi" if self.n_classes_ > 2 or self.get_params().get("num_class") == 2 else "binary"
        )
        suited = {
            f"{prefix}{name}": f"{kind}_{name}"
            for prefix in ("", "binary_", "multi_")
            for name in ("logloss", "error")
        }
        params = super()._training_params([suited.get(name, name) for name in eval_metrics])
        return with_value(params, "num_class", self.n_classes_) if self.n_classes_ > 2 else params

    def _usual_objective(self) -> tuple[str, str]:
        return (
            ("multiclass", "multi_logloss") if self.n_classes_ > 2 else ("binary", "binary_logloss")
        )

    def _learn_labels(
        self, y: Any, n_rows: int, weight: Any, earlier: Any, known: Any
    ) -> tuple[np.ndarray, Any]:
        if earlier is None:
            self.classes_, codes = encode_labels(y, n_rows)
        else:
            n_classes = max(2, earlier._model.n_outputs)
            self.classes_, codes = labels_to_continue(y, n_rows, n_classes, known)
        self.n_classes_ = len(self.classes_)
        return codes, weighted_by_class(weight, self.class_weight, self.classes_, codes)

    def _read_labels(
        self, y: Any, n_rows: int, weight: Any, class_weight: Any
    ) -> tuple[np.ndarray, Any]:
        codes = recode_labels(y, self.classes_, n_rows, "The y of an eval set")
        return codes, weighted_by_class(weight, class_weight, self.classes_, codes)


def _eval_pairs(eval_set: Any, eval_X: Any, eval_y: Any) -> list:
    if eval_X is None and eval_y is None:
        return [eval_set] if isinstance(eval_set, tuple) else as_list(eval_set)
    if eval_set is not None or eval_X is None or eval_y is None:
        raise ValueError("Give either eval_set, or both eval_X and eval_y.")
    if not isinstance(eval_X, tuple):
        return [(eval_X, eval_y)]
    if not isinstance(eval_y, tuple) or len(eval_X) != len(eval_y):
        raise ValueError("If eval_X is a tuple, eval_y must be a tuple of the same length.")
    return list(zip(eval_X, eval_y, strict=True))


def _on_datasets(function: Callable[..., Any]) -> Callable[[np.ndarray, Dataset], Any]:
    """From a function of (y_true, y_pred[, weight[, group]]) to one that `train` can call."""
    n_arguments = len(inspect.signature(function).parameters)
    if not 2 <= n_arguments <= 4:
        raise TypeError(
            f"A custom objective or metric takes 2, 3 or 4 arguments, not {n_arguments}."
        )

    def adapted(predictions: np.ndarray, dataset: Dataset) -> Any:
        arguments = dataset.get_label(), predictions, dataset.get_weight(), None
        return function(*arguments[:n_arguments])

    return adapted
