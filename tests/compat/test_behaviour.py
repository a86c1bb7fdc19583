import io
import json
import pickle
import pickletools

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from matplotlib.figure import Figure
from reference.customers import customers
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import check_estimator

import fastmargin.compat.lightgbm as lgb
import fastmargin.compat.xgboost as xgb
from fastmargin.compat.sklearn import HistGradientBoostingClassifier, HistGradientBoostingRegressor

(X, Y), VALID, _ = customers("churn")
(FRAME, _), _, _ = customers("churn", categories=True)
CLASSIFIERS = [
    lgb.LGBMClassifier(n_estimators=5),
    xgb.XGBClassifier(n_estimators=5),
    HistGradientBoostingClassifier(max_iter=5),
]
REGRESSORS = [
    lgb.LGBMRegressor(n_estimators=5),
    xgb.XGBRegressor(n_estimators=5),
    HistGradientBoostingRegressor(max_iter=5),
]


def class_name(model):
    return type(model).__name__


@pytest.mark.parametrize("model", CLASSIFIERS + REGRESSORS, ids=class_name)
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks(model):
    # As in the peers, min_child_samples and the bins count rows, whatever their weights.
    excused = dict.fromkeys(
        (f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")),
        "counts",
    )
    if isinstance(model, xgb.XGBRegressor):
        excused["check_regressor_multioutput"] = "predictions are float32, as XGBoost's are"
    model = clone(model).set_params(learning_rate=0.5)
    results = check_estimator(model, expected_failed_checks=excused, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@pytest.mark.parametrize("model", CLASSIFIERS, ids=class_name)
def test_a_failed_fit_leaves_the_model_as_it_was(model):
    model = clone(model)
    with pytest.raises(NotFittedError):
        model.predict(X)
    before = model.fit(X, Y).predict_proba(X)
    with pytest.raises(ValueError, match="learning_rate"):
        model.set_params(learning_rate=-1).fit(X[:, :2], Y + 5)
    assert np.array_equal(model.predict_proba(X), before)
    assert model.classes_.tolist() == [0, 1]


@pytest.mark.parametrize("model", CLASSIFIERS, ids=class_name)
def test_pickles_name_only_public_modules(model):
    data = pickle.dumps(clone(model).fit(FRAME, Y))
    texts = [text for _, text, _ in pickletools.genops(data) if isinstance(text, str)]
    assert [text for text in texts if text.startswith("fastmargin") and "._" in text] == []


@pytest.mark.parametrize("model", CLASSIFIERS, ids=class_name)
def test_conversion_to_our_own_estimator(model):
    model = clone(model).fit(FRAME, np.array(["no", "yes"])[Y])
    native = model.to_fastmargin()
    assert np.array_equal(native.predict(FRAME), model.predict(FRAME))
    np.testing.assert_allclose(native.predict_proba(FRAME), model.predict_proba(FRAME), atol=1e-6)


def test_threads_do_not_change_cross_validation(any_thread_count):
    params = {"objective": "binary", "metric": "auc,binary", "subsample": 0.7, "bagging_freq": 1}
    results = [lgb.cv(params | {"n_jobs": n}, lgb.Dataset(FRAME, Y), 3, nfold=2) for n in (1, 3)]
    assert results[0] == results[1]


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: lgb.LGBMRegressor(cegb_penalty_split=1).fit(X, Y), "cegb_penalty_split=1"),
        (lambda: lgb.LGBMRegressor(forced_splits="splits.json").fit(X, Y), "forced_splits"),
        (lambda: lgb.LGBMRegressor(num_machines=2).fit(X, Y), "num_machines=2"),
        (lambda: lgb.LGBMRegressor(objective="hinge").fit(X, Y), "'hinge'"),
        (lambda: lgb.Dataset(X, Y).save_binary("rows.bin"), "save_binary"),
        (lambda: xgb.XGBRegressor(booster="gblinear").fit(X, Y), "gblinear"),
    ],
)
def test_what_we_lack_is_refused_by_name(make, named):
    with pytest.raises(NotImplementedError, match=named):
        make()


@pytest.mark.parametrize("cls", [lgb.LGBMRegressor, xgb.XGBRegressor])
def test_bad_and_unknown_parameters_are_named_as_the_user_wrote_them(cls):
    with pytest.raises(ValueError, match="colsample_bynode"):
        cls(colsample_bynode=2).fit(X, Y)
    with pytest.warns(UserWarning, match="max_dept"):
        cls(n_estimators=1, max_dept=3).fit(X, Y)


def test_metrics_that_the_peers_let_pass_do_not_end_the_fit():
    assert xgb.XGBClassifier(n_estimators=9, eval_metric="mlogloss").fit(X, Y).score(X, Y) > 0.7
    with pytest.warns(UserWarning, match="accuracy"):
        model = lgb.LGBMClassifier(n_estimators=2).fit(X, Y, eval_set=VALID, eval_metric="accuracy")
    assert list(model.evals_result_["valid_0"]) == ["binary_logloss"]


def test_negative_category_codes_are_missing_as_in_lightgbm():
    codes = FRAME["region"].cat.codes.to_numpy()[:, None] - 2.0
    negative, blank = (
        lgb.train({}, lgb.Dataset(data, Y, categorical_feature=[0]), 3)
        for data in (codes, np.where(codes < 0, np.nan, codes))
    )
    assert negative.model_to_string() == blank.model_to_string()
    assert np.array_equal(negative.predict(codes), blank.predict(codes))


def test_a_subclass_keeps_its_own_and_its_bases_parameters():
    class Tuned(lgb.LGBMRegressor):
        def __init__(self, power=2, **kwargs):
            self.power = power
            super().__init__(**kwargs)

    params = clone(Tuned(power=3, num_leaves=4, max_bin=9)).get_params()
    assert (params["power"], params["num_leaves"], params["max_bin"]) == (3, 4, 9)


