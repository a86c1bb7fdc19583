"""Time our forest against scikit-learn's, on parquet files that have a `target` column.

    python benchmarks/forest_peers.py flights.parquet covertype.parquet --trees 20

Both get the same rows, trees, threads and max_features, and no limit on depth. scikit-learn gets
ordinal codes for categories, made outside its time. A target of floats means regression.
"""

import argparse
import math
import statistics
import time
from pathlib import Path

import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import ShuffleSplit

from fastmargin import FastForestClassifier, FastForestRegressor

HEADER = (
    "| Data | Size | Classes | Trees | Our fit | scikit-learn's | Speed-up | Our score "
    "| scikit-learn's |"
)


def ordinal(frame):
    labelled = frame.select_dtypes(exclude=["number", "bool"])
    codes = {name: column.astype("category").cat.codes for name, column in labelled.items()}
    return frame.assign(**codes).astype("float32")


def measure(model, X, y, options):
    """The least seconds to fit, and the mean accuracy or R² on held-out fifths."""
    seconds, scores = [], []
    for train, test in ShuffleSplit(options.splits, test_size=0.2, random_state=0).split(X):
        X_train, y_train = X.iloc[train], y.iloc[train]
        for _ in range(options.repeats):
            start = time.perf_counter()
            model.fit(X_train, y_train)
            seconds.append(time.perf_counter() - start)
        scores.append(model.score(X.iloc[test], y.iloc[test]))
    return min(seconds), statistics.mean(scores)


def compare(name, X, options):
    """Print a row. Returns the speed-up of a classifier, or None for a regressor."""
    y = X.pop("target")
    ours, theirs = FastForestClassifier, RandomForestClassifier
    regresses = y.dtype.kind == "f"
    if regresses:
        ours, theirs = FastForestRegressor, RandomForestRegressor
    n_trees = max(1, int(min(options.trees, options.budget / len(X))))
    settings = {"n_estimators": n_trees, "n_jobs": options.threads, "random_state": 0}
    our_time, our_score = measure(ours(**settings), X, y, options)
    their_time, their_score = measure(theirs(**settings), ordinal(X), y, options)
    print(
        f"| {name} | {len(X):,} × {X.shape[1]} | {'' if regresses else y.nunique()} "
        f"| {n_trees} | {our_time:.2f} s | {their_time:.2f} s "
        f"| {their_time / our_time:.1f}× | {our_score:.4f} | {their_score:.4f} |"
    )
    return None if regresses else their_time / our_time


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--splits", type=int, default=1)
    parser.add_argument("--over-rows", type=int, default=0, help="skip the smaller sets")
    parser.add_argument("--budget", type=float, default=math.inf, help="most rows times trees")
    options = parser.parse_args()
    print(HEADER, "|---" * (HEADER.count("|") - 1) + "|", sep="\n")
    tables = ((path.stem, pd.read_parquet(path)) for path in options.files)
    speed_ups = [compare(name, X, options) for name, X in tables if len(X) > options.over_rows]
    if of_classifiers := [each for each in speed_ups if each is not None]:
        print(f"Classifiers, geometric mean: {statistics.geometric_mean(of_classifiers):.1f}×")


if __name__ == "__main__":
    main()
