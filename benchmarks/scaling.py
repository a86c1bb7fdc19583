"""How the time to fit changes with threads, rows and columns, and on shared cores.

python benchmarks/scaling.py threads [--threads 1 2 4] [--shapes tall] [--peer lightgbm-quantized]
python benchmarks/scaling.py size
python benchmarks/scaling.py rounds [--chart loss.png]
python benchmarks/scaling.py contention [--repeats 15]
python benchmarks/scaling.py engine
"""

import argparse
import multiprocessing
import time
import warnings
from multiprocessing.connection import Connection
from pathlib import Path
from unittest import mock

import numpy as np
from contenders import LIBRARIES, Result, best_of, build
from workloads import SHAPES, Workload, synthetic

from fastmargin._kernels.runtime import threads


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
    runs = []
    for rounds in (20, 50, 100, 250):
        runs.append(best_of(LIBRARIES, data, 2, 1, rounds))
        cells = (f"{result.fit:.2f} / {result.loss:.4f}" for result in runs[-1].values())
        print(f"| {rounds} |", " | ".join(cells), "|", flush=True)
    if args.chart:
        _draw_losses(runs, args.chart)


def _draw_losses(runs: list[dict[str, Result]], path: Path) -> None:
    import matplotlib.pyplot as plt

    figure, ax = plt.subplots(figsize=(7, 3.6), layout="constrained")
    for library, marker in zip(LIBRARIES, "*osD^vP", strict=True):
        points = [(run[library].fit, run[library].loss) for run in runs]
        colour = "black" if library == "fastmargin" else None
        ax.plot(*zip(*points, strict=True), marker=marker, color=colour, label=library, alpha=0.8)
    ax.set(xlim=(0, None), xlabel="seconds to fit", ylabel="test log loss")
    ax.grid(alpha=0.3)
    ax.legend(frameon=False)
    figure.savefig(path, dpi=90)


def _fit_on_request(shape: str, line: Connection) -> None:
    data = synthetic(shape)
    while n_threads := line.recv():
        model = build("fastmargin", data, n_threads, 100)
        with mock.patch.object(threads, "usable_cpus", return_value=line.recv()):
            start = time.perf_counter()
            model.fit(data.X_train, data.y_train)
            line.send(time.perf_counter() - start)


def _slowest_fit(lines: list[Connection], n_threads: int, n_cpus: int) -> float:
    time.sleep(0.05)  # OpenMP's idle threads stop spinning
    for line in lines:
        line.send(n_threads)
        line.send(n_cpus)
    return max(line.recv() for line in lines)


def under_contention(args: argparse.Namespace) -> None:
    """Medians of interleaved runs, and of two fits at once the slower. Meant for two cores."""
    context, cpus = multiprocessing.get_context("spawn"), threads.usable_cpus(False)
    cases = [(1, 1, cpus), (2, 2, cpus), (2, 1, cpus), (1, 2, cpus), (1, 8, cpus), (1, 8, 8)]
    print("| shape | two 2-thread fits | two 1-thread fits | n_jobs=8 | 8 real threads |")
    for shape in args.shapes:
        lines, far_ends = zip(context.Pipe(), context.Pipe(), strict=True)
        pair = [context.Process(target=_fit_on_request, args=(shape, end)) for end in far_ends]
        for process in pair:
            process.start()
        _slowest_fit(list(lines), 2, cpus)
        runs = np.array(
            [
                [_slowest_fit(list(lines[:n_fits]), *case) for n_fits, *case in cases]
                for _ in range(args.repeats)
            ]
        )
        for line, process in zip(lines, pair, strict=True):
            line.send(0)
            process.join()
        ratios = np.median(runs[:, [1, 2, 4, 5]] / runs[:, [0, 0, 3, 3]], axis=0)
        print(f"| {shape} |", " | ".join(f"{ratio:.2f}" for ratio in ratios), "|", flush=True)


def _stump_seconds(data: Workload, n_rounds: int = 30) -> float:
    """One round of a stump, which counts every row once."""
    ticks = []
    model = build("fastmargin", data, 1, n_rounds).set_params(max_leaf_nodes=2)
    model.fit(data.X_train, data.y_train, callbacks=[lambda _: ticks.append(time.perf_counter())])
    return min(np.diff(ticks))


def inside_the_engine(args: argparse.Namespace) -> None:
    pair = [synthetic("medium", n_columns=n_columns) for n_columns in (32, 64)]
    fewer, more = np.min([[_stump_seconds(data) for data in pair] for _ in range(10)], axis=0)
    seconds = (more - fewer) / (32 * SHAPES["medium"][0])
    print(f"one row into one feature's histogram, flushes included: {1e9 * seconds:.2f} ns")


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
    parser.add_argument("--chart", type=Path)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    studies[args.study](args)


if __name__ == "__main__":
    main()
