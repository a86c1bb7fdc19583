"""XGBoost's scikit-learn classifier."""

from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin

from fastmargin._data.schema import count_rows
from fastmargin._data.targets import encode_labels, recode_labels
from fastmargin.compat._shared.inputs import labels_to_continue, target_count
from fastmargin.compat.xgboost._booster.booster import Booster
from fastmargin.compat.xgboost._estimators.fitted import IterationRange
from fastmargin.compat.xgboost._estimators.model import XGBModel
from fastmargin.compat.xgboost._matrix.batches import as_table


class XGBClassifier(ClassifierMixin, XGBModel):
    """Takes the parameters of `xgboost.XGBClassifier`, and labels of any type."""

    classes_: np.ndarray
    _kind = "classifier"

    def __init__(self, *, objective: Any = "binary:logistic", **kwargs: Any) -> None:
        super().__init__(objective=objective, **kwargs)

    @property
    def n_classes_(self) -> int:
        return len(self.classes_)

    def predict(
        self,
        X: Any,
        *,
        output_margin: bool = False,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: IterationRange = None,
    ) -> np.ndarray:
        """The most probable classes or, with several targets, a 0 or a 1 for each."""
        result = super().predict(
            X,
            output_margin=output_margin,
            validate_features=validate_features,
            base_margin=base_margin,
            iteration_range=iteration_range,
        )
        objective = self.get_booster()._objective
        if output_margin:
            return result
        if objective == "multi:softmax":
            return self.classes_.take(result.astype(np.intp), mode="clip")
        if objective == "multi:softprob":
            return self.classes_.take(result.argmax(axis=1), mode="clip")
        if result.ndim == 2:
            return (result > 0.5).astype(np.float64)
        return self.classes_.take(result > 0.5, mode="clip")

    def predict_proba(
        self,
        X: Any,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: IterationRange = None,
    ) -> np.ndarray:
        """The probabilities, as (rows, classes) or, with several targets, (rows, targets)."""
        gives_classes = self.get_booster()._objective == "multi:softmax"
        result = super().predict(
            X,
            output_margin=gives_classes,
            validate_features=validate_features,
            base_margin=base_margin,
            iteration_range=iteration_range,
        )
        if gives_classes:
            return softmax(result, axis=1)
        return result if result.ndim == 2 else np.column_stack([1 - result, result])

    def _training_params(self) -> dict[str, Any]:
        params = super()._training_params()
        objective = params["objective"] = params.get("objective") or "binary:logistic"
        if self.n_classes_ > 2:
            params["num_class"] = self.n_classes_
            if objective.startswith(("binary:logi", "reg:")):
                params["objective"] = "multi:softprob"
        return params

    def _learn_labels(self, X: Any, y: Any, earlier: Any, known: Any) -> Any:
        if target_count(y) > 1:
            self.classes_ = np.arange(2)
            return y
        classes, codes = encode_labels(y, count_rows(as_table(X)))
        if earlier is not None:
            n_classes = max(2, earlier._model.n_outputs)
            if known is None and len(classes) < n_classes:  # XGBoost's labels are the codes
                known = np.arange(n_classes)
            classes, codes = labels_to_continue(y, len(codes), n_classes, known)
        are_codes = classes.tolist() == list(range(len(classes)))
        self.classes_ = np.arange(len(classes)) if are_codes else classes
        return codes

    def _labels(self, X: Any, y: Any) -> Any:
        if target_count(y) > 1:
            return y
        return recode_labels(y, self.classes_, count_rows(as_table(X)), "The y of an eval set")

    def _adopt_labels(self, booster: Booster) -> None:
        kind = booster._objective.split(":")[0]
        if booster._labels is None and kind not in ("binary", "multi"):
            raise TypeError("XGBClassifier cannot load the model of a regressor.")
        codes = np.arange(booster._model.n_outputs if kind == "multi" else 2)
        self.classes_ = codes if booster._labels is None else booster._labels
