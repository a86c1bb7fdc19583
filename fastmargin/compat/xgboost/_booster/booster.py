"""XGBoost's Booster: its predictions, its attributes and its slices."""

import copy
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastmargin._data.table import Table
from fastmargin._model.link import Link, squeezed
from fastmargin._parameters import Choice, Integer, check_value
from fastmargin.compat._shared.inputs import named
from fastmargin.compat._shared.options import refuse
from fastmargin.compat._shared.streams import by_batch
from fastmargin.compat.xgboost._booster import dumps, shap
from fastmargin.compat.xgboost._booster.evaluation import Evaluation
from fastmargin.compat.xgboost._booster.inspection import Inspection
from fastmargin.compat.xgboost._matrix.batches import as_table
from fastmargin.compat.xgboost._matrix.matrix import as_matrix
from fastmargin.compat.xgboost._parameters import drops_trees


class Booster(Evaluation, Inspection):
    """A model to train, or one from `model_file`: a path, a buffer or another booster.

    The first matrix of `cache` tells a new model its columns.
    """

    def __init__(self, params: Any = None, cache: Any = None, model_file: Any = None) -> None:
        self._objective = "reg:squarederror"
        self._attributes: dict[str, str] = {}
        matrices = [as_matrix(each) for each in cache or ()]
        if isinstance(model_file, Booster):
            vars(self).update(model_file.__getstate__())
        elif model_file is not None:
            self.load_model(model_file)
        elif matrices:
            self._cached = matrices[0]
        self.set_param(params or {})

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
        shap.check_request(pred_leaf, pred_contribs, pred_interactions, approx_contribs)
        matrix, session = as_matrix(data), self._session
        if pred_leaf and pred_contribs:
            raise ValueError("pred_leaf cannot go with pred_contribs.")
        if training and drops_trees(self._settings()):
            refuse("training=True under DART, which drops trees only in a round", "Pass an obj.")
        is_plain = not (pred_leaf or pred_contribs or pred_interactions or any(iteration_range))
        if is_plain and session and (kept := session.margins(matrix)) is not None:
            link = None if output_margin else session.objective.link
            return self._output(kept, link, strict_shape)
        if validate_features:
            matrix._require_names(self._model.schema.names)
        X = named(*matrix._columns(self._model.schema))
        missing, margin = matrix._missing, matrix._base_margin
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
        ensemble = self._model.rounds(*self._rounds(iteration_range)).ensemble
        team = self._team()

        def encoded(batch: Any) -> Table:
            return self._encode(batch, validate_features, missing)

        if pred_leaf:
            leaves = by_batch(X, lambda batch, _: ensemble.leaves(encoded(batch), team))
            nodes = dumps.leaf_nodes(ensemble, leaves)
            n_groups = self._model.n_outputs // ensemble.trees.value.shape[1]
            shape = (len(nodes), -1, n_groups, self._model.trees_per_round // n_groups)
            return (nodes.reshape(shape) if strict_shape else squeezed(nodes)).astype(np.float32)
        shift = np.zeros((matrix.num_row(), 1)) + self._shift(margin, matrix.num_row())
        kind = approx_contribs, pred_interactions
        values = by_batch(
            X,
            lambda batch, rows: shap.shap_values(
                ensemble, encoded(batch), team, shift[rows], *kind
            ),
        )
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
        model, team = self._model, self._team()
        if (
            isinstance(data, np.ndarray)
            and data.ndim == model.schema.n_columns == 1
            and not data.dtype.names
        ):
            data = data[:, None]
        missing, rounds = math.nan if missing is None else missing, self._rounds(iteration_range)
        result = self._margins(as_table(data), validate_features, missing, team, *rounds)
        if base_margin is not None:
            result += self._shift(base_margin, len(result))
        return self._output(result, model.link if predict_type == "value" else None, strict_shape)

    def num_boosted_rounds(self) -> int:
        return 0 if self._is_blank() else self._n_rounds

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

    def copy(self) -> "Booster":
        return copy.copy(self)

    def __getitem__(self, rounds: Any) -> "Booster":
        """Some rounds, with the base score. As in `iteration_range`, from 0 to 0 is all."""
        if isinstance(rounds, slice) or rounds is Ellipsis:
            ends = (None,) if rounds is Ellipsis else (rounds.start, rounds.stop, rounds.step)
            rounds = slice(*(None if each is Ellipsis else each for each in ends))
            stop = rounds.stop if rounds.start else rounds.stop or None
            chosen = range(self._n_rounds)[rounds.start : stop : rounds.step]
        else:
            chosen = range(first := range(self._n_rounds)[rounds], first + 1)
        if chosen.step < 0 or not chosen:
            raise ValueError(f"A slice must take one or more rounds, in order; got {rounds}.")
        part, model = self.copy(), self._model.rounds(chosen[0], chosen[-1] + 1)
        if chosen.step > 1:
            whole, size = self._model, model.trees_per_round
            kept = (np.array(chosen)[:, None] * size + np.arange(size)).ravel()
            weights = None if whole.tree_weights is None else whole.tree_weights[kept]
            model = whole.with_trees(whole.ensemble.trees.take(kept), weights)
        part._latest = model
        part.set_attr(best_iteration=None, best_score=None)
        return part

    def __iter__(self) -> Iterator["Booster"]:
        return (self[k] for k in range(self.num_boosted_rounds()))

    def _output(self, scores: np.ndarray, link: Link | None, strict_shape: bool) -> np.ndarray:
        """Without a link, the margins."""
        if link is not None and self._objective == "multi:softmax":
            scores = scores.argmax(axis=1)[:, None]
        elif link is not None and self._objective == "binary:hinge":
            scores = scores > 0
        elif link is not None:
            scores = link.for_each_score(scores, self._team())
        return (scores if strict_shape else squeezed(scores)).astype(np.float32)

    def _after_stopping(self, name: str) -> str:
        if name not in self._attributes:
            raise AttributeError(f"{name} is defined only when early stopping is used.")
        return self._attributes[name]

    def _rounds(self, iteration_range: tuple[int, int]) -> tuple[int, int]:
        start, stop = iteration_range[0], iteration_range[1] or self._n_rounds
        check_value("The end of iteration_range", stop, [Integer(0, self._n_rounds)])
        check_value("The start of iteration_range", start, [Integer(0, stop)])
        return start, stop
