"""Our SHAP values beside LightGBM's, on the same trees and rows.

python benchmarks/shap_peers.py [SHAPE or parquet file ...] [--rows 500] [--threads 2]
"""

import argparse
import time
from collections.abc import Callable

import lightgbm
import numpy as np
from contenders import build
from workloads import load


def timed(compute: Callable[[], np.ndarray]) -> tuple[float, np.ndarray]:
    """The best of three runs."""
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        values = compute()
        seconds.append(time.perf_counter() - start)
    return min(seconds), values


def compare(name: str, n_rows: int, threads: int) -> str:
    data = load(name)
    model = build("fastmargin", data, threads).fit(data.X_train, data.y_train)
    booster, X = lightgbm.Booster(model_str=model.to_lightgbm()), data.X_test[:n_rows]
    our_time, ours = timed(lambda: model.contributions(X))
    their_time, theirs = timed(lambda: booster.predict(X, pred_contrib=True, num_threads=threads))
    difference = np.abs(ours.reshape(theirs.shape) - theirs).max()
    times = f"{1e3 * our_time:.1f} | {1e3 * their_time:.0f} | {their_time / our_time:.0f}×"
    return f"| {name} | {len(ours):,} | {times} | {difference:.0e} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["medium", "categorical", "many_classes"])
    parser.add_argument("--rows", type=int, default=500)
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    print("| data | rows | fastmargin, ms | LightGBM, ms | ratio | largest difference |")
    print("|---|--:|--:|--:|--:|--:|")
    for each in options.names:
        print(compare(each, options.rows, options.threads), flush=True)
