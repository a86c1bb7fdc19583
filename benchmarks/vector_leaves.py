"""Many classes: one tree with vector leaves beside a tree for each class, ours and XGBoost's.

    python benchmarks/vector_leaves.py FOLDER [--data letter:30:100 fashion_mnist:10:50]

An entry names FOLDER/NAME.parquet, whose column `target` holds the classes, and the numbers of
rounds to fit. XGBoost runs only the first number. Both libraries grow best-first trees of 31
leaves, with 255 bins, an L2 penalty of 1, and a Hessian of at least 0.1 in a leaf.
"""

import argparse
import time
from pathlib import Path

import xgboost
from sklearn.metrics import log_loss
from workloads import from_parquet

from fastmargin import FastMarginClassifier


def build(library, vector_leaves, rounds, options):
    shared = {
        "n_estimators": rounds,
        "learning_rate": options.rate,
        "min_child_weight": 0.1,
        "n_jobs": options.threads,
    }
    if library == "fastmargin":
        return FastMarginClassifier(
            vector_leaves=vector_leaves, min_samples_leaf=1, l2_regularization=1.0, **shared
        )
    return xgboost.XGBClassifier(
        multi_strategy="multi_output_tree" if vector_leaves else "one_output_per_tree",
        max_leaves=31,
        max_depth=0,
        grow_policy="lossguide",
        max_bin=255,
        **shared,
    )


def measure(model, data):
    """The seconds to fit and to predict, and the log loss on a held-out fifth."""
    start = time.perf_counter()
    model.fit(data.X_train, data.y_train)
    fitted = time.perf_counter()
    predicted = model.predict_proba(data.X_test)
    return fitted - start, time.perf_counter() - fitted, log_loss(data.y_test, predicted)


def compare(entry, options):
    name, *counts = entry.split(":")
    data = from_parquet(options.folder / f"{name}.parquet")
    runs = [("xgboost", counts[0]), *(("fastmargin", count) for count in counts)]
    for library, rounds in runs:
        for vector_leaves in (False, True):
            fit, predict, loss = measure(build(library, vector_leaves, int(rounds), options), data)
            print(
                f"| {name} | {rounds} | {library} | {'vectors' if vector_leaves else 'numbers'} "
                f"| {fit:.2f} s | {1000 * predict:.0f} ms | {loss:.4f} |",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--data", nargs="+", default=["letter:30:100", "fashion_mnist:10:50"])
    parser.add_argument("--rate", type=float, default=0.3)
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    print("| Data | Rounds | Library | Leaves | Fit | Predict | Test loss |")
    print("|---" * 7 + "|")
    for entry in options.data:
        compare(entry, options)


if __name__ == "__main__":
    main()
