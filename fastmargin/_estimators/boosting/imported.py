"""Models trained by LightGBM, as estimators that predict, explain and export like our own."""

import os
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from fastmargin._data.table import Table
from fastmargin._estimators.boosted_model import BoostedClassifier, BoostedModel, BoostedRegressor
from fastmargin._model.atomic import FilePath
from fastmargin._model.exchange.lightgbm_import import (
    MOST_CHARACTERS,
    check_frame_categories,
    parse_lightgbm_text,
)
from fastmargin._model.exchange.lightgbm_inputs import encode_like_lightgbm, with_zeros_missing
from fastmargin._model.exchange.portable import Link, Portable, is_set_split
from fastmargin._model.storage.records import require
from fastmargin._parameters import N_JOBS, check_value


class _Imported(BoostedModel):
    """As in LightGBM, an array holds category codes and a frame holds labels."""

    _zero_is_missing: tuple[int, ...]
    _frame_categories: tuple[tuple, ...] | None
    _averaged: bool

    def __init__(self, *, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, **options: Any) -> NoReturn:
        """An imported model has no training parameters, so this raises a TypeError."""
        raise TypeError(
            "A model imported from LightGBM cannot be fitted. To boost on from it, give its raw "
            "scores as the offset of a FastMarginClassifier or FastMarginRegressor."
        )

    def _encode(self, X: Any) -> Table:
        trees, columns = self._fitted().trees, list(self._zero_is_missing)
        table = encode_like_lightgbm(X, self._schema, self._frame_categories or ())
        return with_zeros_missing(table, columns, trees) if columns else table

    def _trees_per_round(self) -> int:
        if self._averaged:
            raise ValueError("This model averages its trees, so it has no stages and no n_iter.")
        return super()._trees_per_round()

    def _category_labels(self) -> dict[int, tuple]:
        """The file does not say whose labels are whose, unless the splits use them all."""
        trees = self._ensemble.trees
        columns = np.unique(trees.column[is_set_split(trees)]).tolist()
        lists = self._frame_categories or ()
        return dict(zip(columns, lists, strict=True)) if len(columns) == len(lists) else {}

    def _portable(self) -> Portable:
        return replace(
            super()._portable(),
            zero_is_missing=self._zero_is_missing,
            frame_categories=self._frame_categories,
        )

    def _check_loaded(self) -> None:
        check_frame_categories(self._frame_categories or ())
        columns = self._zero_is_missing
        require(
            all(type(j) is int and 0 <= j < self._schema.n_columns for j in columns)
            and len(set(columns)) == len(columns),
            "the columns whose zeros are missing do not exist",
        )


class ImportedClassifier(_Imported, BoostedClassifier):
    """A LightGBM classifier, made by `from_lightgbm`. Its classes are 0, 1, 2 and so on."""

    _one_against_rest: bool

    def _probabilities(self, scores: np.ndarray) -> np.ndarray:
        if self._one_against_rest:
            return self.loss_.inverse_link(scores)
        return super()._probabilities(scores)

    def _link(self) -> Link:
        return Link.SIGMOIDS if self._one_against_rest else Link.MARGIN


class ImportedRegressor(_Imported, BoostedRegressor):
    """A LightGBM regressor or a model with a custom objective, made by `from_lightgbm`."""

    def _predictions(self, scores: np.ndarray) -> np.ndarray:
        return scores if scores.shape[1] > 1 else super()._predictions(scores)

    def _link(self) -> Link:
        return Link.IDENTITY if self._ensemble.n_outputs > 1 else super()._link()


def from_lightgbm(
    model: FilePath, *, n_jobs: int | None = None
) -> ImportedClassifier | ImportedRegressor:
    """A fitted estimator that predicts what a LightGBM model does.

    Parameters
    ----------
    model : str or path
        The text of `Booster.model_to_string`, or the path of a file from `Booster.save_model`.
        It need not be trusted: anything damaged or unsupported raises a ValueError that says why.
    n_jobs : int, optional
        The threads to predict with.
    """
    check_value("n_jobs", n_jobs, N_JOBS)
    try:
        imported = parse_lightgbm_text(_text_of(model))
    except ValueError as error:
        raise ValueError(f"Cannot import this LightGBM model: {str(error).rstrip('.')}.") from None
    parts = imported.model
    estimator: ImportedClassifier | ImportedRegressor
    if parts.classes is None:
        estimator = ImportedRegressor(n_jobs=n_jobs)
    else:
        estimator = ImportedClassifier(n_jobs=n_jobs)
        estimator.classes_, estimator._one_against_rest = parts.classes, parts.link == Link.SIGMOIDS
    estimator.loss_, estimator._averaged = parts.loss, imported.averaged
    estimator._zero_is_missing = parts.zero_is_missing
    estimator._frame_categories = parts.frame_categories
    estimator.n_iter_ = len(parts.ensemble.trees) // parts.ensemble.n_outputs
    estimator._adopt(parts.schema, parts.ensemble)
    return estimator


def _text_of(model: FilePath) -> str:
    if isinstance(model, str) and ("\n" in model or not model):
        return model.removeprefix("\ufeff")
    if not isinstance(model, str | os.PathLike):
        raise TypeError(
            f"model must be a path or the text of model_to_string(), not {type(model).__name__}."
        )
    size = os.path.getsize(model)
    require(size <= MOST_CHARACTERS, f"it is longer than {MOST_CHARACTERS:,} bytes")
    try:
        with open(model, encoding="utf-8-sig") as file:
            return file.read(size)
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text") from None
