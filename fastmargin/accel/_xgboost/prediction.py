"""Predict for an XGBoost booster on our kernels, with XGBoost's own bits."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from fastmargin._kernels.predict.system_math import exponentiate, take_log
from fastmargin._kernels.runtime.threads import team_for
from fastmargin._model.ensemble import Ensemble
from fastmargin._model.exchange.xgboost.thresholds import LOWEST, to_conditions, to_thresholds
from fastmargin.accel._xgboost.configuration import Configuration
from fastmargin.accel._xgboost.forests import Forest, read_forest
from fastmargin.accel._xgboost.handles import RELEASE
from fastmargin.accel._xgboost.rows import Rows, read_rows
from fastmargin.compat._shared.options import refuse
from fastmargin.compat.xgboost._booster.shap import shap_values

_SIGMOID = ("binary:logistic", "reg:logistic")
_EXPONENTIAL = ("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox")
_LEAST_SHARE = np.float32(1e-6)  # releases differ on a base score that is nearer to 0 or to 1
# In the time that we take to read its model XGBoost predicts so many rows, or starts so many fewer
# calls. And it walks so many trees while we read a small DMatrix back.
_ROWS_IN_A_READING, _ROWS_IN_A_CALL, _TREES_IN_A_MATRIX = 1 << 14, 128, 50_000
_FEWEST_ROWS_TO_EXPLAIN = 32


class Predictor:
    """It serves one state of one model, and reads that model once doing so has paid."""

    def __init__(self, booster: Any, forest: Forest | None) -> None:
        """`booster` need not hold the trees if they are given as `forest`."""
        self._booster, self._forest, self.config = booster, forest, Configuration(booster)
        self.n_rounds = forest.model.n_rounds if forest else booster.num_boosted_rounds()
        self._n_rows = 0  # that it has been asked for
        self._obstacle = "" if self.n_rounds else "The model has no trees."

    def why_not(self, n_rows: int, explains: bool, has_both: bool) -> str:
        """Why XGBoost is to answer a call, if that is known before trying.

        It `has_both` if it holds the rows and the trees already.
        """
        self._n_rows += n_rows + _ROWS_IN_A_CALL
        if explains:  # these differ in the last digits, so a call must always go the same way
            is_slower = n_rows < _FEWEST_ROWS_TO_EXPLAIN
        else:
            work = n_rows * self.n_rounds * self.config.n_outputs
            is_slower = (has_both and work < _TREES_IN_A_MATRIX) or (
                self._forest is None and self._n_rows < _ROWS_IN_A_READING
            )
        return self._obstacle or ("It is quicker for so few rows." if is_slower else "")

    @cached_property
    def forest(self) -> Forest:
        try:
            self.config.require_trees_on_the_cpu()
            self._forest = self._forest or read_forest(self._booster, self.config)
            if self._forest.model.tree_weights is not None or self.config.is_dart:
                refuse("XGBoost's rounding of the predictions of DART")
            if self.config.objective in ("reg:expectileerror", "survival:aft"):
                refuse(f"XGBoost's rounding of the predictions of {self.config.objective}")
        except ValueError as error:
            self._obstacle = str(error)
            raise
        return self._forest

    def start(self, n_rows: int, base_margin: np.ndarray | None) -> np.ndarray:
        """The margins before any tree, as (rows, outputs)."""
        shape = n_rows, self.config.n_outputs
        if base_margin is None:
            return np.full(shape, self._base_margins, np.float64)
        if base_margin.shape not in (shape, shape[: 1 + (shape[1] > 1)]):
            refuse("a base_margin without a row for each row, and a column for each output")
        return base_margin.astype(np.float32).reshape(shape).astype(np.float64, "C")

    def add(self, margins: np.ndarray, table: Any, start: int, stop: int, once: bool) -> None:
        """Add some rounds. If this model is asked only `once`, the others need no rounding."""
        model, team = self.forest.model, team_for(self.config.n_jobs)
        if once:
            ensemble, start, stop = _rounded(model.rounds(start, stop).ensemble), 0, stop - start
        else:
            ensemble = self._ensemble
        size = model.trees_per_round
        ensemble.add_in_float32(margins, self._checked(table), team, start * size, stop * size)

    def explain(
        self, table: Any, stop: int, start: np.ndarray, approximate: bool, in_pairs: bool
    ) -> np.ndarray:
        """SHAP values of the rounds up to `stop`, for rows with these margins before any tree."""
        if self._ensemble.trees.value.shape[1] > 1:
            refuse("XGBoost's SHAP values of vector leaves")
        model = replace(self.forest.model, ensemble=self._ensemble).rounds(0, stop)
        table, team = self._checked(table), team_for(self.config.n_jobs)
        return shap_values(model.ensemble, table, team, start, approximate, in_pairs)

    def linked(self, margins: np.ndarray) -> np.ndarray:
        """Each step rounds as XGBoost's does, so that either engine gives a row the same bits."""
        objective = self.config.objective
        if objective in _SIGMOID:
            return np.float32(1) / (_exp(np.minimum(-margins, np.float32(88.7))) + np.float32(1))
        if objective == "multi:softprob":
            shares = _exp(margins - margins.max(axis=1, keepdims=True))
            totals = shares.cumsum(axis=1, dtype=np.float64)  # `sum` adds in another order
            return shares / totals[:, -1:].astype(np.float32)
        if objective == "multi:softmax":
            return margins.argmax(axis=1)[:, None].astype(np.float32)
        if objective == "binary:hinge":
            return (margins > 0).astype(np.float32)
        if objective == "reg:quantileerror" and RELEASE >= (3, 4):
            return np.sort(margins, axis=1)
        return _exp(margins) if objective in _EXPONENTIAL else margins

    def _checked(self, table: Any) -> Any:
        """Refuse the values that XGBoost would send another way."""
        set_columns, parts_missing = self._unusual_splits
        if table.shape[1] != self.config.n_columns:
            refuse("another number of columns than the model's")
        if set_columns:
            table = read_rows(table, np.nan, copy=False).table
            Rows(table).check_codes(set_columns)
        if parts_missing and np.fmin.reduce(Rows(table).values, None, initial=0) < LOWEST:
            refuse("XGBoost's way with minus infinity")
        return table

    @cached_property
    def _unusual_splits(self) -> tuple[list[int], bool]:
        trees = self.forest.model.ensemble.trees
        columns = np.unique(trees.column[trees.is_set_split()]).tolist()
        return columns, bool((trees.threshold == np.inf).any())

    @cached_property
    def _ensemble(self) -> Ensemble:
        return _rounded(self.forest.model.ensemble)

    @cached_property
    def _base_margins(self) -> np.ndarray:
        values, objective = self.forest.base_score.copy(), self.config.objective
        if objective in _SIGMOID:
            if (values != values.clip(_LEAST_SHARE, np.float32(1) - _LEAST_SHARE)).any():
                refuse("XGBoost's rounding of a base_score so near to 0 or to 1")
            take_log(values := np.float32(1) / values - np.float32(1))
            return -values
        if objective in _EXPONENTIAL:
            take_log(values)
        return values


def _rounded(ensemble: Ensemble) -> Ensemble:
    """The trees as XGBoost holds them, without the base."""
    trees = ensemble.trees
    numeric, thresholds = np.flatnonzero(trees.is_threshold_split()), trees.threshold.copy()
    thresholds[numeric] = to_thresholds(to_conditions(thresholds[numeric]))
    values = trees.value.astype(np.float32).astype(np.float64)
    trees = replace(trees, threshold=thresholds, value=values)
    return Ensemble(trees, np.zeros(ensemble.n_outputs), ensemble.n_columns, absent_is_missing=True)


def _exp(values: np.ndarray) -> np.ndarray:
    exponentiate(values.reshape(-1))
    return values
