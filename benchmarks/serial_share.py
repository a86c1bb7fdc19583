"""What would limit a fit on many cores: the share of it that one thread does alone, and the waits.

python benchmarks/serial_share.py [NAME ...] [--threads 2] [--scale 0.15] [--data FOLDER]

A name is a shape of workloads.py, or a script of jobs.py, whose prediction counts too. The serial
seconds are those outside the jobs that several threads share. Their share is of the work: these
seconds, and those of every thread in the shared jobs. A grower's threads meet at barriers, and all
threads meet at the end of each shared job.
"""

import argparse
import functools
import importlib
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import jobs
from contenders import build
from workloads import SHAPES, synthetic

from fastmargin._kernels.runtime.backoff import Backoff
from fastmargin._kernels.runtime.team import shared_jobs
from fastmargin._training.plain_trees import PlainTrees

_MILLIONS = ("large", "deep", "forecast", "identifiers")  # the scripts that --scale shrinks


class _NoLoss:
    """Stands in for scikit-learn's metrics, whose time for a test loss is not ours."""

    def __getattr__(self, name: str) -> Callable[..., float]:
        return lambda *args, **options: 0.0


def prepared(name: str, args: argparse.Namespace) -> Callable[[], Any]:
    if name in SHAPES:
        data = synthetic(name)
        model = build("fastmargin", data, args.threads, 100)
        return functools.partial(model.fit, data.X_train, data.y_train)
    job = jobs.JOBS[name]
    data = job.data(args.data, args.scale if name in _MILLIONS else 1.0)
    options = {"n_jobs": args.threads, "verbosity": -1 if job.peer == "lightgbm" else 0}
    drop_in = importlib.import_module(f"fastmargin.compat.{job.peer}")
    return functools.partial(job.run, drop_in, data, options)


def measure(run: Callable[[], Any], threads: int) -> str:
    grow, n_trees, n_barriers = PlainTrees.grow, 0, 0

    def counted(kind: PlainTrees, *args: Any) -> list:
        nonlocal n_trees, n_barriers
        trees = grow(kind, *args)
        n_trees, n_barriers = n_trees + len(trees), n_barriers + kind.grower.barriers
        return trees

    # A team that gave up threads to another program would look serial.
    keeps_threads = mock.patch.object(Backoff, "threads", lambda _, size, *rest: size)
    with mock.patch.object(PlainTrees, "grow", counted), keeps_threads:
        (jobs_before, shared_before), start = shared_jobs(), time.perf_counter()
        run()
        total, (n_jobs, shared) = time.perf_counter() - start, shared_jobs()
    n_jobs, shared = n_jobs - jobs_before, shared - shared_before
    serial = total - shared
    share = serial / (serial + threads * shared)
    waits = f"{n_barriers / n_trees:.0f} | {n_jobs / n_trees:.1f}"
    return f"{total:.3g} | {serial:.2g} | {share:.1%} | {waits}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*SHAPES, *jobs.JOBS])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--scale", type=float, default=0.15, help=f"of the rows of {_MILLIONS}")
    parser.add_argument("--data", type=Path, help="the folder of the real sets that jobs.py names")
    args = parser.parse_args()
    if args.threads < 2:
        parser.error("Work is only shared among two threads or more.")
    warnings.simplefilter("ignore")
    prepared("small", args)()  # loads the kernels
    print("| Workload | Seconds | Serial seconds | Serial share | Barriers a tree | Jobs a tree |")
    print("|---|--:|--:|--:|--:|--:|")
    with mock.patch.object(jobs, "metrics", _NoLoss()):
        for name in args.names:
            print(f"| {name} | {measure(prepared(name, args), args.threads)} |", flush=True)


if __name__ == "__main__":
    main()
