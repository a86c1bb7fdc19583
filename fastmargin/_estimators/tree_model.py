"""What every estimator made of trees can do once it is fitted."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from fastmargin._data.schema import Schema
from fastmargin._data.table import Table
from fastmargin._estimators import saving
from fastmargin._kernels.runtime.threads import team_for
from fastmargin._model.atomic import FilePath, write_atomically
from fastmargin._model.display import as_explanation, unranked
from fastmargin._model.ensemble import Ensemble
from fastmargin._model.exchange.lightgbm_export import to_lightgbm_text
from fastmargin._model.exchange.onnx_export import to_onnx_model
from fastmargin._model.exchange.portable import Link, Portable
from fastmargin._model.table import tree_table
from fastmargin.losses import MarginLoss
from fastmargin.losses._probabilities import LOG_LINK_LOSSES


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

    def contributions(self, X: Any) -> np.ndarray:
        """Exact SHAP values, then the expected score: each row of these sums to a raw score.

        The shape is (rows, columns + 1), or (rows, outputs, columns + 1) for several scores. The
        columns are in their order at fit, and an absent one is averaged over the training rows.
        """
        table = self._encode(X)
        values = self._ensemble.contributions(table, team_for(self.n_jobs))
        return values[:, 0] if values.shape[1] == 1 else values

    def explain(self, X: Any) -> Any:
        """`contributions` as a `shap.Explanation`, which `shap.plots` take. Needs the extra "shap".

        Its shape is (rows, columns), or (rows, columns, outputs) for several scores.
        """
        table, ensemble = self._encode(X), self._fitted()
        classes = getattr(self, "classes_", None)
        return as_explanation(
            ensemble.contributions(table, team_for(self.n_jobs)),
            table,
            self._schema,
            self._category_labels(),
            np.nan if ensemble.absent_is_missing else 0.0,
            [str(name) for name in (range(ensemble.n_outputs) if classes is None else classes)],
        )

    def tree_table(self) -> dict[str, np.ndarray]:
        """A row for each node of each tree, as a dict of columns that `pandas.DataFrame` takes.

        A row goes `left` if its `feature` is at most `threshold` or among `categories`, and by
        `missing` if it has no value. Dates and durations are in seconds, dates since 1970.
        """
        ensemble, schema = self._fitted(), self._schema
        table = tree_table(ensemble, schema.names, self._category_labels())
        for j, landmarks in zip(schema.ranked_columns, schema.landmarks, strict=True):
            nodes = ensemble.trees.column == j
            table["threshold"][nodes] = unranked(table["threshold"][nodes], landmarks)
        return table

    def to_lightgbm(self, path: FilePath | None = None, *, raw_score: bool = False) -> str:
        """The model in LightGBM's text format, which treelite, tl2cgen and shap read too.

        What the format cannot express raises a ValueError that says why.

        Parameters
        ----------
        path : str or path, optional
            Write the text there too.
        raw_score : bool, default=False
            Leave out the link, so that the export predicts raw scores.
        """
        text = to_lightgbm_text(self._portable().raw() if raw_score else self._portable())
        if path is not None:
            write_atomically(path, [text.encode()])
        return text

    def to_onnx(self, path: FilePath | None = None, *, raw_score: bool = False) -> Any:
        """The model as an `onnx.ModelProto`, in float64. Needs the extra "onnx".

        The input is a matrix "X" or, if any column holds text, a vector for each column by its
        name. The outputs are "predictions", or "label" and "probabilities". The parameters are
        as in `to_lightgbm`.
        """
        graph = to_onnx_model(self._portable().raw() if raw_score else self._portable())
        if path is not None:
            write_atomically(path, [graph.SerializeToString()])
        return graph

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

    def _category_labels(self) -> dict[int, tuple]:
        return self._schema.labels_by_column

    def _link(self) -> Link:
        loss = getattr(self, "loss_", None)
        if isinstance(loss, MarginLoss):
            return Link.MARGIN
        if hasattr(self, "classes_"):
            return Link.SHARES
        if self._ensemble.n_outputs > 1:
            return Link.SORTED
        return Link.EXP if loss in LOG_LINK_LOSSES else Link.IDENTITY

    def _portable(self) -> Portable:
        ensemble = self._fitted()
        loss, classes, costs = map(vars(self).get, ("loss_", "classes_", "_costs"))
        return Portable(self._schema, ensemble, self._link(), loss, classes, costs)

    def _check_loaded(self) -> None:
        """Raise a ValueError if a subclass's own state, read from a file, cannot be relied on."""

    def _fitted(self) -> Ensemble:
        if "_ensemble" not in self.__dict__:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")
        return self._ensemble

    def _encode(self, X: Any) -> Table:
        self._fitted()
        return self._schema.encode(X, type(self).__name__)
