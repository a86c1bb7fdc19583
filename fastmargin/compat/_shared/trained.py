"""What the drop-ins share once trained: a Model, and the way to and from our own estimators."""

import math
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from fastmargin._data.table import Table
from fastmargin._estimators.boosting.imported import estimator_for
from fastmargin._model.category_codes import in_labels
from fastmargin._model.link import MARGIN, SIGMOIDS, SORTED, STEP, Link
from fastmargin._model.model import Model
from fastmargin._training.session import Session
from fastmargin.compat._shared import format_1
from fastmargin.compat._shared.inputs import by_name_or_position, mark_missing
from fastmargin.compat._shared.options import refuse
from fastmargin.losses import Hinge, Logistic


def as_native(model: Model, n_jobs: int | None = None, classes: np.ndarray | None = None) -> Any:
    """One of our estimators, which matches categories by label unless the model is from a file."""
    if "fastmargin" in model.parameters:
        model = with_native_link(in_labels(model))
    if model.classes is not None and classes is not None:
        model = replace(model, classes=classes)
    return estimator_for(model, n_jobs, classes is not None)


def with_native_link(model: Model) -> Model:
    """The link that our own estimator gives to these scores."""
    link = model.link
    if model.classes is not None and link.kind not in (MARGIN, SIGMOIDS):
        link = Link(MARGIN, Hinge() if link.kind == STEP else Logistic())
    elif model.classes is not None and model.n_outputs == 1:
        link = Link(MARGIN, link.loss)
    elif model.n_outputs > 1 and link.loss == "quantile":
        link = Link(SORTED, link.loss)
    return replace(model, link=link)


class Trained:
    """While it is being trained, a booster answers from its session's rounds so far."""

    _latest: Model | None = None
    _session: Session | None = None
    _n_jobs: int | None = None
    _labels: np.ndarray | None = None  # the classes of the estimator that trained it
    _numeric_categories: Collection[int] = ()  # only format 1 has these

    def __getstate__(self) -> dict[str, Any]:
        if self._session is None:
            return vars(self).copy()
        return vars(self) | {"_latest": self._model, "_session": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        estimator, link = vars(self).pop("_estimator", None), vars(self).pop("_link", "own")
        if estimator is not None:
            model = format_1.from_native(estimator, link)
            self._latest = format_1.upgraded(model, self._numeric_categories)
            self._n_jobs = estimator.n_jobs

    @property
    def _model(self) -> Model:
        session = self._session
        if session and (self._latest is None or self._latest.n_rounds != session.n_rounds):
            self._latest = session.model()
        if self._latest is None:
            raise ValueError("This booster holds no model: train or load one first.")
        return self._latest

    @property
    def _n_rounds(self) -> int:
        return (self._session or self._model).n_rounds

    def _in_codes(self, model: Model | None = None) -> Model:
        """The model, or part of it, for a file or for further training."""
        return format_1.in_codes(model or self._model, self._numeric_categories)

    def _detach(self) -> None:
        self._latest, self._session = self._model, None

    def _native(self, stop: int, classes: np.ndarray | None) -> Any:
        model = self._model.rounds(0, stop)
        quantiles = model.parameters.get("fastmargin", {}).get("quantile", 0)
        if (np.diff(np.ravel(quantiles)) < 0).any():
            refuse("falling quantiles in its own estimators", "List them in rising order.")
        if model.classes is not None and classes is not None and len(classes) < 2:
            refuse("a single class in its own estimators")
        return as_native(model, self._n_jobs, classes)

    def _encode(self, X: Any, by_name: bool, missing: float = math.nan) -> Table:
        model = self._model
        table = model.encode(X if by_name else by_name_or_position(X, model.schema))
        return mark_missing(table, model.schema, missing)
