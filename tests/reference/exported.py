"""Predict with exported models in the tools that read them."""

import json

import lightgbm
import numpy as np
import onnx
import pandas as pd
import pytest
import treelite

from fastmargin._estimators.tree_estimator import model_of


def predictions(model, X):
    """What an export should give: probabilities, the second of two, or predicted values."""
    if not hasattr(model, "classes_"):
        return model.predict(X)
    probabilities = model.predict_proba(X)
    return probabilities[:, 1] if model_of(model).n_outputs == 1 else probabilities


def lightgbm_codes(text, X):
    """X as the matrix that a reader with no notion of frames takes."""
    if not isinstance(X, pd.DataFrame):
        return X
    lists = json.loads(text.rpartition("pandas_categorical:")[2]) or []
    X = X.copy()
    for name, labels in zip(X.select_dtypes("category"), lists, strict=True):
        X[name] = X[name].cat.set_categories(labels).cat.codes.replace(-1, np.nan)
    return X.to_numpy(np.float64)


def in_lightgbm(text, X, **options):
    return lightgbm.Booster(model_str=text).predict(X, num_threads=1, **options)


def in_treelite(text, X, folder):
    (folder / "model.txt").write_text(text, "utf-8")
    model = treelite.frontend.load_lightgbm_model(folder / "model.txt")
    return treelite.gtil.predict(model, lightgbm_codes(text, X), nthread=1).squeeze()


def in_onnxruntime(graph, X):
    onnx.checker.check_model(graph, full_check=True)
    onnxruntime = pytest.importorskip("onnxruntime")  # it lags behind the newest Python
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    inputs = session.get_inputs()
    dtype = np.float32 if any("float" in each.type for each in inputs) else np.float64
    if len(inputs[0].shape) == 2:
        feed = {"X": np.asarray(X, dtype)}
    else:
        feed = {
            each.name: column.astype(object).fillna("").to_numpy()
            if "string" in each.type
            else column.to_numpy(dtype)
            for each, (_, column) in zip(inputs, X.items(), strict=True)
        }
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feed), strict=True))
