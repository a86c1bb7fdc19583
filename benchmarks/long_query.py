"""Time a round of boosting on one long query, which should grow as its rows do.

    python benchmarks/long_query.py

The data has one column, so that the objective or the metric takes most of the time.
"""

import itertools
import time

import numpy as np
import pandas as pd

from fastmargin import FastMarginRanker

CASES = [
    *({"objective": name} for name in ("ndcg", "map", "pairs", "xe_ndcg")),
    {"truncation": 300},
    {"sampled_pairs": 1},
    {"loss": "boosting"},
    *({"metric": name} for name in ("ndcg", "map", "precision@10", "concordance")),
]


def milliseconds_of_a_round(params, n_rows):
    rng, times = np.random.default_rng(0), []
    X = rng.random((n_rows, 1))
    FastMarginRanker(n_estimators=4, **params).fit(
        X,
        X[:, 0] > rng.random(n_rows),
        groups=np.zeros(n_rows, int),
        callbacks=[lambda _: times.append(time.perf_counter())],
    )
    return 1000 * min(later - earlier for earlier, later in itertools.pairwise(times))


def main():
    table = {
        n_rows: {str(params): milliseconds_of_a_round(params, n_rows) for params in CASES}
        for n_rows in (100_000, 1_000_000)
    }
    print("Milliseconds for a round and its metric, by the rows of the query")
    print(pd.DataFrame(table).round(1).to_string())


if __name__ == "__main__":
    main()
