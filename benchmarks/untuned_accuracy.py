"""The untuned search beside LightGBM and XGBoost, each tuned by Optuna for ten times as long.

    python benchmarks/untuned_accuracy.py FILE ... [--times 10]
    python benchmarks/untuned_accuracy.py FILE ... --blend

Files are Parquet or CSV, with the label in the column "target"; floats there make a regression.
Each set is cut to 20,000 rows and split 75/25. A peer's trial is a cross-validation on five folds
with early stopping, which Optuna may prune after any fold, and the peer predicts with the mean of
its best trial's fold models, as we do. Its first trial always ends, however long that takes.
CatBoost runs once, at its defaults. Losses are the log loss or the squared error on the test rows,
over ours. --blend instead compares the search with its best member alone, on three splits.
"""

import argparse
import time
import warnings
from pathlib import Path

import catboost
import lightgbm
import numpy as np
import optuna
import pandas as pd
import xgboost
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split
from workloads import Workload

from fastmargin import FastMarginClassifierCV, FastMarginRegressorCV

MOST_ROWS, MOST_ROUNDS, PATIENCE = 20_000, 3000, 30
# What a study tries first, so that even a short one has a sound model.
FIRST_TRIAL = {"rate": 0.1, "leaves": 31, "depth": 6, "least": 20, "weight": 1.0}
FIRST_TRIAL |= {"rows": 0.8, "columns": 0.6, "l2": 1.0}


def load(path, seed=0):
    frame = pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)
    frame = frame.sample(min(len(frame), MOST_ROWS), random_state=0)
    target = frame.pop("target")
    frame.columns = [f"x{j}" for j in range(frame.shape[1])]  # the peers refuse some names
    classifies = target.dtype.kind != "f"
    y = pd.factorize(target, sort=True)[0] if classifies else target.to_numpy()
    parts = train_test_split(frame, y, stratify=y if classifies else None, random_state=seed)
    return Workload(*parts, classifies)


def loss_of(models, X, y, classifies):
    if classifies:
        return log_loss(y, np.mean([model.predict_proba(X) for model in models], axis=0))
    return mean_squared_error(y, np.mean([model.predict(X) for model in models], axis=0))


def fit_fold(peer, trial, classifies, training, validation):
    shared = {
        "n_estimators": MOST_ROUNDS,
        "learning_rate": trial.suggest_float("rate", 0.02, 0.3, log=True),
        "subsample": trial.suggest_float("rows", 0.5, 1),
        "colsample_bynode": trial.suggest_float("columns", 0.15, 1),
        "reg_lambda": trial.suggest_float("l2", 0.01, 30, log=True),
    }
    if peer == "LightGBM":
        model = (lightgbm.LGBMClassifier if classifies else lightgbm.LGBMRegressor)(
            num_leaves=trial.suggest_int("leaves", 4, 128, log=True),
            min_child_samples=trial.suggest_int("least", 2, 100, log=True),
            subsample_freq=1,
            early_stopping_round=PATIENCE,
            verbose=-1,
            **shared,
        )
        return model.fit(*training, eval_set=[validation])
    model = (xgboost.XGBClassifier if classifies else xgboost.XGBRegressor)(
        max_depth=trial.suggest_int("depth", 2, 10),
        min_child_weight=trial.suggest_float("weight", 0.1, 50, log=True),
        enable_categorical=True,
        early_stopping_rounds=PATIENCE,
        **shared,
    )
    return model.fit(*training, eval_set=[validation], verbose=False)


