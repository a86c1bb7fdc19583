"""Every kind of model, from a drop-in or a peer, predicts the same as one of our estimators."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier

import fastmargin
from fastmargin.compat import lightgbm, xgboost

rng = np.random.default_rng(0)
X = rng.normal(size=(400, 3)).round(1)
VALUES = X + rng.normal(size=X.shape)
Y, LABELS, GRADES = VALUES[:, 0], (VALUES > 0) * 1, np.digitize(VALUES[:, 0], [-0.5, 0.5])
TIMES, SHARES = np.exp(Y), 1 / (1 + np.exp(-Y))

# The peer's class, its parameters and its targets; and our class for what the drop-in trains.
CASES = [
    ("LGBMRanker", {}, GRADES, "FastMarginRanker"),
    ("LGBMRanker", {"objective": "rank_xendcg"}, GRADES, "FastMarginRanker"),
    ("LGBMClassifier", {"objective": "multiclassova"}, GRADES, "FastMarginClassifier"),
    ("LGBMClassifier", {"sigmoid": 2.0}, LABELS[:, 0], "FastMarginClassifier"),
    ("LGBMRegressor", {"boosting_type": "dart", "skip_drop": 0.0}, Y, "FastMarginRegressor"),
    ("LGBMRegressor", {"boosting_type": "rf", "colsample_bytree": 0.7}, Y, "FastMarginRegressor"),
    ("LGBMRegressor", {"linear_tree": True}, Y, "FastMarginRegressor"),
    ("LGBMRegressor", {"reg_sqrt": True}, Y, "ImportedRegressor"),
    ("LGBMRegressor", {"objective": "cross_entropy_lambda"}, SHARES, "ImportedRegressor"),
    ("XGBRanker", {"objective": "rank:pairwise"}, GRADES, "FastMarginRanker"),
    ("XGBRegressor", {"objective": "survival:cox"}, TIMES, "FastMarginSurvival"),
    ("XGBRegressor", {}, VALUES, "FastMarginRegressor"),
    ("XGBRegressor", {"multi_strategy": "multi_output_tree"}, VALUES, "FastMarginRegressor"),
    ("XGBRegressor", {"objective": "reg:logistic"}, LABELS, "FastMarginRegressor"),
    ("XGBRegressor", {"booster": "dart", "rate_drop": 0.5}, Y, "FastMarginRegressor"),
    ("XGBRFRegressor", {}, Y, "FastMarginRegressor"),
    ("XGBClassifier", {}, LABELS, "FastMarginClassifier"),
    ("XGBClassifier", {"objective": "binary:hinge"}, LABELS[:, 0], "FastMarginClassifier"),
]
every_case = pytest.mark.parametrize(
    ("name", "options", "y", "ours"), CASES, ids=[f"{case[0]}{case[1]}" for case in CASES]
)


def fitted(library, name, options, y):
    quiet = {"verbose": -1} if name.startswith("LGBM") else {}
    model = getattr(library, name)(n_estimators=4, n_jobs=1, **quiet, **options)
    return model.fit(X, y, **({"group": [20] * 20} if "Ranker" in name else {}))


def assert_same_answers(native, model, path):
    native.save(path)
    for each in (native, fastmargin.load(path)):
        assert is_classifier(each) == is_classifier(model)
        assert_allclose(each.predict(X), model.predict(X), rtol=1e-5, atol=1e-5)
        if hasattr(each, "predict_proba"):
            assert_allclose(each.predict_proba(X), model.predict_proba(X), atol=1e-5)


@every_case
def test_from_a_drop_in(name, options, y, ours, tmp_path):
    model = fitted(lightgbm if name.startswith("LGBM") else xgboost, name, options, y)
    native = model.to_fastmargin()
    assert type(native).__name__ == ours
    assert_same_answers(native, model, tmp_path / "model")
    if ours in ("FastMarginClassifier", "FastMarginRegressor"):
        assert clone(native).set_params(n_estimators=2).fit(X, y).loss_ == native.loss_


@every_case
def test_from_a_peer(name, options, y, ours, tmp_path):
    peer = "lightgbm" if name.startswith("LGBM") else "xgboost"
    model = fitted(pytest.importorskip(peer), name, options, y)
    assert_same_answers(getattr(fastmargin, f"from_{peer}")(model), model, tmp_path / "model")
