"""Measure what the loss of a pair and its margin width give a ranker, on clean and noisy grades.

    python benchmarks/pair_losses.py [FILE ...]

Files are Parquet or CSV with a numeric column "target"; without any, this runs on scikit-learn's
diabetes set. Each is cut to 12,000 rows, and its targets to five grades. A column "userId" gives
the queries, or else they are random sets of 20 rows. In each of five turns, three folds of queries
train, one stops the fit and chooses among candidates, and one tests. Noise gives a row the grade
of a random other row, and never touches the test fold.

A figure is the change in test NDCG@10 from the logistic loss of width 1, in points (hundredths), as
a mean over the sets, with the standard error that the turns' paired differences give.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_diabetes

from fastmargin import FastMarginRanker

MOST_ROWS, QUERY_ROWS, N_FOLDS, NOISE = 12_000, 20, 5, 0.3
BASELINE = "logistic, width 1"
MARGINS = {
    f"{loss}, width {width:g}": {"loss": loss, "margin_width": width}
    for loss in ("logistic", "boosting")
    for width in (1, 0.125, 8)
} | {loss: {"loss": loss} for loss in ("gaussian", "exponential", "hinge", "savage")}
# A width acts much like the penalty, which every ranker has. These are the control.
PENALTIES = {f"logistic, L2 {l2:g}": {"l2_regularization": l2} for l2 in (0.125, 8.0)}
CHOICES = {"chosen loss and width": [*MARGINS], "chosen L2": [BASELINE, *PENALTIES]}


def load(path):
    return pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)


def as_queries(frame):
    X = frame.sample(min(len(frame), MOST_ROWS), random_state=0)
    grades = np.digitize(X.pop("target").rank(pct=True), [0.4, 0.65, 0.85, 0.95])
    if "userId" in X:
        queries = pd.factorize(X.pop("userId"))[0]
        return X, grades, queries
    return X, grades, np.arange(len(X)) // QUERY_ROWS


def one_turn(X, grades, queries, noise, turn):
    """The test NDCG of each candidate, and of each choice among them."""
    rng, fold = np.random.default_rng(turn), (queries + turn) % N_FOLDS
    seen = np.where(rng.random(len(grades)) < noise, rng.permutation(grades), grades)
    train, held, test = fold > 1, fold == 1, fold == 0
    validation = {"X_val": X[held], "y_val": seen[held], "groups_val": queries[held]}
    on_held, on_test = {}, {}
    for name, params in (MARGINS | PENALTIES).items():
        ranker = FastMarginRanker(n_estimators=1000, n_iter_no_change=40, n_jobs=1, **params)
        ranker.fit(X[train], seen[train], groups=queries[train], **validation)
        on_held[name] = max(ranker.history_["validation"]["ndcg@10"])
        on_test[name] = ranker.score(X[test], grades[test], groups=queries[test])
    return on_test | {name: on_test[max(among, key=on_held.get)] for name, among in CHOICES.items()}


def report(sets, noise):
    turns = {
        (name, turn): one_turn(*data, noise, turn)
        for name, data in sets.items()
        for turn in range(N_FOLDS)
    }
    points = 100 * pd.DataFrame(turns).T
    changes = points.drop(columns=BASELINE).sub(points[BASELINE], axis=0).groupby(level=0)
    error = np.sqrt((changes.sem() ** 2).sum()) / len(sets)
    table = changes.mean().T.assign(mean=changes.mean().mean(), error=error)
    print(f"\n{noise:.0%} of the grades replaced; {BASELINE} has {points[BASELINE].mean():.2f}")
    print(table.round(2).to_string(), flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="*", type=Path)
    frames = {path.stem: load(path) for path in parser.parse_args().files}
    frames = frames or {"diabetes": load_diabetes(as_frame=True).frame}
    for noise in (0.0, NOISE):
        report({name: as_queries(frame) for name, frame in frames.items()}, noise)


if __name__ == "__main__":
    main()
