"""Each row's prediction by the models that did not train on it."""

from collections.abc import Iterable

import numpy as np

from fastmargin._data.reader import EncodedData
from fastmargin._estimators.search.folds import Split
from fastmargin._model.link import squeezed
from fastmargin._objectives.metrics import EvalSet


def out_of_fold(
    held_out: Iterable[EvalSet | None], splits: list[Split], data: EncodedData, n_given: int
) -> np.ndarray:
    """For the rows as they were given: the mean over the folds that hold each out, or NaN."""
    totals, counts = None, np.zeros((n_given, 1), np.int32)
    for rows, (_, test) in zip(held_out, splits, strict=True):
        if rows is None:
            continue
        link, predicted = rows.objective.link, np.ascontiguousarray(rows.scores.T)
        if link.has_probabilities:
            predicted = link.apply(predicted, rows.targets.team)
        totals = np.zeros((n_given, predicted.shape[1])) if totals is None else totals
        given = test if data.kept is None else data.kept[test]
        totals[given] += predicted
        counts[given] += 1
    assert totals is not None  # the winner has reached every fold
    return squeezed(np.divide(totals, counts, out=np.full_like(totals, np.nan), where=counts > 0))
