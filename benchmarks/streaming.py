"""Training on rows that are never in memory together. Each run has its own process. Linux only.

    python benchmarks/streaming.py scale [--rows 10000000 100000000]
    python benchmarks/streaming.py parquet FOLDER [--rows 20000000] [--only CONTENDER ...]

`scale` trains on batches that are made from a seed. It exits with 1 if a run needs over 10 GB, or
if a row and a tree take over 1.3 times as long as in the first run. `parquet` writes such batches
to a file in FOLDER, unless it is there, and trains on it through each library's streaming input.
The rows have 28 columns of float32, and the trees 31 leaves.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

N_COLUMNS, BATCH_ROWS, TEST_ROWS = 28, 100_000, 500_000
NAMES = [f"x{j}" for j in range(N_COLUMNS)]
MOST_GIGABYTES, MOST_SLOWDOWN = 10, 1.3


@dataclass(frozen=True)
class Job:
    n_rows: int
    n_trees: int
    threads: int
    path: Path | None = None  # of a Parquet file


@dataclass(frozen=True)
class Result:
    reading: float  # seconds, until the rows are binned
    training: float
    gigabytes: float  # of the whole process, at its peak
    loss: float


def make_rows(n_rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """A noisy class from a linear part, an interaction, a wave and a kink."""
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, N_COLUMNS), np.float32)
    X -= 0.5
    a, b, c, d, e = X[:, :5].T
    linear = np.einsum("ij,j->i", X[:, :14], np.linspace(-1.5, 1.5, 14, dtype=np.float32))
    score = linear + 12 * a * b + np.sin(7 * c) + 3 * np.abs(d) * (e > 0) - 0.4
    return X, (rng.random(n_rows, np.float32) * (1 + np.exp(-score)) < 1).astype(np.int64)


def make_batches(n_rows: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for start in range(0, n_rows, BATCH_ROWS):
        yield make_rows(min(BATCH_ROWS, n_rows - start), seed=1 + start)


def write_parquet(path: Path, n_rows: int) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pa.schema([*((name, pa.float32()) for name in NAMES), ("y", pa.int64())])
    with pq.ParquetWriter(
        unfinished := path.with_suffix(".part"), schema, use_dictionary=["y"]
    ) as out:
        for X, y in make_batches(n_rows):
            out.write_table(pa.table([*np.ascontiguousarray(X.T), y], schema=schema))
    unfinished.rename(path)


class RowGroups:
    """The file as the peers take it: a matrix for each row group."""

    def __init__(self, path: Path | None) -> None:
        import pyarrow.parquet as pq

        self.file = pq.ParquetFile(path)
        self.count = self.file.num_row_groups

    def read(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        group = self.file.read_row_group(index)
        return np.array([group[name].to_numpy() for name in NAMES]).T, group["y"].to_numpy()


# Each contender imports its library, and then yields after binning and after training.


def with_fastmargin(job: Job) -> Iterator[Callable | None]:
    from fastmargin import Dataset, FastMarginClassifier

    yield None
    options = {"n_jobs": job.threads, "verbose": False}
    if job.path is None:
        rows = Dataset.from_batches(lambda: make_batches(job.n_rows), **options)
    else:
        rows = Dataset.from_parquet(job.path, target="y", **options)
    yield None
    model = FastMarginClassifier(n_estimators=job.n_trees, n_jobs=job.threads).fit(rows)
    yield lambda X: model.predict_proba(X)[:, 1]


def with_xgboost(job: Job, on_disk: bool = False) -> Iterator[Callable | None]:
    import xgboost

    class Groups(xgboost.DataIter):
        groups, index = RowGroups(job.path), 0

        def reset(self) -> None:
            self.index = 0

        def next(self, input_data: Callable) -> bool:
            if self.index == self.groups.count:
                return False
            X, y = self.groups.read(self.index)
            input_data(data=X, label=y)
            self.index += 1
            return True

    yield None
    with tempfile.TemporaryDirectory(dir=job.path.parent) as cache:
        kind = xgboost.ExtMemQuantileDMatrix if on_disk else xgboost.QuantileDMatrix
        rows = kind(Groups(f"{cache}/pages" if on_disk else None), max_bin=255, nthread=job.threads)
        yield None
        parameters = {"objective": "binary:logistic", "eta": 0.1, "nthread": job.threads}
        parameters |= {"grow_policy": "lossguide", "max_leaves": 31, "max_depth": 0, "max_bin": 255}
        booster = xgboost.train(parameters, rows, job.n_trees)
        del rows  # and its pages, before their folder
    yield booster.inplace_predict


def with_lightgbm(job: Job) -> Iterator[Callable | None]:
    import lightgbm

    class Rows(lightgbm.Sequence):
        """LightGBM asks for single rows in increasing order, and then for whole batches."""

        groups, batch_size, index = RowGroups(job.path), BATCH_ROWS, -1

        def __len__(self) -> int:
            return job.n_rows

        def __getitem__(self, rows: int | slice) -> np.ndarray:
            index, row = divmod(rows.start if isinstance(rows, slice) else rows, BATCH_ROWS)
            if index != self.index:
                self.index, self.X = index, self.groups.read(index)[0]
            return self.X if isinstance(rows, slice) else self.X[row].astype(np.float64)

    yield None
    parameters = {"objective": "binary", "num_threads": job.threads, "verbose": -1}
    y = Rows.groups.file.read(["y"])["y"].to_numpy().astype(np.float32)
    rows = lightgbm.Dataset(Rows(), y, params=parameters).construct()
    yield None
    yield lightgbm.train(parameters, rows, job.n_trees).predict


CONTENDERS = {
    "fastmargin": with_fastmargin,
    "xgboost": with_xgboost,
    "xgboost-external": lambda job: with_xgboost(job, on_disk=True),
    "lightgbm": with_lightgbm,
}


def measure(name: str, job: Job) -> Result:
    stages = [(time.perf_counter(), predict) for predict in CONTENDERS[name](job)]
    (start, _), (binned, _), (trained, predict) = stages
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    X, y = make_rows(TEST_ROWS, seed=0)
    chances = np.asarray(predict(X), np.float64)
    loss = -np.log(np.where(y, chances, 1 - chances)).mean()
    return Result(binned - start, trained - binned, gigabytes, float(loss))


def run(name: str, job: Job) -> Result:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        result = fresh.submit(measure, name, job).result()
    nanoseconds = 1e9 * result.training / job.n_rows / job.n_trees
    print(
        f"{name:17} {job.n_rows:>11,} rows: binning {result.reading:6.1f} s, training "
        f"{result.training:6.1f} s ({nanoseconds:.1f} ns for a row and a tree), "
        f"peak {result.gigabytes:.2f} GB, test log loss {result.loss:.5f}",
        flush=True,
    )
    return result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=["scale", "parquet"])
    parser.add_argument("folder", nargs="?", type=Path, default=Path())
    parser.add_argument("--rows", nargs="+", type=int)
    parser.add_argument("--only", nargs="*", default=CONTENDERS, choices=CONTENDERS)
    parser.add_argument("--trees", type=int, default=20)
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    if args.mode == "parquet":
        for n_rows in args.rows or [20_000_000]:
            if not (path := args.folder / f"streaming-{n_rows}.parquet").exists():
                write_parquet(path, n_rows)
            for name in args.only:
                run(name, Job(n_rows, args.trees, args.threads, path))
        return 0
    sizes = args.rows or [10_000_000, 100_000_000]
    results = [run("fastmargin", Job(n_rows, args.trees, args.threads)) for n_rows in sizes]
    first, *_ = paces = [each.training / n for each, n in zip(results, sizes, strict=True)]
    print(f"A row and a tree take {paces[-1] / first:.2f} times as long as in the first run.")
    peak = max(each.gigabytes for each in results)
    return int(peak > MOST_GIGABYTES or max(paces) > MOST_SLOWDOWN * first)


if __name__ == "__main__":
    sys.exit(main())
