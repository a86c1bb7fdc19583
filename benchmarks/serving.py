"""Load a peer's own file and predict with it, beside the peer.

python benchmarks/serving.py [SHAPE or parquet file ...] [--rounds 300] [--rows 20000] [--threads 1]

Each peer trains the model with its default trees. Times are the least of several runs: CPU time on
one thread, and otherwise wall-clock time. The exit status is 1 if a load takes more than twice the
peer's time, or if the peer predicts in less than five times ours.
"""

import argparse
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import xgboost
from threadpoolctl import threadpool_limits
from workloads import Workload, load

import fastmargin

MOST_LOAD_RATIO, LEAST_SPEED_UP = 2, 5
MOST_TRAINING_ROWS = 20_000  # enough for full trees


def saved_models(data: Workload, rounds: int, threads: int, folder: Path) -> Iterator[Path]:
    role = "Classifier" if data.classifies else "Regressor"
    X, y = data.X_train[:MOST_TRAINING_ROWS], data.y_train[:MOST_TRAINING_ROWS]
    common = {"n_estimators": rounds, "learning_rate": 0.1, "n_jobs": threads}
    model = getattr(lightgbm, f"LGBM{role}")(**common, verbose=-1).fit(X, y)
    model.booster_.save_model(folder / "model.txt")
    yield folder / "model.txt"
    model = getattr(xgboost, f"XGB{role}")(**common, enable_categorical=True).fit(X, y)
    for name in ("model.json", "model.ubj"):
        model.save_model(folder / name)
        yield folder / name


def least_times(functions: list[Callable[[], Any]], threads: int) -> np.ndarray:
    """In milliseconds. The functions take turns, so that a busy moment slows them alike."""
    timer = time.process_time if threads == 1 else time.perf_counter
    runs = [[timeit.timeit(each, timer=timer, number=1) for each in functions] for _ in range(5)]
    return 1e3 * np.min(runs, axis=0)


def compare(path: Path, X: Any, threads: int) -> tuple[np.ndarray, np.ndarray, float]:
    """Our time and the peer's to load, the same to predict, and the largest difference."""
    is_lightgbm = path.suffix == ".txt"

    def load_ours() -> Any:
        importer = fastmargin.from_lightgbm if is_lightgbm else fastmargin.from_xgboost
        return importer(path, n_jobs=threads)

    def load_theirs() -> Any:
        if is_lightgbm:
            return lightgbm.Booster(model_file=path)
        return xgboost.Booster({"nthread": threads}, model_file=path)

    model, booster = load_ours(), load_theirs()

    def ours() -> np.ndarray:
        return getattr(model, "predict_proba", model.predict)(X)

    def theirs() -> np.ndarray:
        return (
            booster.predict(X, num_threads=threads) if is_lightgbm else booster.inplace_predict(X)
        )

    expected = theirs().reshape(X.shape[0], -1)
    difference = np.abs(ours().reshape(X.shape[0], -1)[:, -expected.shape[1] :] - expected).max()
    loads = least_times([load_ours, load_theirs], threads)
    return loads, least_times([ours, theirs], threads), difference


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", default=["medium", "categorical", "many_classes", "sparse"]
    )
    parser.add_argument("--rounds", type=int, default=300)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--threads", type=int, default=1)
    options, missed = parser.parse_args(), False
    print("| data | file | load, ms | peer | ratio | predict, ms | peer | speed-up | difference |")
    print("|---|---|--:|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(options.threads):
        for name in options.names:
            data = load(name)
            for path in saved_models(data, options.rounds, options.threads, Path(folder)):
                loads, calls, difference = compare(
                    path, data.X_test[: options.rows], options.threads
                )
                ratio, speed_up = loads[0] / loads[1], calls[1] / calls[0]
                missed |= ratio > MOST_LOAD_RATIO or speed_up < LEAST_SPEED_UP
                print(
                    f"| {name} | {path.suffix} | {loads[0]:.1f} | {loads[1]:.1f} | {ratio:.2f} "
                    f"| {calls[0]:.1f} | {calls[1]:.0f} | {speed_up:.1f}× | {difference:.0e} |",
                    flush=True,
                )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
