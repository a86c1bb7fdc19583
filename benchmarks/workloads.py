"""The data that the benchmarks run on: synthetic shapes, or a user's own parquet files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.model_selection import train_test_split

# Training rows and columns. A quarter as many rows again are kept for testing.
SHAPES = {
    "small": (2_000, 20),
    "medium": (100_000, 28),
    "tall": (1_000_000, 28),
    "wide": (20_000, 500),
    "sparse": (100_000, 2_000),
    "categorical": (100_000, 16),
    "many_classes": (30_000, 20),
    "regression": (100_000, 12),
}
_LEVELS = (3, 8, 20, 50, 200, 2_000)
_MOST_CLASSES = 30


@dataclass(frozen=True)
class Workload:
    X_train: Any
    X_test: Any
    y_train: np.ndarray
    y_test: np.ndarray
    classifies: bool


def synthetic(name: str, scale: float = 1.0, n_columns: int | None = None) -> Workload:
    """One of SHAPES, with its rows multiplied by `scale`."""
    rng = np.random.default_rng(0)
    n_train, n_columns = max(200, int(SHAPES[name][0] * scale)), n_columns or SHAPES[name][1]
    n_rows = n_train + n_train // 4
    X: Any
    if name == "sparse":
        X = scipy.sparse.random(n_rows, n_columns, 0.01, "csr", np.float32, rng)
        score = X @ np.where(rng.random(n_columns) < 0.15, rng.normal(0, 6, n_columns), 0)
    else:
        X = rng.standard_normal((n_rows, n_columns), np.float32)
        useful = min(n_columns, 12)
        score = X[:, :useful] @ rng.normal(0, 0.35, useful).astype(np.float32)
        score += X[:, 0] * X[:, 1] + np.cos(2 * X[:, 2]) * (X[:, 3] > 0)
    if name == "categorical":
        X = pd.DataFrame(X).add_prefix("x")
        for column, n_levels in zip(X.columns[-len(_LEVELS) :], _LEVELS, strict=True):
            codes = (n_levels * rng.random(n_rows) ** 2).astype(int)
            X[column], score = pd.Categorical(codes), score + rng.normal(0, 0.5, n_levels)[codes]
    y = score + rng.logistic(size=n_rows)
    if name != "regression":
        n_classes = 10 if name == "many_classes" else 2
        y = np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes))
    return Workload(X[:n_train], X[n_train:], y[:n_train], y[n_train:], name != "regression")


def from_parquet(path: Path) -> Workload:
    """The label is the column `target`; a few distinct ones that are not floats are classes."""
    frame = pd.read_parquet(path)
    target = frame.pop("target")
    frame.columns = [f"x{j}" for j in range(frame.shape[1])]  # the peers refuse some names
    classifies = target.dtype.kind != "f" and target.nunique() <= _MOST_CLASSES
    y = pd.factorize(target, sort=True)[0] if classifies else target.to_numpy(float)
    parts = train_test_split(
        frame, y, test_size=0.2, random_state=0, stratify=y if classifies else None
    )
    return Workload(*parts, classifies)


def load(name: str) -> Workload:
    return synthetic(name) if name in SHAPES else from_parquet(Path(name))
