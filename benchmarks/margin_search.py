"""Time a search over the paper's 19 widths beside GridSearchCV, on the same folds and cores.

    python benchmarks/margin_search.py adult.parquet [--repeats 3]

The file is Parquet or CSV, with the label in the column "target". Both searches take gradient
steps and refit their winner. GridSearchCV runs twice, with the cores given to its processes and to
our threads, and the faster counts. Exits 1 unless we are 3x faster, with a test loss within 0.5%.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, StratifiedKFold, train_test_split

from fastmargin import FastMarginClassifier, FastMarginClassifierCV

GRID = {"margin_width": [*(10 / np.arange(1, 10)), *(1 / np.arange(1, 11))]}
LEAST_SPEEDUP, MOST_EXTRA_LOSS = 3.0, 0.005


def searches():
    def booster(n_jobs):
        return FastMarginClassifier(step="gradient", n_jobs=n_jobs)

    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    shared = {"cv": folds, "scoring": "neg_log_loss", "refit": True}
    return {
        "FastMarginClassifierCV": FastMarginClassifierCV(booster(-1), GRID, **shared),
        "GridSearchCV, threads": GridSearchCV(booster(-1), GRID, **shared),
        "GridSearchCV, processes": GridSearchCV(booster(1), GRID, n_jobs=-1, **shared),
    }


def seconds_to_fit(search, X, y):
    start = time.perf_counter()
    search.fit(X, y)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    X = pd.read_csv(args.file) if args.file.suffix == ".csv" else pd.read_parquet(args.file)
    y = X.pop("target")
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
    results = []
    for name, search in searches().items():
        seconds = min(seconds_to_fit(search, X_train, y_train) for _ in range(args.repeats))
        loss = log_loss(y_test, search.predict_proba(X_test))
        width = search.best_params_["margin_width"]
        print(f"{name:24} {seconds:6.2f} s  width {width:.3g}  test log loss {loss:.5f}")
        results.append((seconds, loss))
    ours, theirs = results[0], min(results[1:])
    speedup, extra_loss = theirs[0] / ours[0], ours[1] / theirs[1] - 1
    print(f"{speedup:.1f}x faster, test loss {extra_loss:+.2%}")
    return int(speedup < LEAST_SPEEDUP or extra_loss > MOST_EXTRA_LOSS)


if __name__ == "__main__":
    sys.exit(main())
