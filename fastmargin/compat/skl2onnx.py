"""Import this, and skl2onnx converts our tree estimators. Needs the extra "onnx"."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier

from fastmargin._estimators.tree_estimator import TreeEstimator, model_of
from fastmargin._extras import require
from fastmargin._model.exchange.common import refusal
from fastmargin._model.exchange.onnx import pipeline_step
from fastmargin._model.model import Model
from fastmargin.compat import lightgbm, sklearn, xgboost
from fastmargin.compat._shared.estimator import OpenEstimator

__all__: list[str] = []


def _exported_model(estimator: Any) -> Model:
    if isinstance(estimator, TreeEstimator):
        if is_classifier(estimator) and model_of(estimator).classes is None:
            raise refusal("ONNX", "a step of a pipeline cannot give several labels. Use to_onnx")
        return model_of(estimator)
    model = model_of(estimator.to_fastmargin())
    own = estimator._fitted_booster()._model if isinstance(estimator, OpenEstimator) else model
    if not is_classifier(estimator):  # under a logistic objective, it predicts probabilities
        return replace(model, link=own.link, classes=None)
    if own.link.kind != model.link.kind or model.classes is None:
        raise refusal(
            "ONNX",
            f"under its objective, this {type(estimator).__name__} predicts what none of "
            "fastmargin's own estimators does. Use to_fastmargin().to_onnx(raw_score=True)",
        )
    return model


def _declare_outputs(operator: Any) -> None:
    pipeline_step.declare_outputs(_exported_model(operator.raw_operator), operator)


def _convert(scope: Any, operator: Any, container: Any) -> None:
    pipeline_step.add_step(_exported_model(operator.raw_operator), scope, operator, container)


def _native_classes(base: type) -> Iterator[type]:
    """Not a user's subclass, which may predict otherwise."""
    subclasses: list[type] = base.__subclasses__()
    for each in subclasses:
        if each.__module__ == "fastmargin" or each.__module__.startswith("fastmargin._estimators."):
            yield from (each, *_native_classes(each))


def _register() -> None:
    register = require("skl2onnx", "onnx").update_registered_converter
    offered = (
        getattr(peer, name) for peer in (lightgbm, sklearn, xgboost) for name in peer.__all__
    )
    for each in (*_native_classes(TreeEstimator), *offered):
        if isinstance(each, type) and issubclass(each, ClassifierMixin | RegressorMixin):
            options = (
                pipeline_step.CLASSIFIER_OPTIONS
                if issubclass(each, ClassifierMixin)
                else pipeline_step.REGRESSOR_OPTIONS
            )
            register(
                each, f"fastmargin{each.__name__}", _declare_outputs, _convert, options=options
            )


_register()
