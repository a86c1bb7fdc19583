"""Objective values and fit times of the linear and kernel machines beside scikit-learn's.

    python benchmarks/linear_peers.py [DATA_FOLDER] [--only NAME ...]

The folder holds CSV or Parquet files with a column `target`; without one, scikit-learn's own sets
are used. Every problem has two classes and C = 1, and both sides keep their default tolerances.
Exits with 1 if an objective is over 1e-4 above the peer's or a fit takes over twice its time.
"""

import argparse
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import OneHotEncoder, scale
from sklearn.svm import SVC, LinearSVC

from fastmargin import KernelMarginClassifier, LinearMarginClassifier

KERNEL_ROWS = 3000


def load(folder, only, most_rows):
    if folder is None:
        for name in ("breast_cancer", "digits"):
            table = getattr(datasets, f"load_{name}")(as_frame=True).frame
            yield name, *prepare(table, most_rows)
        return
    for path in sorted(folder.rglob("*")):
        if path.suffix in (".csv", ".parquet") and (not only or path.stem in only):
            table = pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)
            if table["target"].nunique() <= 30:
                yield path.stem, *prepare(table, most_rows)


def prepare(table, most_rows):
    """Standardised numbers and common categories one-hot; every second class against the others."""
    table = table.sample(min(len(table), most_rows), random_state=0)
    signs = pd.factorize(table.pop("target"), sort=True)[0] % 2 * 2 - 1
    numbers = table.select_dtypes("number").astype(float)
    labels = table.drop(columns=numbers.columns).astype(str)
    numbers = scale(numbers.fillna(numbers.mean()))
    encoder = OneHotEncoder(max_categories=50, sparse_output=False)
    if labels.shape[1]:
        numbers = np.hstack([numbers, encoder.fit_transform(labels)])
    return np.ascontiguousarray(numbers), signs


def pairs(n_rows):
    """Each peer, our estimator for the same problem, and the rows that they get."""
    for loss in ("hinge", "squared_hinge"):
        ours = LinearMarginClassifier(loss, alpha=0.5 / n_rows, fit_intercept=False)
        peer = LinearSVC(loss=loss, fit_intercept=False, random_state=0)
        yield f"LinearSVC {loss}", peer, ours, n_rows
    ours = LinearMarginClassifier(alpha=0.5 / n_rows)
    yield "LogisticRegression", LogisticRegression(), ours, n_rows
    ours = LinearMarginClassifier("squared", alpha=1 / n_rows)
    yield "RidgeClassifier", RidgeClassifier(), ours, n_rows
    n_rows = min(n_rows, KERNEL_ROWS)
    ours = LinearMarginClassifier("hinge", alpha=0.5 / n_rows)
    yield "SVC linear", SVC(kernel="linear"), ours, n_rows
    yield "SVC rbf", SVC(), KernelMarginClassifier("hinge", alpha=0.5 / n_rows), n_rows


def objective(model, ours, X, signs):
    if isinstance(ours, KernelMarginClassifier):
        centres = X[model.center_indices_ if model is ours else model.support_]
        coef = model.dual_coef_[0]
        norm = coef @ rbf_kernel(centres, gamma=1 / (X.shape[1] * X.var())) @ coef
    else:
        norm = np.square(model.coef_).sum()
    return ours.alpha * norm + ours.loss_.value(signs * model.decision_function(X)).mean()


def best_time(model, X, signs):
    times = []
    while len(times) < 5 and sum(times) < 0.2:
        start = time.perf_counter()
        model.fit(X, signs)
        times.append(time.perf_counter() - start)
    return min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--only", nargs="+", help="the names of the sets to use")
    parser.add_argument("--rows", type=int, default=50_000, help="the most rows of a set")
    arguments = parser.parse_args()
    print("| set | shape | peer | peer's ms | our time / peer's | our objective / peer's − 1 |")
    print("|---|---|---|---|---|---|")
    missed = 0
    for name, X, signs in load(arguments.folder, arguments.only, arguments.rows):
        for label, peer, ours, n_rows in pairs(len(X)):
            data = X[:n_rows], signs[:n_rows]
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                peer_time = best_time(peer, *data)
            ratio = best_time(ours, *data) / peer_time
            excess = objective(ours, ours, *data) / objective(peer, ours, *data) - 1
            missed += ratio > 2 or excess > 1e-4
            print(
                f"| {name} | {n_rows} × {X.shape[1]} | {label} | {1000 * peer_time:.1f} "
                f"| {ratio:.2f} | {excess:+.0e} |"
            )
    print(f"\n{missed} rows miss a target.")
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
