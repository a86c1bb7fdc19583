"""A Dataset that a booster in training is scored on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fastmargin._objectives.metrics import EvalSet, Metric
from fastmargin.compat.lightgbm._dataset.dataset import Dataset
from fastmargin.compat.lightgbm.callback import EvalResult


@dataclass
class ScoredSet:
    dataset: Dataset
    rows: EvalSet
    version: int  # of the dataset's fields, when `rows` was made

    def results(
        self,
        name: str,
        metrics: Sequence[Metric],
        functions: Sequence[Callable],
        start: np.ndarray | None,
    ) -> list[EvalResult]:
        """`start` is to be left out of the scores."""
        rows = self.rows
        if start is not None:
            rows = replace(rows, scores=rows.scores - start[:, None])
        figures = [(each.name, each.measure(rows), each.greater_is_better) for each in metrics]
        for function in functions:
            returned = function(rows.predictions(), self.dataset)
            figures += returned if isinstance(returned, list) else [returned]
        return [EvalResult(name, *figure[:3]) for figure in figures]
