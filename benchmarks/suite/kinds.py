"""A fit of each kind of problem, round and tree, beside the plain one on the same rows."""

import functools

import numpy as np

from fastmargin import (
    FastMarginClassifier,
    FastMarginRanker,
    FastMarginRegressor,
    FastMarginSurvival,
)

from .common import ROUNDS, THREADS, Measured, workload

_QUERY_ROWS, _N_TARGETS = 50, 8
_MONOTONE = {"monotonic_cst": {4: 1, 5: -1}, "monotonic_method": "intermediate"}
# The estimator, what it is fitted to, and its parameters.
KINDS = {
    "plain": (FastMarginRegressor, "values", {}),
    "dart": (FastMarginRegressor, "values", {"boosting": "dart"}),
    "forest": (FastMarginRegressor, "values", {"boosting": "forest", "subsample": 0.6}),
    "bagging": (FastMarginRegressor, "values", {"subsample": 0.6, "subsample_every": 5}),
    "goss": (FastMarginRegressor, "values", {"sampling": "goss", "subsample": 0.3}),
    "by_gradient": (FastMarginRegressor, "values", {"sampling": "gradient", "subsample": 0.3}),
    "random_cuts": (FastMarginRegressor, "values", {"random_cuts": True}),
    "path_smoothing": (FastMarginRegressor, "values", {"path_smoothing": 10.0}),
    "monotone": (FastMarginRegressor, "values", _MONOTONE),
    "linear_leaves": (FastMarginRegressor, "values", {"linear_leaves": True}),
    "expectile": (FastMarginRegressor, "values", {"loss": "expectile", "expectile": 0.8}),
    "targets": (FastMarginRegressor, "targets", {}),
    "vector_targets": (FastMarginRegressor, "targets", {"vector_leaves": True}),
    "labels": (FastMarginClassifier, "labels", {}),
    "one_against_all": (FastMarginClassifier, "grades", {"one_against_all": True}),
    "vector_classes": (FastMarginClassifier, "grades", {"vector_leaves": True}),
    "ndcg": (FastMarginRanker, "grades", {}),
    "xe_ndcg": (FastMarginRanker, "grades", {"objective": "xe_ndcg"}),
    "cox": (FastMarginSurvival, "times", {}),
    "aft": (FastMarginSurvival, "times", {"loss": "aft"}),
}


@functools.cache
def _outcomes() -> dict:
    data, rng = workload("regression"), np.random.default_rng(0)
    y = data.y_train
    targets = y[:, None] + data.X_train[:, :_N_TARGETS]
    life, followed = np.exp(y / 2), rng.exponential(3, len(y))
    return {
        "values": y,
        "targets": targets,
        "labels": targets > 1,
        "grades": np.digitize(y, np.quantile(y, [0.5, 0.75, 0.9, 0.97])),
        "times": {"event": life <= followed, "time": np.minimum(life, followed)},
    }


class FitKind(Measured):
    params = (list(KINDS), THREADS)
    param_names = ("kind", "threads")

    def prepare(self, kind, threads):
        estimator, outcome, options = KINDS[kind]
        self.model = estimator(n_estimators=ROUNDS, n_jobs=threads, **options)
        self.X, self.y = workload("regression").X_train, _outcomes()[outcome]
        queries = np.arange(len(self.X)) // _QUERY_ROWS
        self.further = {"groups": queries} if estimator is FastMarginRanker else {}

    def run(self):
        self.model.fit(self.X, self.y, **self.further)


class PredictKind(FitKind):
    """The kinds whose trees are not walked as plain ones are."""

    params = (["plain", "linear_leaves", "targets", "vector_targets"], THREADS)

    def prepare(self, kind, threads):
        super().prepare(kind, threads)
        super().run()

    def run(self):
        self.model.predict(workload("regression").X_test)
