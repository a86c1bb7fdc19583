"""The scripts that `recipes.py` times. Each takes LightGBM or XGBoost, and returns a test loss."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics
from workloads import Workload, from_parquet, synthetic

Maker = Callable[[Path | None, float], Workload]
QUERY_SIZE = 100


@dataclass(frozen=True)
class Job:
    peer: str
    data: Maker
    run: Callable[[Any, Workload, dict[str, Any]], float]
    needs: tuple[str, ...] = ()


def _split(X: Any, y: np.ndarray, classifies: bool) -> Workload:
    n = len(y) // 5 * 4 // QUERY_SIZE * QUERY_SIZE
    return Workload(X[:n], X[n:], y[:n], y[n:], classifies)


def real(name: str, stand_in: str, share: float) -> Maker:
    def make(folder: Path | None, scale: float) -> Workload:
        if folder is None:
            return synthetic(stand_in, share * scale)
        return from_parquet(folder / f"{name}.parquet")

    return make


def interactions(n_rows: int) -> Maker:
    """28 dense columns, with a signal of many products that only large trees can follow."""

    def make(folder: Path | None, scale: float) -> Workload:
        rng = np.random.default_rng(1)
        X = rng.standard_normal((int(n_rows * scale), 28), np.float32)
        score = rng.logistic(size=len(X))
        for a, b, c in rng.integers(20, size=(24, 3)):
            score += rng.normal() * np.tanh(X[:, a] + X[:, b] / 2) * np.tanh(X[:, c])
        return _split(X, (score > 0).astype(np.int8), True)

    return make


def demand(folder: Path | None, scale: float) -> Workload:
    """A day's sales of one of 3,000 products in one of 10 stores, beside 20 noisy means."""
    rng, n = np.random.default_rng(2), int(1_000_000 * scale)
    product, store, day = rng.integers([3000, 10, 365], size=(n, 3)).T
    usual = np.exp(rng.normal(-0.5, 1, (3000, 1)) + rng.normal(0, 0.3, (3000, 10)))[product, store]
    columns = {f"mean_{days}": rng.poisson(usual * days) / days for days in range(1, 21)}
    columns |= {"product": pd.Categorical(product), "store": pd.Categorical(store), "day": day}
    columns |= {"weekday": day % 7, "on_offer": rng.random(n) < 0.2}
    lift = 1 + 0.3 * np.cos(day / 60 + product % 5) + columns["on_offer"] * (product % 3) / 4
    return _split(pd.DataFrame(columns), rng.poisson(usual * lift).astype(float), False)


def advertisements(folder: Path | None, scale: float) -> Workload:
    """Twelve identifiers with long tails, of up to 30,000 levels, and four counts."""
    rng, n = np.random.default_rng(3), int(1_000_000 * scale)
    columns: dict[str, Any] = {f"count_{k}": rng.poisson(3 * (k + 1), n) for k in range(4)}
    score = rng.logistic(-2, size=n) + (columns["count_0"] - columns["count_1"] / 2) / 10
    for n_levels in np.geomspace(10, 30_000, 12).round().astype(int):
        shares = 1 / np.arange(1, n_levels + 1)
        levels = rng.choice(n_levels, n, p=shares / shares.sum())
        columns[f"id_{n_levels}"] = pd.Categorical(levels)
        score += rng.normal(0, 1 / 3, n_levels)[levels]
    return _split(pd.DataFrame(columns), (score > 0).astype(np.int8), True)


def documents(folder: Path | None, scale: float) -> Workload:
    """3,000 queries, whose documents have 60 features and a grade from 0 to 4."""
    rng = np.random.default_rng(4)
    X = rng.standard_normal((max(5, int(3000 * scale)) * QUERY_SIZE, 60), np.float32)
    merit = rng.normal(size=len(X)) + X[:, :16].sum(axis=1) / 3 + X[:, 16] * X[:, 17]
    return _split(X, np.searchsorted(np.percentile(merit, [50, 80, 95, 99]), merit), False)


def large(lgb: Any, data: Workload, options: dict) -> float:
    params = {"objective": "binary", "num_leaves": 255, "min_sum_hessian_in_leaf": 100}
    booster = lgb.train(params | options, lgb.Dataset(data.X_train, data.y_train))
    return metrics.log_loss(data.y_test, booster.predict(data.X_test))


def _watched_xgboost(xgb: Any, data: Workload, **params: Any) -> float:
    model = xgb.XGBClassifier(learning_rate=0.1, **params)
    model.fit(data.X_train, data.y_train, eval_set=[(data.X_test, data.y_test)], verbose=False)
    return metrics.log_loss(data.y_test, model.predict_proba(data.X_test))


def deep(xgb: Any, data: Workload, options: dict) -> float:
    sampling = {"subsample": 0.8, "colsample_bytree": 0.6}
    return _watched_xgboost(xgb, data, max_depth=11, eval_metric="auc", **sampling, **options)


def classes(xgb: Any, data: Workload, options: dict) -> float:
    return _watched_xgboost(xgb, data, n_estimators=200, **options)


