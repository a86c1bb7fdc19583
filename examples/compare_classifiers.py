"""Compare the classifiers of fastmargin: a picture of their boundaries, and a table of errors.

    python examples/compare_classifiers.py [FOLDER] [--picture boundaries.png]

The folder holds CSV files, such as the UCI sets, with a column `target`. Without one, the table is
of scikit-learn's breast cancer set. Needs matplotlib and pandas.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from sklearn.cluster import KMeans
from sklearn.datasets import load_breast_cancer, make_moons
from sklearn.ensemble import AdaBoostClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedKFold, cross_val_score, train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures, StandardScaler

from fastmargin import (
    DensityClassifier,
    FastForestClassifier,
    FastMarginClassifier,
    FastTreeClassifier,
    KernelMarginClassifier,
    LinearMarginClassifier,
    MinimumCostClassifier,
)


def polar(X):
    """The radius and the direction. A unit vector, unlike an angle, has no jump at ±π."""
    radius = np.linalg.norm(X, axis=1, keepdims=True)
    return np.hstack([radius, X / np.maximum(radius, 1e-12)])


def classifiers():
    perceptron = MLPClassifier((16,), solver="lbfgs", alpha=1.0, random_state=0)
    steps = {
        "Booster": [FastMarginClassifier()],
        "Forest": [FastForestClassifier()],
        "Tree": [FastTreeClassifier()],
        "Perceptron, a miss costs 5": [MinimumCostClassifier(perceptron, [[0, 1], [5, 0]])],
        "Logistic regression": [LinearMarginClassifier(alpha=0.01)],
        "Linear SVM": [LinearMarginClassifier("hinge", alpha=0.01)],
        "L1 SVM": [LinearMarginClassifier("hinge", penalty="l1", alpha=0.01)],
        "AdaBoost over linear": [AdaBoostClassifier(LinearMarginClassifier(), n_estimators=20)],
        "Polar features": [FunctionTransformer(polar), LinearMarginClassifier()],
        "Quadratic features": [PolynomialFeatures(2), LinearMarginClassifier(alpha=0.01)],
        "Prototype distances": [KMeans(20, random_state=0), LinearMarginClassifier()],
        "RBF SVM": [KernelMarginClassifier("hinge", alpha=0.001)],
        "Gaussian density": [DensityClassifier("gaussian")],
        "Mixture density": [DensityClassifier("mixture")],
        "Kernel density": [DensityClassifier("kernel")],
        "Histogram density": [DensityClassifier("histogram")],
    }
    return {name: make_pipeline(SimpleImputer(), StandardScaler(), *steps[name]) for name in steps}


def draw_boundaries(path):
    X, X_test, y, y_test = train_test_split(
        *make_moons(1300, noise=0.25, random_state=0), train_size=300, random_state=0
    )
    across, up = np.meshgrid(np.linspace(-1.7, 2.7, 150), np.linspace(-1.3, 1.8, 110))
    grid = np.column_stack([across.ravel(), up.ravel()])
    colours = ListedColormap(["#0072b2", "#d55e00"])
    figure = Figure(figsize=(12, 9.5), layout="constrained")
    figure.suptitle("Decisions on two moons, with the training rows and the test error")
    for axes, (name, model) in zip(figure.subplots(4, 4).flat, classifiers().items(), strict=True):
        decisions = model.fit(X, y).predict(grid).reshape(across.shape)
        axes.contourf(across, up, decisions, [-0.5, 0.5, 1.5], cmap=colours, alpha=0.2)
        axes.scatter(*X.T, c=y, cmap=colours, s=7, linewidths=0)
        axes.set(xticks=[], yticks=[])
        axes.set_title(f"{name}: {1 - model.score(X_test, y_test):.1%}", fontsize=11)
    figure.savefig(path, dpi=90)


def load_sets(folder):
    if folder is None:
        return {"breast cancer": load_breast_cancer(return_X_y=True)}
    tables = {path.stem: pd.read_csv(path) for path in sorted(folder.glob("*.csv"))}
    if not tables:
        raise SystemExit(f"{folder} has no CSV files.")
    return {name: (table.drop(columns="target"), table["target"]) for name, table in tables.items()}


def error_table(sets):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    errors = {
        name: {
            label: 100 * (1 - cross_val_score(model, X, y, cv=folds, error_score="raise").mean())
            for label, model in classifiers().items()
        }
        for name, (X, y) in sets.items()
    }
    table = pd.DataFrame(errors)
    return table.assign(mean=table.mean(axis=1)) if len(sets) > 1 else table


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--picture", type=Path, default=Path("boundaries.png"))
    options = parser.parse_args(arguments)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn")
        draw_boundaries(options.picture)
        table = error_table(load_sets(options.folder))
    print("Error in per cent, over five folds")
    print(table.round(1).to_string())
    return table


if __name__ == "__main__":
    main()
