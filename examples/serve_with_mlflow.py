"""Log a model with MLflow, load it, and serve it: python examples/serve_with_mlflow.py

Needs the extra "test". Everything stays in a temporary folder, and on this machine.
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # MLflow reads this as it is imported

import mlflow
import numpy as np
import pandas as pd
import psutil
import requests
from sklearn.pipeline import make_pipeline

from fastmargin import FastMarginClassifier

HTTP = requests.Session()
HTTP.trust_env = False  # no proxy, for a server on this machine


def customers(n_rows: int = 500) -> tuple[pd.DataFrame, np.ndarray]:
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "spend": np.where(rng.random(n_rows) < 0.1, np.nan, rng.gamma(4, 10, n_rows)),
            "plan": pd.Categorical(rng.choice(["basic", "plus", "pro", None], n_rows)),
            "shop": pd.Categorical(rng.choice([3, 10, 40], n_rows)),
        }
    )
    risk = X["spend"].fillna(60) / 20 - 2 * (X["plan"] == "pro") + (X["shop"] == 10)
    return X, np.where(risk + rng.normal(size=n_rows) > 2, "leaves", "stays")


def plain(X: pd.DataFrame) -> pd.DataFrame:
    """MLflow's signatures refuse the category dtype. The model knows the labels without it."""
    return X.astype({"plan": object, "shop": "int64"})


@contextmanager
def served(model_uri: str) -> Iterator[str]:
    """Run MLflow's scoring server on a free port, and give its address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = f"--env-manager local --host 127.0.0.1 --port {port}".split()
    command = [sys.executable, "-m", "mlflow", "models", "serve", "-m", model_uri, *options]
    # MLflow starts uvicorn by name, and it lies beside this Python.
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    server = psutil.Popen(command, env=os.environ | {"PATH": path})
    try:
        wait_until_ready(server, address := f"http://127.0.0.1:{port}")
        yield address
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in [*server.children(recursive=True), server]:
                process.terminate()
        server.wait()


def wait_until_ready(server: subprocess.Popen, address: str) -> None:
    deadline = time.monotonic() + 180
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(requests.ConnectionError, requests.Timeout):
            return HTTP.get(f"{address}/ping", timeout=5).raise_for_status()
        time.sleep(0.2)
    raise RuntimeError("The scoring server did not start.")


def log_load_and_serve(X: pd.DataFrame, y: np.ndarray) -> None:
    model = FastMarginClassifier(n_estimators=30).fit(X, y)
    with mlflow.start_run():
        mlflow.log_params(model.get_params())
        logged = mlflow.sklearn.log_model(
            model,
            name="model",
            input_example=plain(X[:5]),
            skops_trusted_types=["fastmargin.FastMarginClassifier"],
            pyfunc_predict_fn="predict_proba",
        )
    expected = model.predict_proba(X)
    assert np.array_equal(mlflow.sklearn.load_model(logged.model_uri).predict_proba(X), expected)
    function = mlflow.pyfunc.load_model(logged.model_uri)
    assert function.metadata.get_input_schema().input_names() == list(X)
    assert np.array_equal(function.predict(plain(X)), expected)
    print("The loaded model predicts the same.")

    rows = X.astype(object).where(X.notna(), None).to_dict("split", index=False)
    with served(logged.model_uri) as address:
        answer = HTTP.post(f"{address}/invocations", json={"dataframe_split": rows}, timeout=60)
    assert answer.ok, answer.text
    assert np.array_equal(answer.json()["predictions"], expected)
    print("The server predicts the same.")


def autolog(X: pd.DataFrame, y: np.ndarray) -> None:
    """MLflow watches only scikit-learn's own classes, and a pipeline is one."""
    mlflow.sklearn.autolog(log_datasets=False)
    pipeline = make_pipeline(FastMarginClassifier(n_estimators=30)).fit(X, y)
    mlflow.sklearn.autolog(disable=True)
    run = mlflow.last_active_run()
    assert run.data.params["fastmarginclassifier__n_estimators"] == "30"
    loaded = mlflow.pyfunc.load_model(mlflow.last_logged_model().model_uri)
    assert np.array_equal(loaded.predict(plain(X)), pipeline.predict(X))
    print(f"Autologged an accuracy of {run.data.metrics['training_accuracy_score']:.3f}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        mlflow.set_tracking_uri(f"sqlite:///{folder}/mlflow.db")
        mlflow.set_experiment(experiment_id=mlflow.create_experiment("churn", folder))
        log_load_and_serve(*customers())
        autolog(*customers())
