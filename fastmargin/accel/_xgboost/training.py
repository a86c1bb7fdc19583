"""The drop-in's booster, while it trains in the place of a real one."""

import weakref
from dataclasses import replace
from typing import Any

import numpy as np

from fastmargin._model.exchange.xgboost.base_scores import with_base_score
from fastmargin._model.exchange.xgboost.objectives import PARAMETERS
from fastmargin._model.link import squeezed
from fastmargin.accel._xgboost.configuration import Configuration
from fastmargin.accel._xgboost.forests import HAS_SINGLE_BASE_SCORE, Forest, read_forest
from fastmargin.accel._xgboost.matrices import Matrix
from fastmargin.compat import xgboost as drop_in
from fastmargin.compat._shared.options import refuse


class Training:
    """It goes on from the trees that the real booster holds, if there are any."""

    def __init__(self, booster: Any, config: Configuration, matrix: Matrix) -> None:
        self.config, self._params = config, config.parameters()
        self._base_score: np.ndarray | None = None  # unless the first round estimates it
        self.labels, self._matrix = matrix.rows.labels, weakref.ref(matrix)
        if booster.num_boosted_rounds():
            earlier = read_forest(booster, config)
            self._base_score, self.labels = earlier.base_score, earlier.labels or self.labels
            self.ours = drop_in.Booster({"n_jobs": self._params["n_jobs"]})
            parameters = {**earlier.model.parameters, PARAMETERS: self._params}
            self.ours._latest = replace(earlier.model, parameters=parameters)
            self.ours._objective = config.objective
        elif config.is_base_score_given:
            self._base_score = config.base_score
            self.ours = drop_in.Booster(self._params | {"base_score": config.base_score.tolist()})
        else:
            self.ours = drop_in.Booster(self._params)
        self.is_evaluated = False
        self._is_fresh = not booster.num_boosted_rounds()

    def follow(self, config: Configuration) -> None:
        """For changes that leave the trees so far as they are."""
        params = config.parameters()
        self.ours.set_param({k: each for k, each in params.items() if each != self._params.get(k)})
        self.config, self._params = config, params

    def prepare(self, matrix: Matrix, is_custom: bool, watched: list[Matrix]) -> Any:
        """Refuse whatever can be known before the round. Returns the drop-in's matrix."""
        if self._is_fresh and matrix.has_foreign_codes:
            refuse("another matrix's categories as the feature_types of the training data")
        twin, before, self._matrix = self.twin(matrix), self.ours._session, weakref.ref(matrix)
        session = self.ours._session_for(twin, is_custom)
        if session is not before:
            if matrix.max_bin not in (None, self._params["max_bin"]):
                refuse("another max_bin than that of the QuantileDMatrix")
            if matrix.max_bin and self._params["tree_method"] not in ("auto", "hist"):
                refuse("a QuantileDMatrix under another tree_method than 'hist'")
            shape = twin.num_col(), session.objective.n_outputs
            if shape != (self.config.n_columns, self.config.n_outputs):
                refuse("other numbers of columns or of outputs than the booster's")
        for each in watched:
            _ = session.measures
            session.tracked(self.twin(each), at_once=True)
        return twin

    def twin(self, matrix: Matrix) -> Any:
        return matrix.twin(self.labels)

    def margins(self, matrix: Matrix) -> np.ndarray | None:
        """As the next round will start from them, if they are kept."""
        session = self.ours._session
        if session is None or matrix is not self._matrix() or self.config.is_dart:
            return None
        kept = session.margins(self.twin(matrix))
        return None if kept is None else squeezed(kept).astype(np.float32)

    def forest(self) -> Forest:
        model, base_score = self.ours._model, self._base_score
        if base_score is None:
            trees, base_score = with_base_score(model, self.config.objective, HAS_SINGLE_BASE_SCORE)
            model = model.with_trees(trees, model.tree_weights)
        return Forest(model, base_score, self.labels)
