"""Either engine gives a row the same bits."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse
from reference.accelerated_xgboost import (  # noqa: F401
    RELEASE,
    X,
    accelerated,
    frame_with_categories,
    grades,
    predicting_engines,
    rounds_by_engine,
    score,
    switched_off,
    xgb,
    y,
)

from fastmargin import accel

positive, several = np.exp(score / 2), np.c_[score, y + 3]
bounds = {"label_lower_bound": positive, "label_upper_bound": np.where(y, positive, np.inf)}
queries = {"label": grades, "group": [50] * 100}
VECTORS = {"multi_strategy": "multi_output_tree"}
TASKS = [
    ({"objective": "reg:squarederror", "num_parallel_tree": 3}, {"label": score}),
    ({"objective": "reg:squarederror", "max_depth": 11}, {"label": several}),
    ({"objective": "reg:squarederror", **VECTORS}, {"label": several}),
    ({"objective": "reg:absoluteerror"}, {"label": score}),
    ({"objective": "reg:pseudohubererror", "huber_slope": 2}, {"label": score}),
    ({"objective": "reg:squaredlogerror"}, {"label": positive}),
    ({"objective": "reg:quantileerror", "quantile_alpha": [0.2, 0.9]}, {"label": score}),
    ({"objective": "reg:gamma"}, {"label": positive}),
    ({"objective": "reg:tweedie", "tweedie_variance_power": 1.2}, {"label": positive}),
    ({"objective": "count:poisson"}, {"label": grades}),
    ({"objective": "survival:cox"}, {"label": positive * (2 * y - 1)}),
    ({"objective": "reg:logistic", "base_score": 0.3}, {"label": grades / 3}),
    ({"objective": "binary:logistic"}, {"label": grades > 2}),
    ({"objective": "binary:logistic"}, {"label": np.c_[y, grades > 2]}),
    ({"objective": "binary:logistic"}, {"label": y, "base_margin": score / 3}),
    ({"objective": "binary:logitraw", "eval_metric": "auc"}, {"label": y}),
    ({"objective": "binary:hinge"}, {"label": y}),
    ({"objective": "multi:softprob", "num_class": 4}, {"label": grades}),
    ({"objective": "multi:softmax", "num_class": 4, **VECTORS}, {"label": grades}),
    ({"objective": "rank:ndcg", "lambdarank_unbiased": True}, queries),
    ({"objective": "rank:pairwise", "lambdarank_pair_method": "mean"}, queries),
]


def answers(booster, fields):
    matrix = xgb.DMatrix(X, **fields)
    return [
        booster.predict(matrix),
        booster.predict(matrix, output_margin=True, iteration_range=(1, 3), strict_shape=True),
        booster.inplace_predict(X),
        booster.inplace_predict(X.astype(np.float32), predict_type="margin", missing=X[0, 0]),
        booster.inplace_predict(scipy.sparse.csr_matrix(np.where(X > 0, X, 0)), strict_shape=True),
    ]


def assert_same(ours, theirs):
    for each, expected in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(each, expected, strict=True)


def bought(booster):
    """Ask for enough rows that reading the model pays."""
    booster.inplace_predict(np.zeros((40_000, booster.num_features()), np.float32))
    return booster


@pytest.mark.parametrize(("params", "fields"), TASKS, ids=lambda each: each.get("objective", ""))
def test_our_model_means_the_same_to_xgboost(params, fields):
    matrix, history = xgb.DMatrix(X, **fields), {}
    options = {"evals": [(matrix, "a")], "evals_result": history, "verbose_eval": False}
    booster = xgb.train(params, matrix, 5, **options)
    ours = answers(booster, fields)
    assert rounds_by_engine() == {"fastmargin": 5} and predicting_engines() == {"fastmargin"}
    with switched_off():
        assert_same(ours, answers(booster, fields))
        [(name, values)] = history["a"].items()
        said = booster.eval(matrix, "a").split("\t")[1].split(":")
        assert said[0] == f"a-{name}"
        if name != "quantile" or RELEASE >= (3, 0):  # 2.1 leaves some of its rows out
            assert float(said[1]) == pytest.approx(values[-1], rel=1e-3)


@pytest.mark.parametrize(("params", "fields"), TASKS, ids=lambda each: each.get("objective", ""))
def test_xgboosts_model_means_the_same_to_us(params, fields):
    with switched_off():
        booster = xgb.train(params, xgb.DMatrix(X, **fields), 5)
        expected = answers(booster, fields)
    assert_same(answers(bought(booster), fields), expected)
    assert predicting_engines() == {"fastmargin"}


@pytest.mark.filterwarnings("ignore:.*deprecated")
@pytest.mark.parametrize(
    ("params", "fields"),
    [
        ({"booster": "dart", "rate_drop": 0.5}, {"label": score}),
        ({"objective": "survival:aft"}, bounds),
    ],
)
def test_some_models_train_on_our_engine_and_predict_on_xgboosts(params, fields):
    matrix, history = xgb.DMatrix(X, **fields), {}
    options = {"evals": [(matrix, "a")], "evals_result": history, "verbose_eval": False}
    booster = xgb.train(params, matrix, 6, **options)
    [losses] = history["a"].values()
    assert booster.predict(matrix).shape == score.shape
    assert float(booster.eval(matrix).split(":")[1]) == pytest.approx(losses[-1], rel=1e-5)
    assert rounds_by_engine() == {"fastmargin": 6} and predicting_engines() == {"xgboost"}


def test_a_loaded_model_is_read_once_that_pays():
    frame, label = frame_with_categories()
    with switched_off():
        model = xgb.XGBRegressor(n_estimators=5, enable_categorical=True).fit(frame, label)
    expected = model.predict(frame)
    assert predicting_engines() == {"xgboost"}
    assert all((model.predict(frame) == expected).all() for _ in range(8))
    assert predicting_engines() == {"xgboost", "fastmargin"}


def test_values_at_the_edges():
    rows = np.c_[np.nan_to_num(X[:, 1]), np.where(y, np.nan, X[:, 3]), grades]
    matrix = xgb.DMatrix(rows, score, feature_types=["q", "q", "c"])
    booster = xgb.train({}, matrix, 5)
    values = [np.inf, -np.inf, -1e300, 1e300, -1, -0.0, 2.9999999999, 2.5, 77, 2**24, np.nan]
    conditions = booster.trees_to_dataframe()["Split"].dropna().to_numpy(float)
    near = (conditions.clip(-9, 9)[:, None] * (1 + np.linspace(-1e-7, 1e-7, 9))).ravel()
    batches = [np.c_[near, near, np.ones(len(near))]]
    batches += [np.where(np.arange(3) == j, each, rows) for each in values for j in range(3)]
    ours = [booster.inplace_predict(each) for each in batches]
    assert "fastmargin" in predicting_engines()
    with switched_off():
        assert_same(ours, [booster.inplace_predict(each) for each in batches])


@pytest.mark.parametrize(
    "change",
    [
        lambda booster: booster.update(xgb.DMatrix(X, 1 - y), 9),
        lambda booster: booster.set_param("objective", "reg:squarederror"),
        lambda booster: booster.load_model(xgb.train({}, xgb.DMatrix(X, score), 2).save_raw()),
        lambda booster: booster.__setstate__(booster[:2].__getstate__()),
        lambda booster: (
            booster.set_param("tree_method", "exact"),
            booster.update(xgb.DMatrix(X, y), 9),
        ),
    ],
)
def test_predictions_follow_any_change(change):
    booster = xgb.train({"objective": "binary:logistic"}, xgb.DMatrix(X, y), 4)
    before = booster.inplace_predict(X)
    change(booster)
    after = bought(booster).inplace_predict(X)
    with switched_off():
        assert (after != before).any() and (after == booster.inplace_predict(X)).all()


@pytest.mark.parametrize("kind", ["pred_contribs", "pred_interactions"])
@pytest.mark.parametrize("task", [TASKS[0], TASKS[12], TASKS[14], TASKS[17]])
def test_shap_values_are_xgboosts_but_for_rounding(task, kind):
    params, fields = task
    booster = xgb.train(params, xgb.DMatrix(X, **fields), 3)
    matrix = xgb.DMatrix(X, **fields).slice(range(40))
    ours = booster.predict(matrix, **{kind: True}, iteration_range=(0, 2))
    assert predicting_engines() == {"fastmargin"}
    with switched_off():
        expected = booster.predict(matrix, **{kind: True}, iteration_range=(0, 2))
    assert (ours.shape, ours.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(ours, expected, atol=1e-5)


def test_mistakes_raise_xgboosts_errors_even_in_strict_mode():
    frame, label = frame_with_categories()
    model = xgb.XGBRegressor(n_estimators=3, enable_categorical=True).fit(frame, label)
    with accel.installed(strict=True):
        with pytest.raises(ValueError, match="feature_names mismatch"):
            model.predict(frame.iloc[:, ::-1])
        with pytest.raises(ValueError, match="Feature shape mismatch"):
            model.predict(X)
        with pytest.raises(xgb.core.XGBoostError):
            model.predict(frame, iteration_range=(0, 9))
        matrix = xgb.DMatrix(frame, enable_categorical=True)
        assert model.get_booster().predict(matrix, pred_leaf=True).shape == (len(frame), 3)


def test_threads_may_predict_while_one_saves():
    model = xgb.XGBRegressor(n_estimators=20).fit(X, score)

    def job(k):
        return (pickle.loads(pickle.dumps(model)) if k % 5 == 2 else model).predict(X)

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(job, range(20)))
    assert_same(results, [results[0]] * 20)
