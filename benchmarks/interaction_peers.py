"""Our SHAP interaction values and Saabas contributions beside XGBoost's, on XGBoost's trees.

python benchmarks/interaction_peers.py [--rows 64]
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import xgboost
from sklearn.datasets import make_friedman1

import fastmargin.compat.xgboost as drop_in

SHAPES = [(10, 6), (50, 6), (20, 10)]  # columns and depth


def timed(compute: Callable[[], np.ndarray], runs: int) -> tuple[float, np.ndarray]:
    """The least CPU time."""
    seconds = []
    for _ in range(runs):
        start = time.process_time()
        values = compute()
        seconds.append(time.process_time() - start)
    return min(seconds), values


def compare(n_columns: int, depth: int, n_rows: int) -> None:
    X, y = make_friedman1(5_000, n_columns, noise=1, random_state=0)
    X = X.astype(np.float32)
    peer = xgboost.train({"max_depth": depth, "nthread": 1}, xgboost.DMatrix(X, y), 100)
    booster = drop_in.Booster(model_file=peer.save_raw())
    booster.set_param("nthread", 1)
    for name, rows, options in (
        ("interactions", X[:n_rows], {"pred_interactions": True}),
        ("Saabas", X, {"pred_contribs": True, "approx_contribs": True}),
    ):
        our_time, ours = timed(partial(booster.predict, drop_in.DMatrix(rows), **options), 3)
        runs = 1 if name == "interactions" else 3
        their_time, theirs = timed(partial(peer.predict, xgboost.DMatrix(rows), **options), runs)
        times = f"{1e3 * our_time:,.1f} | {1e3 * their_time:,.0f} | {their_time / our_time:,.1f}×"
        difference = np.abs(ours - theirs).max()
        print(f"| {name} | {n_columns} | {depth} | {len(rows):,} | {times} | {difference:.0e} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=64)
    n_rows = parser.parse_args().rows
    print(
        "| | columns | depth | rows | fastmargin, ms | XGBoost, ms | ratio | largest difference |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for shape in SHAPES:
        compare(*shape, n_rows)
