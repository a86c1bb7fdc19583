"""XGBoost's Booster: a trained model."""

import copy
import math
from dataclasses import replace
from typing import Any

import numpy as np

from fastmargin._data.reading.names import joined_names
from fastmargin._data.targets import as_offset
from fastmargin._kernels.runtime.threads import team_for
from fastmargin._model.exchange.xgboost.writer import feature_types
from fastmargin._model.link import squeezed
from fastmargin._parameters import Choice, Integer, check_value
from fastmargin.compat._shared.inputs import named
from fastmargin.compat._shared.options import refusal, refuse, refuse_changes
from fastmargin.compat.xgboost import _dumps, _shap
from fastmargin.compat.xgboost._files import Files
from fastmargin.compat.xgboost._matrix import as_matrix, by_row

_IMPORTANCES = ("weight", "gain", "cover", "total_gain", "total_cover")


class Booster(Files):
    """The result of `train` or `get_booster`, or a model read from a file or a buffer."""

    def __init__(self, params: Any = None, cache: Any = None, model_file: Any = None) -> None:
        self._objective = "reg:squarederror"
        self._attributes: dict[str, str] = {}
        if model_file is not None:
            self.load_model(model_file)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if renamed := vars(self).pop("_renamed", None):  # format 1 kept these apart
            self.feature_names = renamed

    def predict(
        self,
        data: Any,
        *,
        output_margin: bool = False,
        pred_leaf: bool = False,
        pred_contribs: bool = False,
        approx_contribs: bool = False,
        pred_interactions: bool = False,
        validate_features: bool = True,
        training: bool = False,
        iteration_range: tuple[int, int] = (0, 0),
        strict_shape: bool = False,
    ) -> np.ndarray:
        """Predictions, margins, leaves or SHAP values for a DMatrix, by default from all trees."""
        _shap.check_request(pred_leaf, pred_contribs, pred_interactions, approx_contribs)
        matrix = as_matrix(data)
        if validate_features:
            matrix._require_names(self._model.schema.names)
        X, missing, margin = (
            named(matrix._data, matrix._names),
            matrix._missing,
            matrix._base_margin,
        )
        if not (pred_leaf or pred_contribs or pred_interactions):
            return self.inplace_predict(
                X,
                iteration_range=iteration_range,
                predict_type="margin" if output_margin else "value",
                missing=missing,
                validate_features=validate_features,
                base_margin=margin,
                strict_shape=strict_shape,
            )
        table = self._encode(X, validate_features, missing)
        ensemble = self._model.rounds(*self._rounds(iteration_range)).ensemble
        if pred_leaf:
            nodes = _dumps.leaf_nodes(ensemble, ensemble.leaves(table, team_for(self._n_jobs)))
            n_groups = self._model.n_outputs // ensemble.trees.value.shape[1]
            shape = (len(nodes), -1, n_groups, self._model.trees_per_round // n_groups)
            return (nodes.reshape(shape) if strict_shape else squeezed(nodes)).astype(np.float32)
        team, shift = team_for(self._n_jobs), self._shift(margin, matrix.num_row())
        values = _shap.shap_values(ensemble, table, team, shift, approx_contribs, pred_interactions)
        return values if strict_shape else squeezed(values)

    def inplace_predict(
        self,
        data: Any,
        *,
        iteration_range: tuple[int, int] = (0, 0),
        predict_type: str = "value",
        missing: float | None = math.nan,
        validate_features: bool = True,
        base_margin: Any = None,
        strict_shape: bool = False,
    ) -> np.ndarray:
        """Predictions or margins for an array, a frame or a sparse matrix."""
        check_value("predict_type", predict_type, [Choice("value", "margin")])
        model, team = self._model, team_for(self._n_jobs)
        table = self._encode(data, validate_features, math.nan if missing is None else missing)
        result = model.scores(table, team, *self._rounds(iteration_range))
        if base_margin is not None:
            result += self._shift(base_margin, len(result))
        if predict_type == "value" and self._objective == "multi:softmax":
            result = result.argmax(axis=1)[:, None]
        elif predict_type == "value" and self._objective == "binary:hinge":
            result = result > 0
        elif predict_type == "value":
            result = model.link.for_each_score(result, team)
        return (result if strict_shape else squeezed(result)).astype(np.float32)

    def get_score(self, fmap: Any = "", importance_type: str = "weight") -> dict[str, float]:
        """The importance of each column that has a split. "gain" and "cover" are per split."""
        refuse_changes({"fmap": fmap}, {"fmap": ()})
        values, used = (
            self._importances(importance_type),
            self._model.ensemble.importances("split") > 0,
        )
        names = self._names()
        return {names[j]: float(values[j]) for j in np.flatnonzero(used)}

    def get_fscore(self, fmap: Any = "") -> dict[str, float]:
        return self.get_score(fmap)

    def get_dump(
        self, fmap: Any = "", with_stats: bool = False, dump_format: str = "text"
    ) -> list[str]:
        """Each tree as "text" or "json"."""
        refuse_changes(locals(), {"fmap": (), "dump_format": ("text", "json")})
        write = _dumps.as_text if dump_format == "text" else _dumps.as_json
        return write(self._model, self._names(), with_stats)

    def trees_to_dataframe(self, fmap: Any = "") -> Any:
        """A pandas frame with a row for each node."""
        import pandas

        refuse_changes({"fmap": fmap}, {"fmap": ()})
        return pandas.DataFrame(_dumps.as_rows(self._model, self._names()))

    def num_boosted_rounds(self) -> int:
        return self._n_rounds

    def num_features(self) -> int:
        return self._model.schema.n_columns

    @property
    def feature_names(self) -> list[str] | None:
        names = self._model.schema.names
        return None if names is None else joined_names(names)

    @feature_names.setter
    def feature_names(self, names: Any) -> None:
        names = None if names is None else tuple(map(str, names))
        if names is not None and not len(names) == len(set(names)) == self.num_features():
            raise ValueError(f"feature_names needs {self.num_features()} distinct names: {names}.")
        self._latest = replace(self._model, schema=replace(self._model.schema, names=names))

    @property
    def feature_types(self) -> list[str] | None:
        return feature_types(self._model)

    @property
    def best_iteration(self) -> int:
        """Counted from 0."""
        return int(self._after_stopping("best_iteration"))

    @best_iteration.setter
    def best_iteration(self, iteration: int) -> None:
        self.set_attr(best_iteration=iteration)

    @property
    def best_score(self) -> float:
        return float(self._after_stopping("best_score"))

    @best_score.setter
    def best_score(self, score: float) -> None:
        self.set_attr(best_score=score)

    def attr(self, key: str) -> str | None:
        return self._attributes.get(key)

    def attributes(self) -> dict[str, str]:
        return dict(self._attributes)

    def set_attr(self, **kwargs: Any) -> None:
        """Keep values, as text, with the model. None removes one."""
        merged = self._attributes | kwargs
        self._attributes = {key: str(value) for key, value in merged.items() if value is not None}

    def set_param(self, params: Any, value: Any = None) -> None:
        """Only the options of hardware and logging can change once training has begun."""
        for name, each in ({params: value} if isinstance(params, str) else dict(params)).items():
            if name in ("n_jobs", "nthread"):
                self._n_jobs = each or None
            elif name not in ("device", "predictor", "verbosity"):
                refuse(f"a change of {name} once training has begun")

    def copy(self) -> "Booster":
        return copy.copy(self)

    def __getitem__(self, rounds: int | slice) -> "Booster":
        chosen = range(self._n_rounds)[rounds]
        chosen = range(chosen, chosen + 1) if isinstance(chosen, int) else chosen
        if chosen.step != 1 or not chosen:
            refuse(f"the slice {rounds} of a booster", "Take one or more consecutive rounds.")
        part = self.copy()
        part._latest = self._model.rounds(chosen.start, chosen.stop)
        part.set_attr(best_iteration=None, best_score=None)
        return part

    update = refusal("Booster.update", "Use train(), with callbacks or xgb_model.")

    def _names(self) -> list[str]:
        return self.feature_names or [f"f{j}" for j in range(self.num_features())]

    def _importances(self, kind: str) -> np.ndarray:
        check_value("importance_type", kind, [Choice(*_IMPORTANCES)])
        splits = self._model.ensemble.importances("split")
        if kind == "weight":
            return splits
        totals = self._model.ensemble.importances(kind.removeprefix("total_"))
        return totals if kind.startswith("total_") else totals / np.maximum(splits, 1)

    def _after_stopping(self, name: str) -> str:
        if name not in self._attributes:
            raise AttributeError(f"{name} is defined only when early stopping is used.")
        return self._attributes[name]

    def _rounds(self, iteration_range: tuple[int, int]) -> tuple[int, int]:
        start, stop = iteration_range[0], iteration_range[1] or self._n_rounds
        check_value("The end of iteration_range", stop, [Integer(0, self._n_rounds)])
        check_value("The start of iteration_range", start, [Integer(0, stop)])
        return start, stop

    def _shift(self, base_margin: Any, n_rows: int) -> Any:
        """A margin that is given takes the place of the base score."""
        given = as_offset(by_row(base_margin, n_rows), n_rows, self._model.n_outputs, "base_margin")
        return 0.0 if given is None else given.T - self._model.ensemble.base_scores