def contest(lgb: Any, data: Workload, options: dict) -> float:
    params = {"objective": "binary", "metric": "auc", "eta": 0.03, "num_leaves": 127, "lambda": 5}
    params |= {"feature_fraction": 0.7, "bagging_fraction": 0.8, "bagging_freq": 1}
    rows = lgb.Dataset(data.X_train, data.y_train)
    watched = [rows, rows.create_valid(data.X_test, data.y_test)]
    booster = lgb.train(params | options, rows, 300, watched)
    return metrics.log_loss(data.y_test, booster.predict(data.X_test))


def forecast(lgb: Any, data: Workload, options: dict) -> float:
    params = {"objective": "tweedie", "tweedie_variance_power": 1.1, "max_bin": 100}
    params |= {"subsample": 0.5, "subsample_freq": 1, "colsample_bytree": 0.5}
    model = lgb.LGBMRegressor(num_leaves=511, min_child_samples=200, **params, **options)
    predicted = model.fit(data.X_train, data.y_train).predict(data.X_test)
    return metrics.mean_tweedie_deviance(data.y_test, predicted, power=1.1)


def identifiers(lgb: Any, data: Workload, options: dict) -> float:
    model = lgb.LGBMClassifier(num_leaves=63, **options).fit(data.X_train, data.y_train)
    return metrics.log_loss(data.y_test, model.predict_proba(data.X_test))


def tuning(lgb: Any, data: Workload, options: dict) -> float:
    rows = lgb.Dataset(data.X_train, data.y_train, params={"feature_pre_filter": False})
    losses = []
    for n_leaves, least in [(15, 50), (63, 20), (255, 5)]:
        params = {"num_leaves": n_leaves, "min_data_in_leaf": least, "feature_fraction": 0.7}
        losses.append(lgb.cv(params | options, rows, 300, stratified=False)["valid l2-mean"][-1])
    return min(losses)


def intervals(lgb: Any, data: Workload, options: dict) -> float:
    total = 0.0
    for level in (0.1, 0.5, 0.9):
        model = lgb.LGBMRegressor(n_estimators=300, objective="quantile", alpha=level, **options)
        predicted = model.fit(data.X_train, data.y_train).predict(data.X_test)
        total += metrics.mean_pinball_loss(data.y_test, predicted, alpha=level)
    return total


def ranking(lgb: Any, data: Workload, options: dict) -> float:
    sizes = np.full(len(data.y_train) // QUERY_SIZE, QUERY_SIZE)
    model = lgb.LGBMRanker(num_leaves=63, **options).fit(data.X_train, data.y_train, group=sizes)
    pair = 2.0**data.y_test - 1, model.predict(data.X_test)
    return 1 - metrics.ndcg_score(*(each.reshape(-1, QUERY_SIZE) for each in pair), k=10)


def optuna_study(lgb: Any, data: Workload, options: dict) -> float:
    """Twelve trials with early stopping. They are drawn at random, so every way runs the same."""
    import optuna

    def loss_of(trial: Any) -> float:
        params = {
            "objective": "binary",
            "num_leaves": trial.suggest_int("num_leaves", 8, 256, log=True),
            "learning_rate": trial.suggest_float("learning_rate", 0.05, 0.3, log=True),
            "feature_fraction": trial.suggest_float("feature_fraction", 0.5, 1),
        }
        rows = lgb.Dataset(data.X_train, data.y_train)
        held_out, stop = rows.create_valid(data.X_test, data.y_test), lgb.early_stopping(10, 0, 0)
        booster = lgb.train(params | options, rows, 100, [held_out], callbacks=[stop])
        return booster.best_score["valid_0"]["binary_logloss"]

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    study.optimize(loss_of, 12)
    return study.best_value


def flaml_search(lgb: Any, data: Workload, options: dict) -> float:
    """Forty steps over both peers. Each way follows its own scores, and so its own path."""
    from flaml import AutoML

    settings = {"estimator_list": ["lgbm", "xgboost"], "learner_selector": "roundrobin"}
    search = AutoML(max_iter=40, metric="log_loss", n_jobs=options["n_jobs"], verbose=0, **settings)
    search.fit(data.X_train, data.y_train, eval_method="holdout", sample=False, seed=0)
    return metrics.log_loss(data.y_test, search.predict_proba(data.X_test))


_FLIGHTS = real("flights", "categorical", 2.5)
JOBS = {
    "large": Job("lightgbm", interactions(4_000_000), large),
    "deep": Job("xgboost", interactions(1_000_000), deep),
    "contest": Job("lightgbm", _FLIGHTS, contest),
    "forecast": Job("lightgbm", demand, forecast),
    "identifiers": Job("lightgbm", advertisements, identifiers),
    "tuning": Job("lightgbm", real("california", "regression", 0.16), tuning),
    "intervals": Job("lightgbm", real("diamonds", "regression", 0.4), intervals),
    "classes": Job("xgboost", real("letter", "many_classes", 0.5), classes),
    "ranking": Job("lightgbm", documents, ranking),
}
# Searches, which are timed without a drop-in: FLAML imports the peers itself.
SEARCHES = {
    "optuna": Job("lightgbm", _FLIGHTS, optuna_study, ("optuna",)),
    "flaml": Job("lightgbm", _FLIGHTS, flaml_search, ("xgboost", "flaml")),
}
