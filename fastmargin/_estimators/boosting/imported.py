"""Models trained elsewhere, as estimators that predict, explain and export like our own."""

import math
import warnings
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
from sklearn.base import is_classifier

from fastmargin._estimators.boosted import BoostedClassifier, BoostedEstimator, BoostedRegressor
from fastmargin._estimators.counterparts import booster_like
from fastmargin._model.exchange.lightgbm.reader import read_lightgbm
from fastmargin._model.exchange.xgboost.reader import Saved, read_xgboost
from fastmargin._model.link import KINDS, MARGIN, SHARES, SIGMOIDS, Link
from fastmargin._model.model import Model
from fastmargin._parameters import N_JOBS, check_value
from fastmargin.losses import Logistic


class _Imported(BoostedEstimator):
    """As in the peers, an array holds category codes and a frame holds labels."""

    def __init__(self, *, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, **options: Any) -> NoReturn:
        """An imported model has no training parameters, so this raises a TypeError."""
        raise TypeError(
            "An imported model cannot be fitted. To boost on from it, give its raw "
            "scores as the offset of a FastMarginClassifier or FastMarginRegressor."
        )


class ImportedClassifier(_Imported, BoostedClassifier):
    """A classifier made by `from_lightgbm` or `from_xgboost`."""


class ImportedRegressor(_Imported, BoostedRegressor):
    """Any other model made by `from_lightgbm` or `from_xgboost`."""

    _links = tuple(kind for kind in KINDS if kind not in (MARGIN, SHARES))


def from_lightgbm(
    model: Any, *, n_jobs: int | None = None
) -> ImportedClassifier | ImportedRegressor:
    """A fitted estimator that predicts what a LightGBM model does.

    Parameters
    ----------
    model : path, str, bytes, Booster or estimator
        A file of `save_model`, its content, or a fitted model of LightGBM's or of the drop-in's.
        It need not be trusted: anything damaged or unsupported raises a ValueError that says why.
    n_jobs : int, optional
        The threads to predict with.
    """
    check_value("n_jobs", n_jobs, N_JOBS)
    is_estimator = hasattr(model, "get_params") and hasattr(type(model), "booster_")
    source = model.booster_ if is_estimator else model
    if hasattr(source, "model_to_string"):
        source = source.model_to_string()  # which ends at the best iteration
    elif isinstance(source, bytes | bytearray | memoryview):
        source = str(source, "utf-8", "surrogateescape") + "\n" * (b"\n" not in bytes(source))
    imported = read_lightgbm(source)
    if is_estimator:
        imported = _as_estimator(imported, is_classifier(model), getattr(model, "classes_", None))
    return estimator_for(imported, n_jobs)


def from_xgboost(
    model: Any, *, n_jobs: int | None = None
) -> ImportedClassifier | ImportedRegressor:
    """A fitted estimator that predicts what an XGBoost model does.

    Parameters
    ----------
    model : path, str, bytes, Booster or estimator
        A JSON or UBJSON file, its content, or a fitted model of XGBoost's or of the drop-in's.
        It need not be trusted: anything damaged or unsupported raises a ValueError that says why.
    n_jobs : int, optional
        The threads to predict with.
    """
    check_value("n_jobs", n_jobs, N_JOBS)
    is_estimator = hasattr(model, "get_booster")
    source = model.get_booster() if is_estimator else model
    saved = read_xgboost(source.save_raw("ubj") if hasattr(source, "save_raw") else source)
    if is_estimator:
        if model.missing is not None and not math.isnan(model.missing):
            raise ValueError(f"Cannot import a model with missing={model.missing!r}: use NaN.")
        kind = "classifier" if is_classifier(model) else "regressor"
        saved = replace(saved, estimator_type=kind, classes=getattr(model, "classes_", None))
    if saved.warning:
        warnings.warn(saved.warning, UserWarning, stacklevel=2)
    return estimator_for(_as_it_predicts(saved), n_jobs, saved.estimator_type == "classifier")


def _as_it_predicts(saved: Saved) -> Model:
    """XGBoost's estimators stop at the best iteration, and its Booster does not."""
    model, classifies = saved.model, saved.estimator_type == "classifier"
    if saved.estimator_type is None:
        return model if saved.classes is None else _as_estimator(model, True, saved.classes)
    if (best := saved.attributes.get("best_iteration")) is not None:
        if not (best.isdecimal() and len(best) < 11 and int(best) < model.n_rounds):
            raise ValueError(f"Cannot import this model: it has no best_iteration {best[:20]}.")
        model = model.rounds(0, int(best) + 1)
    if (
        classifies
        and saved.objective in ("binary:logitraw", "reg:logistic")
        and model.n_outputs == 1
    ):
        model = replace(model, link=Link(MARGIN, Logistic()), classes=np.arange(2))
    return _as_estimator(model, classifies, saved.classes)


def _as_estimator(model: Model, classifies: bool, classes: Any) -> Model:
    """With a classifier's own labels. A regressor of probabilities predicts those."""
    if model.classes is None:
        return model
    if not classifies and model.n_outputs == 1 and model.link.has_probabilities:
        return replace(model, link=Link(SIGMOIDS, model.link.loss), classes=None)
    if classes is None:
        return model
    labels = np.array(classes)
    if len(labels) == 1 == model.n_outputs:  # it saw only one class
        labels = labels.repeat(2)
    if len(labels) != len(model.classes):
        counts = f"{len(labels)} labels for {len(model.classes)} classes"
        raise ValueError(f"Cannot import this model: it has {counts}.")
    return replace(model, classes=labels)


def estimator_for(model: Model, n_jobs: int | None, classifies: bool = False) -> Any:
    """A fitted estimator around a model from elsewhere, with the parameters that it records.

    `classifies` tells several labels from several proportions, which the model alone does not.
    """
    has_labels = classifies and model.link.kind == SIGMOIDS and model.n_outputs > 1
    classifies = has_labels or model.classes is not None
    estimator = None if model.peer_inputs is not None else booster_like(model, classifies)
    if estimator is None:
        estimator = ImportedClassifier() if classifies else ImportedRegressor()
    estimator.n_jobs = n_jobs
    estimator._adopt(model)
    return estimator
