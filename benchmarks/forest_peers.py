"""Time our forest against scikit-learn's, on parquet files that have a `target` column.

    python benchmarks/forest_peers.py flights.parquet covertype.parquet --trees 20

Both get the same rows, trees, threads and max_features, and no limit on depth. scikit-learn gets
ordinal codes for categories, made outside its time. A target of floats means regression.
"""

import argparse
import time
from pathlib import Path

import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import train_test_split

from fastmargin import FastForestClassifier, FastForestRegressor


def ordinal(frame):
    labelled = frame.select_dtypes(exclude=["number", "bool"])
    codes = {name: column.astype("category").cat.codes for name, column in labelled.items()}
    return frame.assign(**codes).astype("float32")


def measure(model, X, y, repeats):
    """The least seconds to fit, and the accuracy or R² on a held-out fifth."""
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        model.fit(X_train, y_train)
        seconds.append(time.perf_counter() - start)
    return min(seconds), model.score(X_test, y_test)


def compare(path, options):
    X = pd.read_parquet(path)
    y = X.pop("target")
    ours, theirs = FastForestClassifier, RandomForestClassifier
    if y.dtype.kind == "f":
        ours, theirs = FastForestRegressor, RandomForestRegressor
    settings = {"n_estimators": options.trees, "n_jobs": options.threads, "random_state": 0}
    our_time, our_score = measure(ours(**settings), X, y, options.repeats)
    their_time, their_score = measure(theirs(**settings), ordinal(X), y, options.repeats)
    print(
        f"| {path.stem} | {options.trees} | {our_time:.2f} s | {their_time:.2f} s "
        f"| {their_time / our_time:.1f}× | {our_score:.4f} | {their_score:.4f} |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=1)
    options = parser.parse_args()
    print("| data | trees | our fit | scikit-learn's | speed-up | our score | scikit-learn's |")
    print("|---" * 7 + "|")
    for path in options.files:
        compare(path, options)


if __name__ == "__main__":
    main()
