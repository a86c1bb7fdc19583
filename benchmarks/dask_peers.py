"""Fit times on a Dask cluster of one-thread workers, beside lightgbm.dask and xgboost.dask.

    python benchmarks/dask_peers.py [--only LIBRARY ...] [--leaves 31 255] [--trees 100]
    python benchmarks/dask_peers.py --traffic
    python benchmarks/delayed_loopback.py 2 python benchmarks/dask_peers.py

Each library trains on 1,000,000 rows by 28 columns, which lie in the workers' memory before the
clock starts. Exits with 1 unless we are 2.5 times faster than each peer, at a log loss within 0.5%.
With --traffic it counts fastmargin's exchanges instead, and times one of them alone. The last
command adds 2 ms to every packet, of all three libraries and of Dask.
"""

import argparse
import logging
import sys
import time

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, get_worker, wait
from sklearn.metrics import log_loss

from fastmargin._estimators.tree_estimator import model_of

TRAINING_ROWS, TEST_ROWS, COLUMNS = 1_000_000, 250_000, 28
LIBRARIES = ["fastmargin", "lightgbm", "xgboost"]
LEAST_LEAD = 2.5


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


def make(library, n_trees, n_leaves):
    shared = {"n_estimators": n_trees, "learning_rate": 0.1, "n_jobs": 1}
    if library == "fastmargin":
        from fastmargin.dask import DaskFastMarginClassifier

        return DaskFastMarginClassifier(**shared, max_leaf_nodes=n_leaves, l2_regularization=1.0)
    if library == "lightgbm":
        from lightgbm.dask import DaskLGBMClassifier

        return DaskLGBMClassifier(**shared, num_leaves=n_leaves, reg_lambda=1.0, verbose=-1)
    from xgboost.collective import Config
    from xgboost.dask import DaskXGBClassifier

    shape = {"grow_policy": "lossguide", "max_leaves": n_leaves, "max_depth": 0, "max_bin": 255}
    return DaskXGBClassifier(**shared, **shape, coll_cfg=Config(tracker_host_ip="127.0.0.1"))


def measure(client, library, X, y, n_leaves, options):
    """The least seconds to fit, and the test loss. A small fit first pays for the imports."""
    make(library, 1, 2).fit(spread(client, X[:2000]), spread(client, y[:2000]))
    training = spread(client, X[:TRAINING_ROWS]), spread(client, y[:TRAINING_ROWS])
    times = []
    for _ in range(options.repeats):
        model, start = make(library, options.trees, n_leaves), time.perf_counter()
        model.fit(*training)
        times.append(time.perf_counter() - start)
    chances = model.predict_proba(spread(client, X[TRAINING_ROWS:])).compute()
    return min(times), log_loss(y[TRAINING_ROWS:], chances)


def compare(client, X, y, n_leaves, options):
    """Whether we meet the target against the libraries that ran."""
    results = {}
    for library in options.only:
        results[library] = seconds, loss = measure(client, library, X, y, n_leaves, options)
        lead = f"{seconds / results['fastmargin'][0]:5.1f}x" if "fastmargin" in results else ""
        print(
            f"{n_leaves:4} leaves  {library:11} {seconds:6.2f} s {lead}  test log loss {loss:.5f}",
            flush=True,
        )
    our_seconds, our_loss = results.pop("fastmargin", (0, 0))
    return all(
        seconds >= LEAST_LEAD * our_seconds and our_loss <= 1.005 * loss
        for seconds, loss in results.values()
    )


def count_traffic(client, X, y, options):
    """What the first worker writes, from the difference between a long fit and a short one."""
    training = spread(client, X[:TRAINING_ROWS]), spread(client, y[:TRAINING_ROWS])
    client.run(start_counting)
    for n_leaves in options.leaves:
        counts = []
        for n_trees in (1, 1 + options.trees):
            model = make("fastmargin", n_trees, n_leaves).fit(*training)
            counts.append(np.array(min(client.run(take_counts).items())[1]))
        per_tree, trees = (counts[1] - counts[0]) / options.trees, model_of(model).ensemble.trees
        levels = np.maximum.reduceat(trees.depths(), trees.starts[:-1])[1:].mean()
        print(f"{n_leaves} leaves, {levels:.1f} levels: ", end="")
        print(f"{per_tree[0]:.1f} messages, {per_tree[1]:,.0f} bytes")
    print("a fit of one such tree: {:.0f} messages, {:,.0f} bytes".format(*counts[0]))
    workers = sorted(client.nthreads())
    tasks = [client.submit(time_sums, k, len(workers), workers=[w]) for k, w in enumerate(workers)]
    for size, seconds in client.gather(tasks)[0].items():
        print(f"one sum of {size:,} bytes: {seconds * 1e6:.0f} µs")


def start_counting(dask_worker):
    from fastmargin.dask._sockets import SocketLink

    dask_worker.written, sending = [], SocketLink._sending

    def count_and_send(link, message):
        dask_worker.written.append(len(message))
        return sending(link, message)

    SocketLink._sending = count_and_send


def take_counts(dask_worker):
    written, dask_worker.written = dask_worker.written, []
    return len(written), sum(written)


def time_sums(rank, n_workers):
    from fastmargin.dask._cluster import WorkerCluster

    seconds = {}
    with WorkerCluster(get_worker(), "timing", rank, n_workers) as cluster:
        for size in (4, 3 * 256 * COLUMNS, 16 * 3 * 256 * COLUMNS):
            integers = cluster.sum(np.zeros(size, np.int32))  # which also waits for the others
            start = time.perf_counter()
            for _ in range(300):
                cluster.combine(integers, "sum")
            seconds[integers.nbytes] = (time.perf_counter() - start) / 300
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=LIBRARIES, default=LIBRARIES)
    parser.add_argument("--leaves", nargs="+", type=int, default=[31, 255])
    parser.add_argument("--trees", type=int, default=100)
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
    with cluster, Client(cluster) as client:
        if options.traffic:
            count_traffic(client, X, y, options)
            return 0
        is_met = [compare(client, X, y, n_leaves, options) for n_leaves in options.leaves]
    return int(not all(is_met))


if __name__ == "__main__":
    sys.exit(main())
