"""Estimators in model files and pickles, under names that no later release will change."""

import copyreg
import importlib
import os
from numbers import Integral
from typing import Any

from sklearn.base import is_classifier

from fastmargin._estimators import format_1
from fastmargin._model.atomic import FilePath
from fastmargin._model.link import SIGMOIDS
from fastmargin._model.model import Model
from fastmargin._model.storage import container, values
from fastmargin._model.storage.checks import UNKNOWN, check_model, is_array, require
from fastmargin._model.storage.records import RECORD_NAMES, RECORDS

# Each stored name, and the module that now defines the class of that name. A file can make no
# other class, and entries are never removed.
ESTIMATORS = {
    "FastMarginClassifier": "fastmargin._estimators.boosting.classifier",
    "FastMarginRegressor": "fastmargin._estimators.boosting.regressor",
    "FastMarginRanker": "fastmargin._estimators.ranking.ranker",
    "FastMarginRankerCV": "fastmargin._estimators.ranking.search",
    "FastMarginSurvival": "fastmargin._estimators.survival.estimator",
    "FastMarginClassifierCV": "fastmargin._estimators.search.cross_validated",
    "FastMarginRegressorCV": "fastmargin._estimators.search.cross_validated",
    "FastForestClassifier": "fastmargin._estimators.forests.estimators",
    "FastForestRegressor": "fastmargin._estimators.forests.estimators",
    "FastTreeClassifier": "fastmargin._estimators.forests.estimators",
    "FastTreeRegressor": "fastmargin._estimators.forests.estimators",
    "HistogramBoostClassifier": "fastmargin._estimators.toolbox.histogram_boost",
    "ImportedClassifier": "fastmargin._estimators.boosting.imported",
    "ImportedRegressor": "fastmargin._estimators.boosting.imported",
}
# scikit-learn's notes on how an estimator is wired into others, which are no part of the model.
_WIRING = ("_metadata_request", "_sklearn_", "_skl_", "_parent_callback")


def save(estimator: Any, path: FilePath) -> None:
    path = os.fspath(path)
    if _stored_name(type(estimator)) is None:
        raise TypeError(
            f"A model file holds no code, so it cannot restore the subclass "
            f"{type(estimator).__qualname__}. Use pickle or joblib."
        )
    try:
        container.write(path, *values.dump(estimator, _dismantle))
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"Cannot save this model: {error}.") from None


def load(path: FilePath) -> Any:
    """Restore the estimator that `save` wrote. No code from the file is run.

    Raises a ValueError that says why if the file is truncated, altered, invalid or from a newer
    release.
    """
    try:
        return _parse(*container.read(path))
    except ValueError as error:
        raise ValueError(f"Cannot load {os.fspath(path)!r}: {str(error).rstrip('.')}.") from None


def _parse(description: bytes, data: bytes) -> Any:
    try:
        estimator = values.parse(description, data, _assemble)
        require(_stored_name(type(estimator)) and "_model" in vars(estimator), "nothing is fitted")
    except MemoryError:
        raise
    except Exception as error:  # content that is wrong in any way may upset any constructor
        raise ValueError(f"it holds an invalid model: {str(error)[:300]}") from None
    return estimator


def _stored_name(cls: type) -> str | None:
    is_listed = cls.__module__ == "fastmargin" and cls.__qualname__ in ESTIMATORS
    return cls.__qualname__ if is_listed else None


def _dismantle(value: Any) -> tuple[str, dict[str, Any]] | None:
    if (name := _stored_name(type(value))) is None:
        return None
    return name, {key: item for key, item in vars(value).items() if not key.startswith(_WIRING)}


def _new(name: str) -> Any:
    """Parameters that are newer than what was stored keep the defaults given here."""
    require(name in ESTIMATORS, f"{name!r} is not an estimator of this release of fastmargin")
    return getattr(importlib.import_module(ESTIMATORS[name]), name)()


def _assemble(name: str, attributes: dict[str, Any]) -> Any:
    estimator = _new(name)
    check_names(estimator, attributes)
    vars(estimator).update(format_1.upgraded(attributes))
    if "_model" in vars(estimator):
        check_fitted(estimator, estimator._model)
    return estimator


def check_names(owner: Any, attributes: dict[str, Any]) -> None:
    for key in attributes:
        inherited = next((vars(cls)[key] for cls in type(owner).__mro__ if key in vars(cls)), None)
        hides_code = key.startswith("__") or callable(inherited) or hasattr(inherited, "__get__")
        require(not hides_code, f"the attribute {key!r} would hide a method")


def check_fitted(estimator: Any, model: Any) -> None:
    require(type(model) is Model, "the model is missing")
    check_model(model)
    state, classes = vars(estimator), model.classes
    require(model.link.kind in estimator._links, "the link does not suit the estimator")
    require(state.get("n_features_in_") == model.schema.n_columns, "the columns do not match")
    if hasattr(estimator, "staged_predict"):
        require(state.get("n_iter_") == model.n_rounds, "n_iter_ does not match the trees")
        require(state.get("loss_") == model.link.loss, "loss_ is not the model's loss")
    require(isinstance(state.get("n_jobs"), Integral | None), "n_jobs is not a number of threads")
    if not is_classifier(estimator):
        require(classes is None, "the classes are out of place")
        return
    has_labels = model.link.kind == SIGMOIDS and model.n_outputs > 1
    require(classes is not None or has_labels, "the classes are out of place")
    shape = (model.n_outputs, 2) if classes is None else classes.shape
    require(
        is_array(state.get("classes_"), len(shape)) and state["classes_"].shape == shape,
        "the classes do not match the scores",
    )


def reduce_estimator(estimator: Any) -> tuple[Any, ...]:
    kind = _stored_name(type(estimator)) or type(estimator)
    return _restore, (container.VERSION, kind), estimator.__getstate__()


def _reduce_record(value: Any) -> tuple[Any, ...]:
    name = RECORD_NAMES[type(value)]
    return _restore, (container.VERSION, name, RECORDS[name].fields_of(value))


def _restore(version: int, kind: str | type, fields: dict[str, Any] | None = None) -> Any:
    """Every pickle calls this as `fastmargin._restore`, so that name and signature are frozen."""
    try:
        container.check_version(version)
    except ValueError as error:
        raise ValueError(f"Cannot unpickle this model: {error}.") from None
    if isinstance(kind, type):
        return object.__new__(kind)
    if fields is None:
        return _new(kind)
    require(kind in RECORDS, f"the record {kind!r} is {UNKNOWN}")
    return (RECORDS[kind].checked if kind == "link" else RECORDS[kind].build)(fields)


_restore.__module__ = "fastmargin"
for _cls in RECORD_NAMES:
    copyreg.pickle(_cls, _reduce_record)
