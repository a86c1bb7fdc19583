"""Print a digest of what each of many random fits gives, to compare two checkouts with diff.

    PYTHONPATH=old python benchmarks/same_bits.py > old.txt
    PYTHONPATH=new python benchmarks/same_bits.py | diff old.txt -

It uses only the public interface, so it runs on any release.
"""

import argparse
import hashlib
import warnings

import numpy as np
import pandas as pd
import scipy.sparse

import fastmargin as fm

BOOSTER_OPTIONS = {
    "learning_rate": [0.05, 0.5],
    "max_leaf_nodes": [4, 100],
    "max_depth": [3],
    "grow_policy": ["depthwise"],
    "min_samples_leaf": [1, 5],
    "min_child_weight": [0.5],
    "min_split_gain": [0.1],
    "l1_regularization": [0.3],
    "l2_regularization": [2.0, "auto"],
    "subsample": [0.6],
    "max_features": [0.5],
    "max_features_per_tree": [0.7],
    "max_bins": [16, 600],
    "interaction_cst": ["pairwise", [[0, 1], [2, 3]]],
    "early_stopping": [True],
    "random_state": [3],
    "n_jobs": [1, 2],
}
FOREST_OPTIONS = {
    "max_depth": [5],
    "min_samples_leaf": [3],
    "max_features": [2],
    "oob_score": [True],
}
CLASS_LOSSES = ["logistic", "logistic", "boosting", "exponential", "savage", "hinge", "squared"]
REGRESSION_LOSSES = [
    "squared_error",
    "absolute_error",
    "huber",
    "quantile",
    "poisson",
    "gamma",
    "tweedie",
]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def some_of(rng, options):
    return {name: pick(rng, values) for name, values in options.items() if rng.random() < 0.25}


def draw_data(rng):
    n_rows = pick(rng, [150, 900, 6000])
    X = rng.normal(size=(n_rows, 6))
    levels = rng.integers(pick(rng, [3, 40]), size=n_rows)
    signal = X[:, 0] + np.sin(2 * X[:, 1]) + levels % 3 / 2 + 0.3 * rng.normal(size=n_rows)
    X[rng.random(X.shape) < pick(rng, [0, 0.1])] = np.nan
    form = pick(rng, ["dense", "frame", "sparse"])
    if form == "sparse":
        return scipy.sparse.csr_array(X * (np.abs(X) > 0.8)), signal
    return pd.DataFrame(X).assign(c=pd.Categorical(levels)) if form == "frame" else X, signal


def draw_fit(rng):
    """An estimator, and the arguments of its fit."""
    (X, signal), n_classes = draw_data(rng), pick(rng, [0, 0, 2, 4])
    y = np.exp(signal / 2)
    if n_classes:
        y = np.digitize(signal, np.quantile(signal, np.arange(1, n_classes) / n_classes))
    weights = [None, rng.lognormal(size=len(y)), rng.integers(3, size=len(y))]
    arguments = {"X": X, "y": y, "sample_weight": pick(rng, weights)}
    kind = pick(rng, ["booster"] * 5 + ["forest", "search", "histograms"])
    if kind == "forest":
        forest = fm.FastForestClassifier if n_classes else fm.FastForestRegressor
        return forest(8, **some_of(rng, FOREST_OPTIONS)), arguments
    if kind == "histograms" and n_classes:
        width = pick(rng, [None, 2.0, "cv"])
        return fm.HistogramBoostClassifier(n_estimators=5, margin_width=width), arguments
    booster = draw_booster(rng, n_classes)
    if rng.random() < 0.2:
        arguments["offset"] = 0.1 * signal
    if kind == "search":
        search = fm.FastMarginClassifierCV if n_classes else fm.FastMarginRegressorCV
        arguments["groups"] = pick(rng, [None, rng.integers(12, size=len(y))])
        grid = pick(rng, [None, {"max_depth": [2, 4]}])
        return search(booster, grid, cv=3, refit=pick(rng, [False, True])), arguments
    if rng.random() < 0.3:
        arguments |= {"X_val": X[:100], "y_val": y[99::-1]}
        arguments["offset_val"] = np.zeros(100) if "offset" in arguments else None
    return booster.set_params(warm_start=rng.random() < 0.2), arguments


def draw_booster(rng, n_classes):
    options = some_of(rng, BOOSTER_OPTIONS) | {"n_estimators": 15}
    if n_classes < 3 and rng.random() < 0.2:
        options["monotonic_cst"] = {1: 1}
    if not n_classes:
        options |= some_of(rng, {"metric": ["mse", "mae", ["rmse", "loss"]]})
        loss, quantile = pick(rng, REGRESSION_LOSSES), pick(rng, [0.3, [0.1, 0.5, 0.9]])
        return fm.FastMarginRegressor(loss=loss, quantile=quantile, **options)
    extras = {"metric": ["error_rate", "loss"], "class_weight": ["balanced"], "step": ["gradient"]}
    loss = pick(rng, CLASS_LOSSES)
    width = pick(rng, [None, 0.5]) if loss in ("logistic", "boosting") else None
    return fm.FastMarginClassifier(loss=loss, margin_width=width, **options, **some_of(rng, extras))


def digest(model, arguments):
    model.fit(**arguments)
    if getattr(model, "warm_start", False):
        model.set_params(n_estimators=25).fit(**arguments)
    X, table = arguments["X"], model.tree_table()
    methods = ("predict", "predict_proba", "decision_function", "apply")
    arrays = [getattr(model, name)(X) for name in methods if hasattr(model, name)]
    arrays += [model.contributions(X[:20]), *(a for a in table.values() if a.dtype != object)]
    facts = [
        getattr(model, name, None)
        for name in ("history_", "best_params_", "best_score_", "oob_score_")
    ]
    content = b"".join(np.ascontiguousarray(each).tobytes() for each in arrays)
    return hashlib.sha256(content + repr(facts).encode()).hexdigest()[:16]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--fits", type=int, default=400)
    warnings.simplefilter("ignore")
    for seed in range(parser.parse_args().fits):
        model, arguments = draw_fit(np.random.default_rng(seed))
        print(seed, type(model).__name__, digest(model, arguments))
