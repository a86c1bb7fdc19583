"""How the time to fit changes with threads, rows and columns, and on shared cores.

python benchmarks/scaling.py threads [--threads 1 2 4] [--shapes tall] [--peer lightgbm-quantized]
python benchmarks/scaling.py size
python benchmarks/scaling.py rounds
python benchmarks/scaling.py contention
python benchmarks/scaling.py engine
"""

import argparse
import contextlib
import multiprocessing
import time
import warnings
from typing import Any
from unittest import mock

import numpy as np
from contenders import LIBRARIES, best_of, build
from workloads import SHAPES, Workload, synthetic

from fastmargin._kernels import bin_codes, samples, threads
from fastmargin._training import booster, growers


def fit_seconds(data: Workload, n_threads: int, repeats: int = 3) -> float:
    return best_of(["fastmargin"], data, n_threads, repeats)["fastmargin"].fit


def by_threads(args: argparse.Namespace) -> None:
    libraries = ["fastmargin", *([args.peer] if args.peer else [])]
    print("seconds to fit:", " / ".join(libraries))
    print("| threads |", " | ".join(map(str, args.threads)), "|")
    for shape in args.shapes:
        data = synthetic(shape)
        runs = [best_of(libraries, data, count, args.repeats) for count in args.threads]
        cells = (" / ".join(f"{result.fit:.3g}" for result in run.values()) for run in runs)
        print(f"| {shape} |", " | ".join(cells), "|", flush=True)


def by_size(args: argparse.Namespace) -> None:
    for scale in (0.01, 0.1, 1):
        data = synthetic("tall", scale)
        print(f"{data.X_train.shape}: {fit_seconds(data, 2, args.repeats):.3g} s", flush=True)
    for n_columns in (10, 100, 1000):
        data = synthetic("wide", n_columns=n_columns)
        print(f"{data.X_train.shape}: {fit_seconds(data, 2, args.repeats):.3g} s", flush=True)


def by_rounds(args: argparse.Namespace) -> None:
    data = synthetic("medium")
    print("seconds to fit / test loss\n| rounds |", " | ".join(LIBRARIES), "|")
    for rounds in (20, 60, 200):
        results = best_of(LIBRARIES, data, 2, 1, rounds).values()
        print(f"| {rounds} |", " | ".join(f"{r.fit:.2f} / {r.loss:.4f}" for r in results), "|")


def _fit_with_another(shape: str, together: Any, times: Any) -> None:
    data = synthetic(shape)
    for _ in range(3):
        together.wait()
        times.put(fit_seconds(data, 2, repeats=1))


def under_contention(args: argparse.Namespace) -> None:
    context = multiprocessing.get_context("spawn")
    for shape in args.shapes:
        data = synthetic(shape)
        one, two, eight = (fit_seconds(data, count) for count in (1, 2, 8))
        with mock.patch.object(threads, "usable_cpus", return_value=8):
            forced = fit_seconds(data, 8)
        together, times = context.Barrier(2), context.Queue()
        arguments = (shape, together, times)
        pair = [context.Process(target=_fit_with_another, args=arguments) for _ in range(2)]
        for process in pair:
            process.start()
        shared = min(max(times.get(), times.get()) for _ in range(3))
        for process in pair:
            process.join()
        print(
            f"{shape}: two 2-thread fits at once take {shared / one:.2f} of a 1-thread fit; "
            f"n_jobs=8 takes {eight / two:.2f} of n_jobs=2 ({forced / two:.2f} if 8 really run)",
            flush=True,
        )


def _serial_share(data: Workload) -> float:
    """The part of a one-thread fit that is spent outside the calls which threads divide."""
    threaded = 0.0

    def timed(function: Any) -> Any:
        def call(*args: Any) -> Any:
            nonlocal threaded
            threaded -= time.perf_counter()
            result = function(*args)
            threaded += time.perf_counter()
            return result

        return call

    calls = [(booster.Booster, "boost"), (bin_codes, "code_dense"), (samples, "run_tasks")]
    with contextlib.ExitStack() as patches:
        for owner, name in [*calls, (samples, "dense_extremes")]:
            patches.enter_context(mock.patch.object(owner, name, timed(getattr(owner, name))))
        total = fit_seconds(data, 1, repeats=1)
    return 1 - threaded / total


def _barriers(data: Workload) -> int:
    made = []

    def record(*args: Any) -> Any:
        made.append(growers.make_grower(*args))
        return made[-1]

    with mock.patch.object(booster, "make_grower", record):
        best_of(["fastmargin"], data, 2, 1, rounds=5)
    return made[0].barriers


def _stump_seconds(n_columns: int, n_rounds: int = 50) -> float:
    """One round of a stump, which counts every row once."""
    data, ticks = synthetic("medium", n_columns=n_columns), []
    model = build("fastmargin", data, 1, n_rounds).set_params(max_leaf_nodes=2)
    model.fit(data.X_train, data.y_train, callbacks=[lambda _: ticks.append(time.perf_counter())])
    return min(np.diff(ticks))


def inside_the_engine(args: argparse.Namespace) -> None:
    for shape in args.shapes:
        data = synthetic(shape)
        barriers, serial = _barriers(data), _serial_share(data)
        print(f"{shape}: {serial:.1%} serial; {barriers} barriers a round on 2 threads", flush=True)
    seconds = (_stump_seconds(64) - _stump_seconds(32)) / (32 * SHAPES["medium"][0])
    print(f"one row into one feature's histogram, drains included: {1e9 * seconds:.2f} ns")


def main() -> None:
    studies = {
        "threads": by_threads,
        "size": by_size,
        "rounds": by_rounds,
        "contention": under_contention,
        "engine": inside_the_engine,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=["small", "medium", "wide"])
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--peer")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    studies[args.study](args)


if __name__ == "__main__":
    main()
