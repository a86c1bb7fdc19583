"""What LightGBM's and XGBoost's boosters share: a fitted estimator of ours, asked by rounds."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit

from fastmargin._data.schema import Schema
from fastmargin._data.table import Table
from fastmargin._training.objectives import regression_mean
from fastmargin.compat._shared.inputs import by_name_or_position, mark_missing
from fastmargin.compat._shared.options import refuse
from fastmargin.compat._shared.recipe import Link


def flatten(values: np.ndarray) -> np.ndarray:
    return values[:, 0] if values.shape[1] == 1 else values


def apply_link(estimator: Any, link: Link, scores: np.ndarray) -> np.ndarray:
    """Predictions shaped like the scores, so that two classes give the second's probability."""
    if link != "own":
        return expit(scores) if link == "sigmoid" else scores
    if not hasattr(estimator, "classes_"):
        return regression_mean(estimator.loss_, scores)
    return estimator._probabilities(scores)[:, -scores.shape[1] :]


def altered(estimator: Any, **attributes: Any) -> Any:
    """A shallow copy with some attributes replaced."""
    result = object.__new__(type(estimator))
    vars(result).update(vars(estimator), **attributes)
    return result


class Trained:
    """While it is being trained, a booster answers from its session's rounds so far."""

    _estimator: Any = None
    _session: Any = None
    _link: Link = "own"

    def __getstate__(self) -> dict[str, Any]:
        if self._session is None:
            return vars(self).copy()
        return vars(self) | {"_estimator": self._model, "_session": None}

    @property
    def _model(self) -> Any:
        if self._session is not None:
            if self._estimator is None or self._estimator.n_iter_ != self._session.n_rounds:
                self._estimator = self._session.model()
        elif self._estimator is None:
            raise ValueError("This booster holds no model: train or load one first.")
        return self._estimator

    @property
    def _n_rounds(self) -> int:
        return self._model.n_iter_ if self._session is None else self._session.n_rounds

    @property
    def _n_outputs(self) -> int:
        return self._model._ensemble.n_outputs

    def _follow(self, session: Any) -> None:
        self._session, self._link = session, session.loss.link

    def _detach(self) -> None:
        self._estimator, self._session = self._model, None

    def _part(self, start: int, stop: int, with_base: bool = True) -> Any:
        """The estimator of some rounds alone."""
        model, whole = self._model, self._model._ensemble
        if (start, stop, with_base) == (0, model.n_iter_, True):
            return model
        trees = whole.trees.select(start * whole.n_outputs, stop * whole.n_outputs)
        ensemble = replace(whole, trees=trees, base_scores=whole.base_scores * with_base)
        return altered(model, _ensemble=ensemble, n_iter_=len(trees) // whole.n_outputs)

    def _native(self, stop: int, classes: np.ndarray | None) -> Any:
        model = self._part(0, stop)
        if not hasattr(model, "classes_"):
            if self._link != "own" and self._n_outputs > 1:
                refuse("several targets in its own estimators")
            return altered(model)
        if classes is not None and len(classes) < 2:
            refuse("a single class in its own estimators")
        return altered(model, classes_=model.classes_ if classes is None else classes)

    def _encode(self, X: Any, by_name: bool, missing: float = math.nan) -> Table:
        model = self._model

        def encoder(schema: Schema, X: Any) -> Table:
            return (model if schema is model._schema else altered(model, _schema=schema))._encode(X)

        table = model._encode(X) if by_name else by_name_or_position(encoder, model._schema, X)
        return mark_missing(table, model._schema, missing)