def tuned(peer, data, seconds):
    """The fold models of the best trial, and the number of trials."""
    X, y, models = data.X_train, data.y_train, {}
    folds = (StratifiedKFold if data.classifies else KFold)(5, shuffle=True, random_state=0)

    def objective(trial):
        fitted, losses = [], []
        for train, test in folds.split(X, y):
            parts = (X.iloc[train], y[train]), (X.iloc[test], y[test])
            fitted.append(fit_fold(peer, trial, data.classifies, *parts))
            losses.append(loss_of(fitted[-1:], *parts[1], data.classifies))
            trial.report(np.mean(losses), len(losses))
            if trial.should_prune():
                raise optuna.TrialPruned
        models[trial.number] = fitted
        return np.mean(losses)

    sampler = optuna.samplers.TPESampler(n_startup_trials=5, seed=0)
    study = optuna.create_study(sampler=sampler, pruner=optuna.pruners.MedianPruner(2))
    study.enqueue_trial(FIRST_TRIAL)
    study.optimize(objective, timeout=seconds)
    return models[study.best_trial.number], len(study.trials)


def catboost_loss(data):
    kind = catboost.CatBoostClassifier if data.classifies else catboost.CatBoostRegressor
    names = list(data.X_train.select_dtypes("category"))
    X, X_test = (
        X.assign(**{name: X[name].cat.codes for name in names}) for X in (data.X_train, data.X_test)
    )
    model = kind(cat_features=names, verbose=0, allow_writing_files=False).fit(X, data.y_train)
    return loss_of([model], X_test, data.y_test, data.classifies)


def seconds_of(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def search_for(data, **params):
    return (FastMarginClassifierCV if data.classifies else FastMarginRegressorCV)(**params)


def cost_of_blending(data):
    """The blend's time to predict and its test loss, each over that of the best member alone."""
    figures = []
    for blend in (True, False):
        model = search_for(data, blend=blend).fit(data.X_train, data.y_train)
        seconds = min(seconds_of(model.predict, data.X_test)[1] for _ in range(3))
        figures.append((seconds, loss_of([model], data.X_test, data.y_test, data.classifies)))
    return np.divide(*figures)


def compare_with_one_member(paths):
    costs = [geometric_mean([cost_of_blending(load(p, seed)) for seed in range(3)]) for p in paths]
    summaries = geometric_mean(costs), np.min(costs, axis=0), np.max(costs, axis=0)
    for name, (seconds, loss) in zip(("mean", "least", "most"), summaries, strict=True):
        print(f"{name:6} time to predict {seconds:.2f}, test loss {loss:.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--times", type=float, default=10, help="the peers' time over ours")
    parser.add_argument("--blend", action="store_true")
    options = parser.parse_args()
    if options.blend:
        compare_with_one_member(options.files)
        return
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    print("| Data | Our s | LightGBM | Trials | XGBoost | Trials | CatBoost | Its s | Winner |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|---|")
    ratios, spent = [], []
    for path in options.files:
        data = load(path)
        test = data.X_test, data.y_test, data.classifies
        search = search_for(data)
        _, seconds = seconds_of(search.fit, data.X_train, data.y_train)
        our_loss, losses, cells = loss_of([search], *test), {}, [path.stem, f"{seconds:.2f}"]
        for peer in ("LightGBM", "XGBoost"):
            (models, n_trials), taken = seconds_of(tuned, peer, data, options.times * seconds)
            losses[peer] = loss_of(models, *test) / our_loss
            cells += [f"{losses[peer]:.3f}", str(n_trials)]
            spent.append((taken, seconds))
        loss, taken = seconds_of(catboost_loss, data)
        losses["CatBoost"] = loss / our_loss
        ratios.append([*losses.values()])
        winner = min(losses, key=losses.get) if min(losses.values()) < 1 else "fastmargin"
        print("|", " | ".join([*cells, f"{loss / our_loss:.3f}", f"{taken:.1f}", winner]), "|")
    print("Geometric means of the peers' losses:", geometric_mean(ratios).round(3))
    print(f"The tuned peers took {np.divide(*np.sum(spent, axis=0)):.1f} times our time.")


def geometric_mean(rows):
    return np.exp(np.log(rows).mean(axis=0))


if __name__ == "__main__":
    main()
