"""Fit times on a Dask cluster of one-thread workers, beside lightgbm.dask and xgboost.dask.

    python benchmarks/dask_peers.py [--only LIBRARY ...] [--workers 2] [--repeats 1]
    python benchmarks/dask_peers.py --traffic

Each library grows 100 trees of 31 leaves on 1,000,000 rows by 28 columns, which lie in the workers'
memory before the clock starts. Exits with 1 if a peer is faster or its log loss over 0.5% lower.
With --traffic it counts fastmargin's exchanges instead, and times one of them alone.
"""

import argparse
import logging
import sys
import time

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, get_worker, wait
from sklearn.metrics import log_loss

TRAINING_ROWS, TEST_ROWS, COLUMNS = 1_000_000, 250_000, 28
LIBRARIES = ["fastmargin", "lightgbm", "xgboost"]


def tall_data():
    """A noisy class from a linear part, an interaction, a wave and a kink."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(TRAINING_ROWS + TEST_ROWS, COLUMNS)).astype(np.float32)
    linear = X[:, :14] @ rng.normal(scale=0.3, size=14)
    a, b, c, d, e = X[:, :5].T
    score = linear + a * b + np.sin(2 * c) + np.abs(d) * (e > 0)
    return X, (score + rng.logistic(size=len(X)) > np.median(score)).astype(int)


def spread(client, data):
    """Equal shares of the rows, one on each worker."""
    workers, parts = sorted(client.nthreads()), []
    for worker, block in zip(workers, np.array_split(data, len(workers)), strict=True):
        future = client.scatter(block, workers=[worker], hash=False)
        parts.append(da.from_delayed(future, block.shape, block.dtype))
    array = da.concatenate(parts).persist()
    wait(array)
    return array


def make(library, n_trees):
    shared = {"n_estimators": n_trees, "learning_rate": 0.1, "n_jobs": 1}
    if library == "fastmargin":
        from fastmargin.dask import DaskFastMarginClassifier

        return DaskFastMarginClassifier(**shared, max_leaf_nodes=31, l2_regularization=1.0)
    if library == "lightgbm":
        from lightgbm.dask import DaskLGBMClassifier

        return DaskLGBMClassifier(**shared, num_leaves=31, reg_lambda=1.0, verbose=-1)
    from xgboost.collective import Config
    from xgboost.dask import DaskXGBClassifier

    shape = {"grow_policy": "lossguide", "max_leaves": 31, "max_depth": 0, "max_bin": 255}
    return DaskXGBClassifier(**shared, **shape, coll_cfg=Config(tracker_host_ip="127.0.0.1"))


def measure(client, library, X, y, repeats):
    """The least seconds to fit, and the test loss. A small fit first pays for the imports."""
    make(library, 1).fit(spread(client, X[:2000]), spread(client, y[:2000]))
    training = spread(client, X[:TRAINING_ROWS]), spread(client, y[:TRAINING_ROWS])
    times = []
    for _ in range(repeats):
        model, start = make(library, 100), time.perf_counter()
        model.fit(*training)
        times.append(time.perf_counter() - start)
    chances = model.predict_proba(spread(client, X[TRAINING_ROWS:])).compute()
    return min(times), log_loss(y[TRAINING_ROWS:], chances)


def count_traffic(client, X, y):
    """What the first worker writes, from the difference between a long fit and a short one."""
    training = spread(client, X[:TRAINING_ROWS]), spread(client, y[:TRAINING_ROWS])
    client.run(start_counting)
    counts = []
    for n_trees in (1, 101):
        make("fastmargin", n_trees).fit(*training)
        counts.append(np.array(min(client.run(take_counts).items())[1]))
    per_tree = (counts[1] - counts[0]) / 100
    for what, (messages, size) in {"a tree": per_tree, "set-up": counts[0] - per_tree}.items():
        print(f"{what}: {messages:.1f} messages, {size:,.0f} bytes")
    workers = sorted(client.nthreads())
    tasks = [client.submit(time_sums, k, len(workers), workers=[w]) for k, w in enumerate(workers)]
    for size, seconds in client.gather(tasks)[0].items():
        print(f"one sum of {size:,} bytes: {seconds * 1e6:.0f} µs")


def start_counting(dask_worker):
    from fastmargin.dask._links import Links

    dask_worker.written, send = [], Links.send

    async def count_and_send(links, peer, frames):
        dask_worker.written.append(sum(map(len, frames)))
        await send(links, peer, frames)

    Links.send = count_and_send


def take_counts(dask_worker):
    written, dask_worker.written = dask_worker.written, []
    return len(written), sum(written)


def time_sums(rank, n_workers):
    from fastmargin.dask._cluster import WorkerCluster

    seconds = {}
    with WorkerCluster(get_worker(), "timing", rank, n_workers) as cluster:
        for integers in (np.ones(4, np.int32), np.ones(3 * 256 * COLUMNS, np.int32)):
            start = time.perf_counter()
            for _ in range(1000):
                cluster.sum(integers)
            seconds[integers.nbytes] = (time.perf_counter() - start) / 1000
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=LIBRARIES, default=LIBRARIES)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--traffic", action="store_true")
    options = parser.parse_args()
    cluster = LocalCluster(
        n_workers=options.workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.ERROR,
    )
    X, y = tall_data()
    results = {}
    with cluster, Client(cluster) as client:
        if options.traffic:
            count_traffic(client, X, y)
            return 0
        for library in options.only:
            results[library] = seconds, loss = measure(client, library, X, y, options.repeats)
            print(f"{library:12} fit {seconds:6.2f} s   test log loss {loss:.5f}", flush=True)
    our_seconds, our_loss = results.get("fastmargin", (0, 0))
    return int(any(s < our_seconds or 1.005 * loss < our_loss for s, loss in results.values()))


if __name__ == "__main__":
    sys.exit(main())
