"""MLflow changes global state, so its example runs in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "serve_with_mlflow.py"


def test_a_model_is_logged_loaded_served_and_autologged(tmp_path):
    # MLflow's search for each model's requirements is slow. Cut short, it lists its defaults.
    environment = os.environ | {"MLFLOW_REQUIREMENTS_INFERENCE_TIMEOUT": "1"}
    done = subprocess.run(
        [sys.executable, EXAMPLE], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "The server predicts the same." in done.stdout
    assert "Autologged an accuracy" in done.stdout
