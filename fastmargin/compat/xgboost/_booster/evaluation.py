"""A Booster's metrics on any matrices."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastmargin._data.targets import Targets, as_offset, recode_labels
from fastmargin._kernels.runtime.team import Team
from fastmargin._kernels.runtime.threads import team_for
from fastmargin._objectives.metrics import EvalSet
from fastmargin._objectives.targets import WeightedTargets
from fastmargin.compat._shared.streams import by_batch
from fastmargin.compat.xgboost._booster.rounds import Rounds
from fastmargin.compat.xgboost._matrix.fields import by_row
from fastmargin.compat.xgboost._matrix.matrix import DMatrix, as_matrix
from fastmargin.compat.xgboost._metrics import chosen_metrics
from fastmargin.compat.xgboost._objectives import loss_for_scoring
from fastmargin.compat.xgboost.config import get_config

Figure = tuple[str, str, float]  # the names of the set and of the metric, and its value


class Evaluation(Rounds):
    """In training, the scores of a set are kept up to date. Otherwise they are predicted."""

    def eval_set(
        self, evals: Any, iteration: int = 0, feval: Any = None, output_margin: bool = True
    ) -> str:
        """The metrics on pairs of a matrix and a name, as `[3]<tab>train-rmse:0.25`."""
        own, custom = self._figures(named_matrices(evals), feval, output_margin)
        parts = [f"\t{rows}-{name}:{value:.17f}" for rows, name, value in own]
        parts += [f"\t{rows}-{name}:{value:f}" for rows, name, value in custom]
        return f"[{iteration}]{''.join(parts)}"

    def eval(self, data: Any, name: str = "eval", iteration: int = 0) -> str:
        return self.eval_set([(data, name)], iteration)

    def _figures(
        self, evals: Sequence[tuple[DMatrix, str]], function: Any, output_margin: bool
    ) -> tuple[list[Figure], list[Figure]]:
        """Those of the parameters' metrics, and those of the custom `function`."""
        own: list[Figure] = []
        custom: list[Figure] = []
        if not evals:
            return own, custom
        session = self._session
        measures = session.measures if session else chosen_metrics(self._settings())
        for matrix, set_name in evals:
            rows = (session and session.tracked(matrix)) or self._predicted(matrix)
            own += [(set_name, name, float(each(rows))) for name, each in measures.items()]
            if function is None:
                continue
            shown = rows.raw_scores() if output_margin else rows.predictions()
            if not output_margin and self._objective == "multi:softmax":
                shown = shown.argmax(axis=1)
            returned = function(shown.astype(np.float32), matrix)
            pairs = returned if isinstance(returned, list) else [returned]
            custom += [(set_name, name, float(value)) for name, value in pairs]
        return own, custom

    def _predicted(self, matrix: DMatrix) -> EvalSet:
        model, team = self._model, self._team()
        matrix._require_names(model.schema.names)
        data = matrix._read(model.schema, self._objective)
        scores = self._margins(data.named_X(), True, data.missing, team)
        scores += self._shift(data.offset, len(scores))
        loss, y = loss_for_scoring(self._settings(), data.y), np.ascontiguousarray(data.y.T)
        if self._objective.startswith("multi:"):
            y = recode_labels(loss.as_codes(data.y), np.arange(loss.n_classes), len(data.y))
        elif loss.objective.n_outputs != model.n_outputs:
            raise ValueError(f"The labels do not suit a model of {model.n_outputs} outputs.")
        targets = WeightedTargets(Targets(y, data.weight, groups=data.groups), team)
        return EvalSet(loss.objective, targets, np.ascontiguousarray(scores.T))

    def _margins(self, X: Any, by_name: bool, missing: float, team: Team, *rounds: int) -> Any:
        def of_batch(batch: Any, _: Any) -> np.ndarray:
            return self._model.scores(self._encode(batch, by_name, missing), team, *rounds)

        return by_batch(X, of_batch)

    def _team(self) -> Team:
        return team_for(self._n_jobs or get_config()["nthread"] or None)

    def _shift(self, base_margin: Any, n_rows: int) -> Any:
        """A margin that is given takes the place of the base score."""
        given = as_offset(by_row(base_margin, n_rows), n_rows, self._model.n_outputs, "base_margin")
        return 0.0 if given is None else given.T - self._model.ensemble.base_scores


def named_matrices(evals: Any) -> list[tuple[DMatrix, str]]:
    pairs = [(as_matrix(matrix), name) for matrix, name in evals or ()]
    for _, name in pairs:
        if not isinstance(name, str):
            raise TypeError(f"The name of a set in evals must be text; got {name!r}.")
    return pairs
