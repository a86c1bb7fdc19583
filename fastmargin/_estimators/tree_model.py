"""What every estimator made of trees can do once it is fitted."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from fastmargin._data.schema import Schema
from fastmargin._data.table import Table
from fastmargin._estimators import saving
from fastmargin._kernels.threads import team_for
from fastmargin._model.atomic import FilePath
from fastmargin._model.ensemble import Ensemble


class TreeModel(BaseEstimator):
    """A schema that encodes the user's data, and an ensemble that scores it."""

    n_jobs: int | None
    _schema: Schema
    _ensemble: Ensemble

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "_ensemble" in self.__dict__

    def __reduce__(self) -> tuple[Any, ...]:
        return saving.reduce_estimator(self)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the total gain of the splits."""
        gains = self.importances("gain")
        return gains / (gains.sum() or 1.0)

    def importances(self, kind: str = "gain") -> np.ndarray:
        """For each column, its splits' total "gain", number ("split") or Hessian ("cover")."""
        return self._fitted().importances(kind)

    def apply(self, X: Any) -> np.ndarray:
        """The leaf that each row reaches in each tree, as (rows, trees)."""
        table = self._encode(X)
        return self._ensemble.leaves(table, team_for(self.n_jobs))

    def save(self, path: FilePath) -> None:
        """Write the whole estimator to a file, atomically, for `fastmargin.load` to restore.

        Callables and CV splitters are kept by name only: the loaded model predicts the same, and
        a refit asks for them again.
        """
        self._fitted()
        saving.save(self, path)

    def _adopt(self, schema: Schema, ensemble: Ensemble) -> None:
        self._schema, self._ensemble = schema, ensemble
        self.n_features_in_ = schema.n_columns
        self.__dict__.pop("feature_names_in_", None)
        if schema.names is not None and all(isinstance(name, str) for name in schema.names):
            self.feature_names_in_ = np.array(schema.names, dtype=object)

    def _fitted(self) -> Ensemble:
        if "_ensemble" not in self.__dict__:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")
        return self._ensemble

    def _encode(self, X: Any) -> Table:
        self._fitted()
        return self._schema.encode(X, type(self).__name__)
