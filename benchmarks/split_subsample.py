"""What `split_subsample` costs in accuracy, and what it saves in time.

    python benchmarks/split_subsample.py medium tall FOLDER/flights.parquet [--shares 0.5 0.25]

The data are shapes from workloads.py, or parquet files with a column `target`. A cell holds the
test loss over that of a fit on all rows, and how many times less CPU time the fit took.
"""

import argparse
import time
from pathlib import Path

from sklearn.metrics import log_loss, mean_squared_error
from workloads import load

from fastmargin import FastMarginClassifier, FastMarginRegressor


def measure(data, share, options):
    """The test loss, and the seconds to fit."""
    model = (FastMarginClassifier if data.classifies else FastMarginRegressor)(
        split_subsample=share, max_leaf_nodes=options.leaves, early_stopping=False, n_jobs=1
    )
    start = time.process_time()
    model.fit(data.X_train, data.y_train)
    seconds = time.process_time() - start
    if data.classifies:
        return log_loss(data.y_test, model.predict_proba(data.X_test)), seconds
    return mean_squared_error(data.y_test, model.predict(data.X_test)), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="+")
    parser.add_argument("--shares", nargs="+", type=float, default=[0.5, 0.25, 0.1])
    parser.add_argument("--leaves", type=int, default=31)
    options = parser.parse_args()
    for name in options.data:
        data = load(name)
        full_loss, full_seconds = measure(data, 1.0, options)
        cells = [Path(name).stem, f"{len(data.y_train):,}"]
        for share in options.shares:
            loss, seconds = measure(data, share, options)
            cells.append(f"{loss / full_loss:.3f}, {full_seconds / seconds:.1f}×")
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
