"""What every estimator made of trees can do once it is fitted."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from fastmargin._data.batches.table import by_rows, in_memory
from fastmargin._data.schema import Schema
from fastmargin._data.table import Table
from fastmargin._estimators import format_1, saving
from fastmargin._estimators.datasets import table_for
from fastmargin._estimators.portable import PortableEstimator
from fastmargin._estimators.summary import summary_html
from fastmargin._kernels.runtime.threads import team_for
from fastmargin._model.atomic import FilePath, write_atomically
from fastmargin._model.display import explanation
from fastmargin._model.exchange.lightgbm.writer import to_lightgbm_text
from fastmargin._model.exchange.onnx.writer import to_onnx_model
from fastmargin._model.exchange.xgboost.export import export
from fastmargin._model.exchange.xgboost.writer import is_json_path
from fastmargin._model.link import squeezed
from fastmargin._model.log_odds import in_log_odds, require_log_odds, sparse_in_log_odds
from fastmargin._model.model import Model
from fastmargin._model.sparse_shapley import sparse_contributions
from fastmargin._model.table import tree_table
from fastmargin._parameters import BOOLEAN, check_value


def model_of(estimator: "TreeEstimator") -> Model:
    try:
        return estimator._model
    except AttributeError:
        name = type(estimator).__name__
        raise NotFittedError(f"This {name} is not fitted yet: call fit first.") from None


def describe_columns(estimator: Any, schema: Schema) -> None:
    """Set scikit-learn's attributes of the input."""
    estimator.n_features_in_ = schema.n_columns
    vars(estimator).pop("feature_names_in_", None)
    if schema.names is not None and all(isinstance(name, str) for name in schema.names):
        estimator.feature_names_in_ = np.array(schema.names, dtype=object)


