"""Time the reading and writing of LightGBM's text format: python benchmarks/model_text.py

Both libraries get the same models, which LightGBM trains. Times are the least CPU time of several
runs. The exit status is 1 if a load takes more than twice LightGBM's time.
"""

import functools
import sys
import time
import timeit

import lightgbm
import numpy as np

import fastmargin.compat.lightgbm as drop_in

MOST_LOAD_RATIO = 2
MODELS = {  # rows, rounds, leaves and categorical columns
    "100 trees of 31 leaves": (5_000, 100, 31, 0),
    "5,000 trees of 2 leaves": (1_000, 5_000, 2, 0),
    "1,000 trees of 31 leaves": (2_000, 1_000, 31, 0),
    "10 trees of 4,000 leaves": (30_000, 10, 4_000, 0),
    "500 trees of 31 leaves, categories": (5_000, 500, 31, 4),
    "10 trees of 2,000 leaves, categories": (30_000, 10, 2_000, 4),
}


def model_text(n_rows, n_rounds, n_leaves, n_categorical):
    rng = np.random.default_rng(0)
    X = rng.random((n_rows, 8))
    X[:, :n_categorical] = rng.integers(200, size=(n_rows, n_categorical))
    params = {"num_leaves": n_leaves, "min_data_in_leaf": 2, "num_threads": 1, "verbose": -1}
    params |= {"min_data_per_group": 1, "cat_smooth": 1, "cat_l2": 0}
    rows = lightgbm.Dataset(X, rng.normal(size=n_rows), categorical_feature=[*range(n_categorical)])
    return lightgbm.train(params, rows, n_rounds).model_to_string()


def milliseconds(function):
    return 1e3 * min(timeit.repeat(function, timer=time.process_time, number=1, repeat=7))


def main():
    print("| model | load, ms | LightGBM, ms | ratio | write, ms | LightGBM, ms | ratio |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    worst = 0.0
    for name, shape in MODELS.items():
        text = model_text(*shape)
        loads = [functools.partial(each.Booster, model_str=text) for each in (drop_in, lightgbm)]
        writes = [load().model_to_string for load in loads]
        pairs = [list(map(milliseconds, calls)) for calls in (loads, writes)]
        cells = [f"{ours:.1f} | {peer:.1f} | {ours / peer:.2f}" for ours, peer in pairs]
        print(f"| {name} | {' | '.join(cells)} |")
        worst = max(worst, pairs[0][0] / pairs[0][1])
    return int(worst > MOST_LOAD_RATIO)


if __name__ == "__main__":
    sys.exit(main())