def test_the_peers_own_callbacks_and_the_older_arguments_stop_at_the_same_round():
    model, held = lgb.LGBMClassifier(learning_rate=0.5), {"eval_set": [VALID]}
    ways = [{"callbacks": [m.early_stopping(3), m.log_evaluation()]} for m in (lgb, lightgbm)]
    ways.append({"early_stopping_rounds": 3, "verbose": 2})
    (best,) = {model.fit(X, Y, **held, **way).best_iteration_ for way in ways}
    assert 0 < best < 50

    ways = [{"callbacks": [m.callback.EarlyStopping(rounds=3)]} for m in (xgb, xgboost)]
    ways.append({"early_stopping_rounds": 3})
    (best,) = {xgb.XGBClassifier().fit(X, Y, **held, **way).best_iteration for way in ways}
    assert 0 < best < 50


def test_a_callback_can_ask_and_pickle_the_model_so_far():
    snapshots = []
    booster = lgb.train(
        {}, lgb.Dataset(X, Y), 3, callbacks=[lambda env: snapshots.append(pickle.dumps(env.model))]
    )
    for n_rounds, snapshot in enumerate(snapshots, 1):
        expected = booster.predict(X, num_iteration=n_rounds)
        assert np.array_equal(pickle.loads(snapshot).predict(X), expected)
    assert len(snapshots) == 3


def test_cv_takes_folds_a_function_and_preprocessing():
    folds = [(np.arange(1000, 3000), np.arange(1000)), (np.arange(2000), np.arange(2000, 3000))]

    def shifted(fitted, held, params):
        return fitted, held.set_label(held.get_label() + 10), params | {"learning_rate": 1e-9}

    def bias(predictions, data):
        return "bias", np.mean(data.get_label() - predictions), False

    results = lgb.cv({"metric": "None"}, lgb.Dataset(X, Y), 2, folds, feval=bias, fpreproc=shifted)
    expected = np.mean([Y[held].mean() + 10 - Y[fitted].mean() for fitted, held in folds])
    assert list(results) == ["valid bias-mean", "valid bias-stdv"]
    assert results["valid bias-mean"] == pytest.approx([expected] * 2)


def test_frames_go_by_name_where_they_can_and_otherwise_by_position():
    model = lgb.LGBMRegressor(n_estimators=3).fit(FRAME, Y)
    renamed, expected = FRAME.add_prefix("new "), model.predict(FRAME)
    assert np.array_equal(model.predict(FRAME.iloc[:, ::-1]), expected)
    assert np.array_equal(model.predict(renamed), expected)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(renamed, validate_features=True)


@pytest.mark.parametrize("trainer", [lgb, lightgbm])
@pytest.mark.parametrize("reader", [lgb, lightgbm])
def test_text_models_with_both_kinds_of_category_pass_between_the_libraries(trainer, reader):
    frame = FRAME.assign(region=FRAME["region"].cat.codes * 3)
    params = {"objective": "binary", "verbose": -1, "n_jobs": 1}

    def data(module):
        return module.Dataset(frame, Y, categorical_feature=["region", "plan"])

    first = trainer.train(params, data(trainer), 5)
    loaded = reader.Booster(model_str=first.model_to_string())
    longer = reader.train(params, data(reader), 5, init_model=loaded)
    np.testing.assert_allclose(loaded.predict(frame), first.predict(frame), rtol=1e-9)
    np.testing.assert_allclose(
        longer.predict(frame, num_iteration=5), first.predict(frame), rtol=1e-9
    )
    assert longer.num_trees() == 10


def test_xgboost_dumps_lead_a_row_to_the_node_that_apply_gives():
    model = xgb.XGBRegressor(n_estimators=3, max_depth=3).fit(X, Y)
    trees = list(map(json.loads, model.get_booster().get_dump(dump_format="json")))
    for row, nodes, prediction in zip(X[:40], model.apply(X), model.predict(X), strict=False):
        total = model.intercept_[0]
        for node, expected in zip(trees, nodes, strict=True):
            while "leaf" not in node:
                value = row[int(node["split"][1:])]
                way = (
                    "missing"
                    if np.isnan(value)
                    else "yes"
                    if value < node["split_condition"]
                    else "no"
                )
                (node,) = [child for child in node["children"] if child["nodeid"] == node[way]]
            assert node["nodeid"] == expected
            total += node["leaf"]
        assert total == pytest.approx(prediction, abs=1e-6)


def test_xgboosts_own_matrix_is_read():
    model = xgb.XGBRegressor(n_estimators=3).fit(X.astype(np.float32), Y)
    expected = model.predict(X.astype(np.float32))
    assert np.array_equal(model.get_booster().predict(xgboost.DMatrix(X)), expected)


def test_plots_show_the_most_important_column_on_top_as_plain_text():
    frame = pd.DataFrame({"$noise^$": X[:, 5], "$age^$": X[:, 0]})
    ours = lgb.LGBMClassifier(n_estimators=4, importance_type="gain").fit(
        frame, Y, eval_set=[(frame, Y)]
    )
    top, middle, bottom = (figure := Figure()).subplots(3)
    lgb.plot_importance(ours, top)
    xgb.plot_importance(
        xgb.XGBClassifier(n_estimators=4).fit(frame, Y), ax=middle, importance_type="gain"
    )
    (line,) = lgb.plot_metric(ours, ax=bottom).lines
    figure.savefig(io.BytesIO())
    assert all("age" in ax.get_yticklabels()[-1].get_text() for ax in (top, middle))
    assert list(line.get_ydata()) == ours.evals_result_["training"]["binary_logloss"]
