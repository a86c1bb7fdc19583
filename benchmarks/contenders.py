"""Each library, set to do the same work: trees of 31 leaves, 255 bins, rate 0.1, L2 of 1."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from threadpoolctl import threadpool_limits
from workloads import Workload

SAME_TREES = ["lightgbm", "lightgbm-quantized", "xgboost", "sklearn"]
# These grow other trees, of depth 5 and 6, so their times count only beside their losses.
OTHER_TREES = ["catboost", "onedal"]
LIBRARIES = ["fastmargin", *SAME_TREES, *OTHER_TREES]


@dataclass(frozen=True)
class Result:
    fit: float
    predict: float
    loss: float


def build(library: str, data: Workload, threads: int, rounds: int = 100) -> Any:
    role = "Classifier" if data.classifies else "Regressor"
    if library == "fastmargin":
        import fastmargin

        kind = getattr(fastmargin, f"FastMargin{role}")
        return kind(n_estimators=rounds, l2_regularization=1.0, n_jobs=threads)
    if library.startswith("lightgbm"):
        import lightgbm

        return getattr(lightgbm, f"LGBM{role}")(
            n_estimators=rounds,
            reg_lambda=1.0,
            use_quantized_grad=library.endswith("quantized"),
            n_jobs=threads,
            verbose=-1,
        )
    if library == "xgboost":
        import xgboost

        return getattr(xgboost, f"XGB{role}")(
            n_estimators=rounds,
            learning_rate=0.1,
            max_leaves=31,
            max_depth=0,
            grow_policy="lossguide",
            max_bin=255,
            enable_categorical=True,
            n_jobs=threads,
        )
    if library == "sklearn":
        from sklearn import ensemble

        kind = getattr(ensemble, f"HistGradientBoosting{role}")
        return kind(max_iter=rounds, l2_regularization=1.0, early_stopping=False, random_state=0)
    if library == "catboost":
        import catboost

        frame = data.X_train if isinstance(data.X_train, pd.DataFrame) else pd.DataFrame()
        model = getattr(catboost, f"CatBoost{role}")(
            iterations=rounds,
            learning_rate=0.1,
            depth=5,
            cat_features=list(frame.select_dtypes("category")),
            thread_count=threads,
            allow_writing_files=False,
            verbose=False,
        )
        return make_pipeline(FunctionTransformer(_coded), model) if frame.size else model
    import daal4py
    from daal4py.sklearn import ensemble

    daal4py.daalinit(threads)
    model = getattr(ensemble, f"GBTDAAL{role}")(
        max_iterations=rounds, shrinkage=0.1, max_bins=255, min_observations_in_leaf_node=20
    )
    return make_pipeline(FunctionTransformer(lambda X: np.asarray(_coded(X), np.float32)), model)


def _coded(X: Any) -> Any:
    if not isinstance(X, pd.DataFrame):
        return X
    return X.assign(**{name: X[name].cat.codes for name in X.select_dtypes("category")})


def run(library: str, data: Workload, threads: int, rounds: int = 100) -> Result:
    """Fit from raw input and predict once, as a user would."""
    model = build(library, data, threads, rounds)
    with threadpool_limits(threads):
        start = time.perf_counter()
        model.fit(data.X_train, data.y_train)
        fitted = time.perf_counter()
        predicted = (model.predict_proba if data.classifies else model.predict)(data.X_test)
        done = time.perf_counter()
    score = log_loss if data.classifies else mean_squared_error
    return Result(fitted - start, done - fitted, score(data.y_test, predicted))


def best_of(
    libraries: list[str], data: Workload, threads: int, repeats: int, rounds: int = 100
) -> dict[str, Result]:
    """Each library's best times over interleaved runs. A peer that refuses the data is left out."""
    runs: dict[str, list[Result]] = {library: [] for library in libraries}
    for _ in range(repeats):
        for library, results in list(runs.items()):
            if sum(result.fit for result in results) > 5:
                continue
            try:
                results.append(run(library, data, threads, rounds))
            except (ValueError, TypeError):
                if library == "fastmargin":
                    raise
                del runs[library]
    return {
        library: Result(min(r.fit for r in rs), min(r.predict for r in rs), rs[0].loss)
        for library, rs in runs.items()
    }
