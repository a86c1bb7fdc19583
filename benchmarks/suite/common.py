"""What every benchmark shares: its shapes, its thread counts and the two measurements."""

import contextlib
import functools
import os
from abc import ABC, abstractmethod
from pathlib import Path

import joblib
from workloads import SHAPES, Workload, synthetic

from fastmargin import FastMarginClassifier, FastMarginRegressor

# A quick run shows that the suite still works. Its figures mean nothing.
QUICK = os.environ.get("FASTMARGIN_ASV_QUICK") == "1"
ROUNDS = 5 if QUICK else 100
_CORES = joblib.cpu_count(only_physical_cores=True)
THREADS = [min(2, _CORES)] if QUICK else sorted({1, min(2, _CORES), min(8, _CORES), _CORES})

Model = FastMarginClassifier | FastMarginRegressor


@functools.cache
def workload(shape: str) -> Workload:
    return synthetic(shape, scale=0.01 if QUICK else 1.0)


def new_model(shape: str, threads: int) -> Model:
    kind = FastMarginClassifier if workload(shape).classifies else FastMarginRegressor
    return kind(n_estimators=ROUNDS, early_stopping=False, n_jobs=threads)


@functools.cache
def fitted_model(shape: str, threads: int) -> Model:
    data = workload(shape)
    return new_model(shape, threads).fit(data.X_train, data.y_train)


class Measured(ABC):
    """The time of `run`, and the process's peak memory, its data included, while it runs."""

    params: tuple = (list(SHAPES), THREADS)
    param_names = ("shape", "threads")
    rounds = 1
    repeat = (3, 10, 5.0)

    @abstractmethod
    def prepare(self, shape: str, threads: int) -> None: ...

    @abstractmethod
    def run(self) -> None: ...

    def setup(self, shape: str, threads: int) -> None:
        self.prepare(shape, threads)
        # Linux can forget the peak so far, which would otherwise be that of making the data.
        with contextlib.suppress(OSError):
            Path("/proc/self/clear_refs").write_text("5")

    def time_run(self, shape: str, threads: int) -> None:
        self.run()

    def peakmem_run(self, shape: str, threads: int) -> None:
        self.run()
