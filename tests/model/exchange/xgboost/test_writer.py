import lightgbm
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import shap
import xgboost
from numpy.testing import assert_array_equal
from reference.exported import predictions
from reference.mixed_data import plain_frame, rich_frame
from reference.xgboost_models import (
    CLASSES,
    NEW,
    POSITIVE,
    RECODED,
    SIGNAL,
    X,
    as_codes,
    assert_close,
    in_treelite,
    in_xgboost,
    loaded,
)

import fastmargin as fm
from fastmargin import FastMarginClassifier, FastMarginRegressor, from_xgboost

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
SMALL = {"n_estimators": 6, "n_jobs": 1, "learning_rate": 0.4}
FOREST = {"n_estimators": 3, "n_jobs": 1, "random_state": 0}
LOSSES = ("squared_error", "absolute_error", "huber", "quantile", "poisson", "gamma", "tweedie")
WORDS = np.array(["low", "mid", "top"])[CLASSES]
MATRIX = as_codes(X)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        *[(FastMarginRegressor(**SMALL, loss=loss), POSITIVE) for loss in LOSSES],
        *[
            (FastMarginClassifier(**SMALL, loss=loss), SIGNAL > 0)
            for loss in ("exponential", "savage")
        ],
        (FastMarginClassifier(**SMALL, margin_width=3.0), SIGNAL > 0),
        (FastMarginClassifier(**SMALL, margin_width=0.5), WORDS),
        (fm.FastMarginClassifierCV(FastMarginClassifier(**SMALL), refit=False, n_jobs=1), WORDS),
        (fm.FastForestRegressor(**FOREST), SIGNAL),
        (fm.FastForestClassifier(**FOREST), WORDS),
        (fm.FastTreeClassifier(), SIGNAL > 0),
        (FastMarginRegressor(**SMALL), 0 * SIGNAL + 2),
    ],
)
def test_xgboost_and_treelite_predict_what_we_do(model, y, tmp_path):
    expected = predictions(model.fit(X, y), NEW)
    codes = as_codes(NEW.assign(shop=NEW["shop"].astype(int)))  # small numbers are their own codes
    for suffix in ("json", "ubj"):
        content = model.to_xgboost(path := tmp_path / f"model.{suffix}")
        assert path.read_bytes() == content and content.startswith(b'{"') == (suffix == "json")
        for data in (NEW, RECODED, codes):
            assert_close(in_xgboost(content, data), expected)
        assert_close(in_xgboost(content, X), predictions(model, X))
        assert_close(predictions(from_xgboost(path), RECODED), expected)
        model.to_xgboost(path, category_labels=False)
        assert_close(in_treelite(path, codes), expected)
        assert_close(predictions(back := from_xgboost(path), RECODED), expected)
    if hasattr(model, "decision_function"):
        assert_array_equal(back.predict(NEW), model.predict(NEW))


def test_links_that_xgboost_lacks_leave_raw_scores():
    for model, y in [
        (FastMarginClassifier(**SMALL, loss="boosting"), SIGNAL > 0),
        (FastMarginRegressor(**SMALL, loss="quantile", quantile=[0.2, 0.8]), SIGNAL),
    ]:
        with pytest.raises(ValueError, match="raw_score=True"):
            model.fit(X, y).to_xgboost()
        scores = model.contributions(NEW).sum(axis=-1)
        assert_close(in_xgboost(model.to_xgboost(raw_score=True), NEW), scores)


def test_rows_on_a_threshold_go_the_way_of_their_rounding():
    tenths = np.arange(200)[:, None] / 10
    model = FastMarginRegressor(**SMALL, min_samples_leaf=1).fit(tenths[::2], SIGNAL[:100])
    content = model.to_xgboost()
    assert_close(in_xgboost(content, tenths), model.predict(tenths.astype(np.float32)))
    assert_close(in_xgboost(content, tenths[::2]), model.predict(tenths[::2]))


def test_the_hinge_gives_classes():
    model = FastMarginClassifier(**SMALL, loss="hinge").fit(X, SIGNAL > 0)
    assert_array_equal(in_xgboost(model.to_xgboost(), NEW), model.predict(NEW))


def test_xgboosts_estimator_takes_an_export():
    model = FastMarginClassifier(**SMALL).fit(MATRIX, CLASSES)
    (peer := xgboost.XGBClassifier()).load_model(model.to_xgboost())
    assert_close(peer.predict_proba(MATRIX), model.predict_proba(MATRIX))


@pytest.mark.skipif(shap.__version__ < "0.50", reason="it reads no model from XGBoost 3.1 on")
def test_shap_takes_an_export():
    model = FastMarginRegressor(**SMALL).fit(MATRIX, SIGNAL)
    values = shap.TreeExplainer(loaded(model.to_xgboost())).shap_values(MATRIX)
    assert_close(values, model.contributions(MATRIX)[:, :-1])


