"""Estimators without `save` are pickled plainly, and those pickles must open for ever too.

Running this file stores the ones that are missing. A file that exists is never written again.
"""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_iris

import fastmargin as fm
from fastmargin.compat import lightgbm, sklearn, xgboost

FOLDER = Path(__file__).parent / "plain_1"
X, Y = (part[::3] for part in load_iris(return_X_y=True))
EXAMPLES = {
    "linear": fm.LinearMarginClassifier(loss="logistic"),
    "kernel": fm.KernelMarginClassifier(loss="boosting"),
    "density": fm.DensityClassifier(),
    "minimum_cost": fm.MinimumCostClassifier(fm.DensityClassifier(), cost_matrix=1 - np.eye(3)),
    "lightgbm": lightgbm.LGBMClassifier(n_estimators=2, min_child_samples=3),
    "xgboost": xgboost.XGBClassifier(n_estimators=2),
    "sklearn": sklearn.HistGradientBoostingClassifier(max_iter=2, min_samples_leaf=3),
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_stored_pickle_predicts_as_it_did(name):
    model, expected = pickle.loads((FOLDER / f"{name}.pickle").read_bytes())
    assert type(model) is type(EXAMPLES[name])
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-9)


# These boosters have the links that no native estimator has. A .json is a file of `save_model`.
BOOSTERS = Path(__file__).parent / "boosters_1"


@pytest.mark.parametrize("path", sorted(BOOSTERS.glob("*_*.*")), ids=lambda path: path.name)
def test_a_stored_booster_predicts_as_it_did(path):
    expected = json.loads((BOOSTERS / "predictions.txt").read_text("utf-8"))[path.stem]
    is_file = path.suffix == ".json"
    booster = xgboost.Booster(model_file=path) if is_file else pickle.loads(path.read_bytes())
    for each in (booster, pickle.loads(pickle.dumps(booster))):
        predict = getattr(each, "inplace_predict", each.predict)
        np.testing.assert_allclose(predict(X[::5]), expected, rtol=1e-12)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, model in EXAMPLES.items():
        if not (path := FOLDER / f"{name}.pickle").exists():
            path.write_bytes(pickle.dumps((model.fit(X, Y), model.predict_proba(X).tolist()), 4))