class TreeEstimator(PortableEstimator):
    """Keeps a Model, and passes questions on to it."""

    n_jobs: int | None
    _model: Model
    _links: tuple[str, ...]  # the kinds that this class can predict with

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in self.__dict__

    def __reduce__(self) -> tuple[Any, ...]:
        return saving.reduce_estimator(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(format_1.upgraded(state))

    def _repr_html_inner(self) -> str:
        return super()._repr_html_inner() + self._summary()

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        bundle = super()._repr_mimebundle_(**kwargs)
        if "text/html" in bundle:
            bundle["text/html"] += self._summary()
        return bundle

    def _summary(self) -> str:
        return summary_html(self, self._model) if self.__sklearn_is_fitted__() else ""

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the total gain of the splits."""
        gains = self.importances("gain")
        return gains / (gains.sum() or 1.0)

    def importances(self, kind: str = "gain") -> np.ndarray:
        """For each column, its splits' total "gain", number ("split") or Hessian ("cover")."""
        return model_of(self).ensemble.importances(kind)

    def apply(self, X: Any) -> np.ndarray:
        """The leaf that each row reaches in each tree, as (rows, trees)."""
        return self._by_rows(X, model_of(self).ensemble.leaves)

    def contributions(self, X: Any, *, sparse: bool = False, log_odds: bool = False) -> Any:
        """Exact SHAP values, then the expected score: each row of these sums to a raw score.

        The shape is (rows, columns + 1), or (rows, outputs, columns + 1) for several scores. The
        columns are in their order at fit, and an absent one is averaged over the training rows.
        With `sparse`, the result is a CSR array or, for several scores, a list of them.
        With `log_odds`, a classifier's rows sum to log-odds, whatever its loss and its width.
        """
        model = self._explained(log_odds)
        ensemble, link = model.ensemble, model.link
        if not sparse:
            values = self._by_rows(X, ensemble.contributions, by_weight=model.weighted)
            return squeezed(in_log_odds(values, link) if log_odds else values)
        table, team = self._encode(X), team_for(self.n_jobs)
        by_output = sparse_contributions(ensemble, table, team, model.weighted)
        if log_odds:
            by_output = [sparse_in_log_odds(values, link) for values in by_output]
        return by_output[0] if len(by_output) == 1 else by_output

    def interactions(self, X: Any, *, log_odds: bool = False) -> np.ndarray:
        """Exact SHAP interaction values: symmetric matrices whose rows sum to `contributions`.

        The shape is (rows, columns + 1, columns + 1), or (rows, outputs, columns + 1, columns + 1)
        for several scores. A pair's effect is halved between its two places, the diagonal holds
        the main effects, and the last corner is the expected score. `log_odds` is as there.
        """
        model = self._explained(log_odds)
        values = self._by_rows(X, model.ensemble.interactions, model.weighted)
        return squeezed(in_log_odds(values, model.link) if log_odds else values)

    def explain(self, X: Any, *, log_odds: bool = False) -> Any:
        """`contributions` as a `shap.Explanation`, which `shap.plots` take. Needs the extra "shap".

        Its shape is (rows, columns), or (rows, columns, outputs) for several scores.
        """
        model = self._explained(log_odds)
        return explanation(model, self._encode(X), team_for(self.n_jobs), log_odds)

    def tree_table(self) -> dict[str, np.ndarray]:
        """A row for each node of each tree, as a dict of columns that `pandas.DataFrame` takes.

        A row goes `left` if its `feature` is at most `threshold` or among `categories`, and by
        `missing` if it has no value. Dates and durations are in seconds, dates since 1970.
        """
        return tree_table(model_of(self))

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
        text = to_lightgbm_text(model_of(self).without_link() if raw_score else model_of(self))
        if path is not None:
            write_atomically(path, [text.encode()])
        return text

    def to_xgboost(
        self,
        path: FilePath | None = None,
        *,
        raw_score: bool = False,
        missing_as_zero: bool = False,
        category_labels: bool = True,
    ) -> bytearray:
        """The model in XGBoost's format, which `xgboost.Booster(model_file=...)` takes as it is.

        What the format cannot express raises a ValueError that says why.

        Parameters
        ----------
        path : str or path, optional
            Write it there too. It is JSON if the suffix is .json, and otherwise UBJSON.
        raw_score : bool, default=False
            Leave out the link, so that the export predicts raw scores.
        missing_as_zero : bool, default=False
            Set this if the export will be given sparse matrices. XGBoost takes their absent entries
            as missing, so the export must send missing values the way of zero.
        category_labels : bool, default=True
            List the labels by which XGBoost recodes a frame. treelite refuses a file with them.
        """
        model = model_of(self).without_link() if raw_score else model_of(self)
        written = export(
            model, path is None or not is_json_path(path), missing_as_zero, category_labels
        )
        if written.warning:
            warnings.warn(written.warning, UserWarning, stacklevel=2)
        if path is not None:
            write_atomically(path, [written.content])
        return bytearray(written.content)

    def to_onnx(
        self, path: FilePath | None = None, *, raw_score: bool = False, dtype: Any = "float64"
    ) -> Any:
        """The model as an `onnx.ModelProto`. Needs the extra "onnx".

        The input is a matrix "X" or, if any column holds text, a vector for each column by its
        name. The outputs are "predictions", or "label" and "probabilities"; those of several labels
        are their probabilities. `dtype`, float32 or float64, is that of the numbers that go in and
        come out. The other parameters are as in `to_lightgbm`.
        """
        model = model_of(self).without_link() if raw_score else model_of(self)
        graph = to_onnx_model(model, dtype)
        if path is not None:
            write_atomically(path, [graph.SerializeToString()])
        return graph

    def save(self, path: FilePath) -> None:
        """Write the whole estimator to a file, atomically, for `fastmargin.load` to restore.

        Callables and CV splitters are kept by name only: the loaded model predicts the same, and
        a refit asks for them again.
        """
        model_of(self)
        saving.save(self, path)

    def _adopt(self, model: Model) -> None:
        self._model = model
        describe_columns(self, model.schema)
        if model.classes is not None:
            self.classes_ = model.classes

    def _explained(self, log_odds: bool) -> Model:
        check_value("log_odds", log_odds, [BOOLEAN])
        if log_odds:
            require_log_odds(model_of(self).link)
        return model_of(self)

    def _encode(self, X: Any) -> Table:
        return in_memory(table_for(model_of(self), X, type(self).__name__), "This method")

    def _by_rows(self, X: Any, method: Callable[..., np.ndarray], *args: Any, **kwargs: Any) -> Any:
        """Call a method of the model on the table and a team: for a Dataset, batch by batch."""
        table, team = table_for(self._model, X, type(self).__name__), team_for(self.n_jobs)
        return by_rows(table, lambda part: method(part, team, *args, **kwargs))
