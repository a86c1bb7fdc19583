"""Measure how much of FastMarginClassifierCV's accuracy comes from choosing the margin and loss.

    python benchmarks/margin_gain.py [FILE ...]

Files are Parquet or CSV, with a two-class label in the column "target"; without any, this runs on
scikit-learn's breast cancer set. Each is cut to 20,000 rows and split 75/25, five times if it has
under 2,000. Log loss is a ratio to the default FastMarginClassifier, as a geometric mean over the
sets. Labels are flipped before the split, so that log loss is measured on what the model is meant
to predict; errors are always counted against the true labels.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

from fastmargin import FastMarginClassifier, FastMarginClassifierCV

MOST_ROWS = 20_000
MODELS = {
    "default classifier": FastMarginClassifier(n_jobs=1),
    "search at width 1": FastMarginClassifierCV(FastMarginClassifier(margin_width=1.0), n_jobs=1),
    "whole search": FastMarginClassifierCV(n_jobs=1),
}


def load(path):
    frame = pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)
    frame = frame.sample(min(len(frame), MOST_ROWS), random_state=0)
    return frame.drop(columns="target"), pd.factorize(frame["target"], sort=True)[0]


def evaluate(X, y, flipped_share):
    """Each model's mean test log loss and error rate."""
    figures = []
    for seed in range(5 if len(y) < 2000 else 1):
        seen = y ^ (np.random.default_rng(seed).random(len(y)) < flipped_share)
        X_train, X_test, seen_train, seen_test, _, y_test = train_test_split(
            X, seen, y, stratify=y, random_state=seed
        )
        fitted = [model.fit(X_train, seen_train) for model in MODELS.values()]
        figures.append(
            [
                (log_loss(seen_test, m.predict_proba(X_test)), 1 - m.score(X_test, y_test))
                for m in fitted
            ]
        )
    return np.mean(figures, axis=0)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="*", type=Path)
    sets = {path.stem: load(path) for path in parser.parse_args().files}
    sets = sets or {"wdbc": load_breast_cancer(return_X_y=True)}
    for share in (0.0, 0.1):
        figures = np.array(Parallel(n_jobs=-1)(delayed(evaluate)(*s, share) for s in sets.values()))
        losses, errors = figures[..., 0], figures[..., 1]
        print(f"\n{share:.0%} of the labels flipped")
        for name, loss, error in zip(MODELS, losses.T, errors.T, strict=True):
            ratio = np.exp(np.log(loss / losses[:, 0]).mean())
            print(f"  {name:20} log loss {ratio:.3f}  mean error rate {error.mean():.2%}")
        changes = dict(zip(sets, losses[:, 2] / losses[:, 1] - 1, strict=True))
        print(
            f"  log loss changed by margin and loss: median {np.median([*changes.values()]):+.2%}"
        )
        print("   ", ", ".join(f"{name} {change:+.1%}" for name, change in changes.items()))


if __name__ == "__main__":
    main()
