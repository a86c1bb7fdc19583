"""The table of a search, laid out like scikit-learn's `cv_results_`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.stats

from fastmargin._data.reading.column import objects


def results_table(
    params: Sequence[dict[str, Any]], scores: np.ndarray, dropped: np.ndarray | bool = False
) -> dict[str, Any]:
    """From (candidates, folds) scores. A dropped candidate has no mean, and so ranks last.

    A candidate that does not set a parameter has None in that column.
    """
    names = sorted({name for each in params for name in each})
    means = np.where(dropped, np.nan, scores.mean(axis=1))
    ranks = scipy.stats.rankdata(np.where(np.isnan(means), np.inf, -means), method="min")
    return {
        "params": [dict(each) for each in params],
        **{f"param_{name}": objects([each.get(name) for each in params]) for name in names},
        **{f"split{k}_test_score": column.copy() for k, column in enumerate(scores.T)},
        "mean_test_score": means,
        "std_test_score": np.hypot.reduce(scores.T - means, initial=0) / np.sqrt(scores.shape[1]),
        "rank_test_score": ranks.astype(np.int32),
    }
