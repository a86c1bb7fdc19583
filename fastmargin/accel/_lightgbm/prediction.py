"""Predict for a LightGBM booster on our kernels, with LightGBM's own bits."""

import re
from functools import cached_property

import numpy as np

from fastmargin._kernels.predict.system_math import exponentiate, take_log1p
from fastmargin._kernels.runtime.threads import team_for
from fastmargin._model.exchange.lightgbm.reader import read_lightgbm
from fastmargin._model.model import Model
from fastmargin.accel._lightgbm import library
from fastmargin.accel._lightgbm.library import NO_ROUND, Handle, plain
from fastmargin.accel._lightgbm.matrices import READERS
from fastmargin.compat._shared.options import refuse
from fastmargin.compat.lightgbm._parameters import read_settings

PREDICTORS = {f"LGBM_BoosterPredictFor{kind}": kind for kind in ("Mat", "CSR", "CSC")}
_PLAIN, _RAW, LEAVES, _CONTRIBUTIONS = range(4)
# The trees that LightGBM walks while we start on a call, and while we read a split of its model.
_TREES_IN_A_CALL, _TREES_IN_A_SPLIT = 4000, 150
_FEWEST_ROWS_TO_EXPLAIN = 32
_BYTES_IN_A_SPLIT = 256  # of text, at most, without categories
_AVERAGED = b"\naverage_output\n"


class Predictor:
    """It serves one state of one model, and reads that model once doing so has paid.

    `booster` is LightGBM's. It need not hold the trees if they are given as `model`.
    """

    def __init__(self, booster: Handle, model: Model | None = None) -> None:
        self._booster, self._model = Handle(booster.value), model
        self._work = 0  # rows times trees, so far
        self._obstacle = ""  # why our kernels cannot have this model

    def why_not(self, kind: str, args: tuple, is_unloaded: bool) -> str:
        """Why LightGBM is to answer a call with these arguments after the handle, if it is."""
        n_rows = plain(args[{"Mat": 2, "CSR": 5, "CSC": 7}[kind]])
        work = n_rows * self._n_trees
        self._work += work
        if plain(args[READERS[kind][0]]) == _CONTRIBUTIONS:
            # These differ in the last digits, so the same call must always go the same way.
            is_slower = n_rows < _FEWEST_ROWS_TO_EXPLAIN
        else:
            is_slower = (work < _TREES_IN_A_CALL and not is_unloaded) or (
                self._model is None and self._work < _TREES_IN_A_SPLIT * self._n_splits
            )
        return self._obstacle or ("It is quicker for so few rows." if is_slower else "")

    def answer(self, kind: str, args: tuple) -> None:
        n_arguments, reader = READERS[kind]
        what, start, count, parameters = map(plain, args[n_arguments:-2])
        settings = read_settings(library.parameters_in(parameters))
        if settings["pred_early_stop"]:
            refuse("pred_early_stop under the accelerator")
        model, team = self._read(), team_for(max(settings["num_threads"], 0) or None)
        table = model.encode(reader(*args[:n_arguments]))
        start = min(max(start, 0), model.n_rounds)
        stop = min(start + count, model.n_rounds) if count > 0 else model.n_rounds
        # LightGBM keeps the starting score in the first round's leaves.
        part = model.rounds(start, stop, with_base=not start) if start or what > _RAW else model
        if what == LEAVES:
            values = part.ensemble.leaves(table, team)
        elif what == _CONTRIBUTIONS:
            if model.ensemble.trees.has_linear_leaves:
                refuse("LightGBM's contributions of linear trees")
            values = part.ensemble.contributions(table, team)
        else:
            values = part.scores(table, team, 0, stop - start)
        if what == _PLAIN:
            values = values / (stop - start) if _AVERAGED in self._header else values
            values = _linked(values, *self._objective)
        library.target(args[-2]).value = values.size
        library.array_at(args[-1], values.size).reshape(values.shape)[:] = values

    def _read(self) -> Model:
        """A forest is read as the sum that LightGBM takes before it divides."""
        if self._model is None:
            text = library.model_text(self._booster, size=_BYTES_IN_A_SPLIT * self._n_splits)
            try:
                self._model = read_lightgbm(text.replace(_AVERAGED, b"\n", 1).decode())
            except ValueError as error:
                self._obstacle = str(error)
                raise
        return self._model

    @cached_property
    def _header(self) -> bytes:
        return library.model_text(self._booster, NO_ROUND).partition(b"feature_names=")[0]

    @cached_property
    def _objective(self) -> list[str]:
        """Its name and options, as the model's text has them."""
        found = re.search(rb"\nobjective=(.*)", self._header)
        return found[1].decode().split() if found else ["custom"]

    @cached_property
    def _n_trees(self) -> int:
        if self._model is not None:
            return len(self._model.ensemble.trees)
        return library.integer("LGBM_BoosterNumberOfTotalModel", self._booster)

    @cached_property
    def _n_splits(self) -> int:
        splits = np.empty(library.integer("LGBM_BoosterGetNumFeature", self._booster))
        library.call(
            "LGBM_BoosterFeatureImportance", self._booster, 0, 0, library.pointer_to(splits)
        )
        return int(splits.sum()) + 2 * self._n_trees + len(splits)


def _linked(scores: np.ndarray, objective: str, *options: str) -> np.ndarray:
    """Each step rounds as LightGBM's does, so that either engine gives a row the same bits."""
    if "sqrt" in options:
        return np.sign(scores) * scores * scores
    if objective in ("binary", "multiclassova", "cross_entropy"):
        factor = dict(option.split(":") for option in options).get("sigmoid", 1)
        return 1 / (1 + _exp(-float(factor) * scores))
    if objective == "multiclass":
        shares = _exp(scores - scores.max(axis=1, keepdims=True))
        return shares / shares.cumsum(axis=1)[:, -1:]  # `sum` would add them in another order
    if objective in ("poisson", "gamma", "tweedie", "cross_entropy_lambda"):
        scores = _exp(scores)
    if objective == "cross_entropy_lambda":
        take_log1p(scores.reshape(-1))
    return scores


def _exp(values: np.ndarray) -> np.ndarray:
    exponentiate(values.reshape(-1))
    return values