def test_sparse_matrices_need_missing_as_zero():
    rows = scipy.sparse.csr_matrix(np.nan_to_num(MATRIX))
    model = FastMarginRegressor(**SMALL, categorical_features=[1]).fit(rows, SIGNAL)
    assert_close(in_xgboost(model.to_xgboost(missing_as_zero=True), rows), model.predict(rows))
    assert_close(in_xgboost(model.to_xgboost(), MATRIX), model.predict(MATRIX))


def test_infinities_and_splits_on_missing_alone():
    ends = np.array([np.nan, -np.inf, np.inf, 1, np.finfo(np.float32).max])
    for values, categorical in [(ends, None), (ends[[0, 3]], None), (ends[[0, 3]], [0])]:
        column, y = np.repeat(values, 30)[:, None], np.repeat(np.arange(len(values)), 30)
        model = FastMarginRegressor(**SMALL, categorical_features=categorical).fit(column, y)
        content, is_finite = model.to_xgboost(), ~np.isinf(column[:, 0])
        assert_close(in_xgboost(content, column[is_finite]), model.predict(column[is_finite]))
        assert_close(from_xgboost(content).predict(column), model.predict(column))


def test_unseen_codes_go_the_way_of_missing_values():
    model = FastMarginRegressor(**SMALL, categorical_features=[1, 3]).fit(
        MATRIX * [1, 9, 1, 2], SIGNAL
    )
    assert_close(in_xgboost(model.to_xgboost(), MATRIX), model.predict(MATRIX))


def test_labels_that_further_training_added():
    model = FastMarginRegressor(**SMALL, categorical_features=[1], warm_start=True)
    later = MATRIX[:, 1] > 2
    model.fit(MATRIX[later], SIGNAL[later]).set_params(n_estimators=12).fit(MATRIX, SIGNAL)
    assert_close(in_xgboost(model.to_xgboost(), MATRIX), model.predict(MATRIX))
    assert_close(from_xgboost(model.to_xgboost()).predict(MATRIX), model.predict(MATRIX))


def test_labels_outside_ascii():
    frame = plain_frame()[0]
    model = FastMarginRegressor(**SMALL).fit(frame, SIGNAL)
    if xgboost.__version__ < "3.4":
        assert_close(in_xgboost(model.to_xgboost(), frame), model.predict(frame))
    else:
        with pytest.raises(ValueError, match="Zürich"):
            in_xgboost(model.to_xgboost(), frame)
    text = frame.astype({"city": object})
    assert_close(from_xgboost(model.to_xgboost()).predict(text), model.predict(frame))


@pytest.mark.parametrize(
    ("start", "step"), [(1.7e9, 1), (1.7e9, 10_001), (1, 1e-9), (1e300, 1e298)]
)
def test_values_too_fine_for_float32_warn_and_come_back_exactly(start, step):
    column = start + step * np.arange(400.0)[:, None]
    model = FastMarginRegressor(**SMALL, min_samples_leaf=1).fit(column, SIGNAL)
    with pytest.warns(UserWarning, match="too coarse for column 0"):
        content = model.to_xgboost()
    assert_close(from_xgboost(content).predict(column), model.predict(column))


@pytest.mark.parametrize(
    "column",
    [np.float32(1.7e9 + 128 * np.arange(400)), np.round(36.5 + SIGNAL / 3, 1), 1e9 * POSITIVE],
)
def test_values_that_float32_serves_do_not_warn(column):
    model = FastMarginRegressor(**SMALL, min_samples_leaf=1).fit(column[:, None], SIGNAL)
    assert_close(in_xgboost(model.to_xgboost(), column[:, None]), model.predict(column[:, None]))


@pytest.mark.parametrize(
    ("data", "y", "cause"),
    [
        (*rich_frame(), "only fastmargin can encode"),
        (pd.DataFrame({"c": pd.Categorical(CLASSES / 2)}), SIGNAL, "neither all strings"),
        (X, SIGNAL * 1e60, "too large for float32"),
    ],
)
def test_what_the_format_cannot_hold_is_refused(data, y, cause):
    with pytest.raises(ValueError, match=cause):
        FastMarginRegressor(**SMALL).fit(data, y).to_xgboost()


@pytest.mark.parametrize("objective", ["multiclass", "multiclassova"])
def test_a_lightgbm_model_goes_to_xgboost(objective):
    peer = lightgbm.LGBMClassifier(
        n_estimators=4, objective=objective, min_data_per_group=5, verbose=-1
    )
    model = fm.from_lightgbm(peer.fit(X, WORDS))
    assert_close(in_xgboost(model.to_xgboost(), RECODED), peer.predict_proba(NEW))
