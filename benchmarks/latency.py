"""One-row predict_proba beside the peers, and batch predict beside compiled models.

python benchmarks/latency.py
"""

import functools
import tempfile
import timeit
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tl2cgen
import treelite
from contenders import build
from workloads import Workload, synthetic


def microseconds(predict: Callable[[Any], Any], inputs: list[Any]) -> float:
    """The inputs differ, so that no branch predictor can learn one row's path."""
    seconds = timeit.repeat(lambda: [predict(rows) for rows in inputs], number=1, repeat=2)
    return 1e6 * min(seconds) / len(inputs)


def fitted(data: Workload) -> dict[str, Any]:
    libraries = ["fastmargin", "lightgbm", "xgboost", "catboost"]
    models = {name: build(name, data, 2) for name in libraries}
    # CatBoost is timed without the pipeline that codes its categories.
    models["catboost"] = getattr(models["catboost"], "steps", [("", models["catboost"])])[-1][1]
    return {name: model.fit(data.X_train, data.y_train) for name, model in models.items()}


def report(title: str, predictors: dict[str, Callable[[Any], Any]], inputs: list[Any]) -> None:
    """The libraries take turns, so that a busy moment cannot cover all the runs of a quick one."""
    turns = [{name: microseconds(f, inputs) for name, f in predictors.items()} for _ in range(5)]
    times = {name: min(turn[name] for turn in turns) for name in predictors}
    cells = ", ".join(f"{name} {time:.1f}" for name, time in times.items())
    ours = times.pop("fastmargin")
    print(f"{title}, in µs: {cells}: {min(times.values()) / ours:.1f}×", flush=True)


def predictors_of(models: dict[str, Any]) -> dict[str, Callable[[Any], Any]]:
    predictors = {name: model.predict_proba for name, model in models.items()}
    return predictors | {"lightgbm": models["lightgbm"].booster_.predict}


def compiled(booster: Any, folder: str) -> Callable[[Any], Any]:
    path = str(Path(folder, "model.so"))
    tl2cgen.export_lib(treelite.frontend.from_lightgbm(booster), "gcc", path, {"parallel_comp": 2})
    predictor = tl2cgen.Predictor(path, nthread=2)
    return lambda rows: predictor.predict(tl2cgen.DMatrix(rows.astype(float)))


def main() -> None:
    warnings.simplefilter("ignore")
    frames = synthetic("categorical", 0.2)
    rows = [frames.X_test.iloc[i : i + 1].copy() for i in range(50)]
    report("one row of a frame", predictors_of(fitted(frames)), rows)
    data = synthetic("medium")
    models = fitted(data)
    predictors = predictors_of(models)
    report("one NumPy row", predictors, [data.X_test[i : i + 1] for i in range(300)])
    predictors["catboost"] = functools.partial(predictors["catboost"], thread_count=2)
    with tempfile.TemporaryDirectory() as folder:
        predictors["tl2cgen"] = compiled(models["lightgbm"].booster_, folder)
        report(f"{len(data.X_test)} rows", predictors, [data.X_test])


if __name__ == "__main__":
    main()
