"""LightGBM's classifier."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from fastmargin._data.targets import encode_labels, recode_labels
from fastmargin.compat._shared.inputs import labels_to_continue, weighted_by_class
from fastmargin.compat.lightgbm._estimators.model import LGBMModel
from fastmargin.compat.lightgbm._log import warn
from fastmargin.compat.lightgbm._parameters import with_value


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
            warn("A custom objective has no link, so these are raw scores.")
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

    def _training_params(self, eval_metrics: list[str], given: dict[str, Any]) -> dict[str, Any]:
        kind = (
            "multi" if self.n_classes_ > 2 or self.get_params().get("num_class") == 2 else "binary"
        )
        suited = {
            f"{prefix}{name}": f"{kind}_{name}"
            for prefix in ("", "binary_", "multi_")
            for name in ("logloss", "error")
        }
        params = super()._training_params([suited.get(name, name) for name in eval_metrics], given)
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
