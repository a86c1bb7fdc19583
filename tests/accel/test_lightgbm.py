"""LightGBM's own package, with our engine underneath."""

import copy
import gc
import pickle
import weakref
from collections import Counter

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.metrics import mean_squared_error

from fastmargin import accel
from fastmargin._training.session import Session
from fastmargin.accel import _kept_rows
from fastmargin.compat import lightgbm as drop_in

RNG = np.random.default_rng(0)
X = RNG.normal(size=(1200, 5))
X[:, 4] = RNG.integers(12, size=len(X))
Y = np.float32(X[:, 0] * X[:, 1] + X[:, 4] % 3 + RNG.normal(size=len(X)) / 3)
X[RNG.random(X.shape) < 0.05] = np.nan
GRADES = np.digitize(Y, [0.5, 1.5])
QUIET = {"verbose": -1, "num_leaves": 7}
REFUSED = {"cegb_penalty_split": 1e-9}
PROBLEMS = {
    "regression": ({}, Y),
    "sqrt": ({"reg_sqrt": True}, Y),
    "binary": ({"objective": "binary", "sigmoid": 0.7}, Y > 1),
    "multiclass": ({"objective": "multiclass", "num_class": 9}, GRADES * 4),
    "one against all": ({"objective": "multiclassova", "num_class": 3}, GRADES),
    "tweedie": ({"objective": "tweedie"}, GRADES),
    "cross entropy": ({"objective": "cross_entropy"}, GRADES / 2),
    "intensity": ({"objective": "cross_entropy_lambda"}, GRADES / 2),
    "dart": ({"boosting": "dart", "drop_rate": 0.5}, Y),
    "forest": ({"objective": "binary", "boosting": "rf", "feature_fraction": 0.6}, Y > 1),
    "linear": ({"linear_tree": True}, Y),
    "zeros missing": ({"zero_as_missing": True}, Y),
    "interactions": ({"interaction_constraints": [[0, 1]]}, Y),
}


@pytest.fixture(autouse=True)
def peer_rounds(fresh_ledger, monkeypatch):
    """The rounds of LightGBM's engine, counted where the ledger cannot be wrong about them."""
    rounds, library = Counter(), lgb.basic._LIB
    for name in ("LGBM_BoosterUpdateOneIter", "LGBM_BoosterUpdateOneIterCustom"):

        def counted(*args, function=library[name]):
            rounds["all"] += 1
            return function(*args)

        monkeypatch.setitem(vars(library), name, counted)
    accel.install()
    return rounds


def train(params=(), data=None, n_rounds=8, module=lgb, **options):
    data = module.Dataset(X, Y) if data is None else data
    return module.train(QUIET | dict(params), data, n_rounds, **options)


def on_peer(function, *args, **kwargs):
    accel.uninstall()
    try:
        return function(*args, **kwargs)
    finally:
        accel.install()


def predictions_on(engine):
    return sum(e.calls for e in accel.report() if e[:2] == ("lightgbm.predict", engine))


@pytest.mark.parametrize("problem", PROBLEMS)
def test_it_trains_the_drop_ins_model(problem, peer_rounds):
    params, y = PROBLEMS[problem]
    found, histories = [], []
    for module in (lgb, drop_in):
        data = module.Dataset(X[:900], y[:900], categorical_feature=[4])
        histories.append(history := {})
        watch = {"valid_sets": [data, data.create_valid(X[900:], y[900:])]}
        callbacks = [module.record_evaluation(history)]
        found.append(train(params, data, module=module, callbacks=callbacks, **watch))
    assert type(found[0]) is lgb.Booster and not peer_rounds
    assert histories[0] == histories[1]
    np.testing.assert_allclose(on_peer(found[0].predict, X), found[1].predict(X), 1e-12, 1e-12)


@pytest.mark.parametrize("trainer", ["ours", "peer"])
@pytest.mark.parametrize("problem", PROBLEMS)
def test_predictions_have_lightgbms_bits(problem, trainer):
    params, y = PROBLEMS[problem]
    data = lgb.Dataset(X, y, categorical_feature=[4])
    booster = train(params, data) if trainer == "ours" else on_peer(train, params, data)
    rows = np.tile(X, (3, 1))
    rows[:6, 4], rows[:3, 0] = [-1, -1.5, 2.7, 40, 1e12, np.nan], [0, 1e30, -1e30]
    inputs = [rows, rows.astype(np.float32, "F"), scipy.sparse.csr_matrix(rows)]
    options = [{}, {"raw_score": True}, {"pred_leaf": True}, {"start_iteration": 2}]
    cases = [(each, {}) for each in inputs] + [(rows, each) for each in options]
    cases.append((scipy.sparse.csc_matrix(rows), {"num_iteration": 5}))
    ours = [booster.predict(each, **option) for each, option in cases]
    assert predictions_on("fastmargin") == len(cases)
    for found, (each, option) in zip(ours, cases, strict=True):
        np.testing.assert_array_equal(found, on_peer(booster.predict, each, **option), strict=True)


@pytest.mark.parametrize("problem", ["binary", "multiclass", "forest"])
def test_contributions_are_lightgbms(problem):
    params, y = PROBLEMS[problem]
    booster = train(params, lgb.Dataset(X, y))
    ours = booster.predict(X[:50], pred_contrib=True)
    assert predictions_on("fastmargin") == 1
    np.testing.assert_allclose(ours, on_peer(booster.predict, X[:50], pred_contrib=True), 0, 1e-12)


@pytest.mark.parametrize("problem", ["regression", "linear"])
@pytest.mark.parametrize("value", [-0.5, np.inf, -np.inf])
def test_odd_values_go_as_in_lightgbm(problem, value):
    booster = train(PROBLEMS[problem][0], lgb.Dataset(X, Y, categorical_feature=[4]))
    rows = np.tile(X, (3, 1))
    rows[::2, 0] = rows[::3, 4] = value
    np.testing.assert_array_equal(booster.predict(rows), on_peer(booster.predict, rows))


def test_a_few_rows_stay_on_lightgbm():
    train().predict(X[:1])
    assert predictions_on("lightgbm") == 1


@pytest.mark.parametrize("keeps_training", [False, True])
@pytest.mark.parametrize(
    "change",
    [
        lambda booster: booster.set_leaf_output(1, 2, 5.0),
        lambda booster: booster.shuffle_models(),
        lambda booster: booster.model_from_string(train(n_rounds=7).model_to_string()),
        lambda booster: on_peer(booster.set_leaf_output, 1, 2, 5.0),
    ],
)
def test_predictions_follow_a_change(change, keeps_training):
    booster, rows = train(keep_training_booster=keeps_training), np.tile(X, (3, 1))
    before = booster.predict(rows, start_iteration=1)
    change(booster)
    after = booster.predict(rows, start_iteration=1)
    assert predictions_on("fastmargin") == 2 and not np.array_equal(before, after)
    loaded = lgb.Booster(model_str=booster.model_to_string())
    np.testing.assert_array_equal(after, on_peer(loaded.predict, rows, start_iteration=1))


def test_a_callback_can_predict_and_save_in_any_round(tmp_path, peer_rounds):
    def check(env):
        env.model.save_model(tmp_path / "model.txt")
        for booster in (env.model, lgb.Booster(model_file=tmp_path / "model.txt")):
            assert booster.num_trees() == booster.current_iteration() == env.iteration + 1
            loss = mean_squared_error(Y, booster.predict(X))
            assert loss == pytest.approx(env.evaluation_result_list[0][2], 1e-6)

    data = lgb.Dataset(X, Y, free_raw_data=False)
    first = train(data=data, valid_sets=[data], callbacks=[check])
    train(data=data, valid_sets=[data], callbacks=[check], init_model=first)
    assert not peer_rounds


def test_custom_objectives_and_metrics(peer_rounds):
    def softmax(scores, data):
        shares = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
        return shares - np.eye(3)[data.get_label().astype(int)], shares * (1 - shares)

    def hits(scores, data):
        return "hits", np.mean(scores.argmax(axis=1) == data.get_label()), True

    data = lgb.Dataset(X, GRADES)
    params = {"objective": softmax, "num_class": 3}
    booster = train(params, data, 20, valid_sets=[data], feval=hits)
    found = np.mean(booster.predict(X).argmax(axis=1) == GRADES)
    assert booster.best_score["training"]["hits"] == found > 0.7 and not peer_rounds


def test_cv_and_ranking(peer_rounds):
    params = QUIET | {"objective": "lambdarank", "eval_at": [3]}
    data = lgb.Dataset(X, GRADES, group=[10] * 120, weight=RNG.random(len(X)) + 1)
    figures = lgb.cv(params, data, 20, nfold=3)["valid ndcg@3-mean"]
    assert figures[-1] > 0.8 and not peer_rounds
    assert [e[3:5] for e in accel.report() if e.call == "lightgbm.cv"] == [(3, 60)]


def frame():
    letters = pd.Categorical.from_codes(
        np.nan_to_num(X[:, 4], nan=-1).astype(int), [*"lkjihgfedcba"]
    )
    size = pd.Categorical(np.digitize(X[:, 0], [-1, 0, 1]), ordered=True)
    return pd.DataFrame({"a b": X[:, 1], "letter": letters, "size": size, "flag": X[:, 2] > 0})


def test_frames_are_read_as_lightgbm_reads_them(peer_rounds):
    model = lgb.LGBMRegressor(n_estimators=8, **QUIET).fit(frame(), Y)
    theirs = on_peer(lgb.LGBMRegressor(n_estimators=8, **QUIET).fit, frame(), Y)
    assert peer_rounds["all"] == 8 and model.booster_.params == theirs.booster_.params
    assert model.booster_.pandas_categorical == theirs.booster_.pandas_categorical
    assert model.feature_name_ == theirs.feature_name_
    other = frame().assign(letter=frame()["letter"].cat.set_categories([*"abcdefghiz"]))
    np.testing.assert_array_equal(model.predict(other), on_peer(model.predict, other))


@pytest.mark.parametrize("kind", ["csr", "csc", "blocks", "file", "arrow", "polars"])
def test_other_kinds_of_data(kind, tmp_path, peer_rounds):
    rows, names = np.nan_to_num(X), list("abcde")
    if kind == "file":
        np.savetxt(data := tmp_path / "rows.csv", np.c_[Y, rows], delimiter=",")
    elif kind in ("arrow", "polars"):
        if not hasattr(lgb.basic, "nwd"):
            pytest.skip("This LightGBM does not read both.")
        data = pytest.importorskip("polars").DataFrame(rows, names)
        data = data.to_arrow() if kind == "arrow" else data
    else:
        data = [rows[:500], rows[500:]] if kind == "blocks" else scipy.sparse.coo_matrix(rows)
        data = data if kind == "blocks" else data.asformat(kind)
    booster = train(data=lgb.Dataset(copy.copy(data), None if kind == "file" else Y))
    np.testing.assert_allclose(
        booster.predict(rows), train(data=lgb.Dataset(rows, Y)).predict(rows)
    )
    assert not peer_rounds and (booster.feature_name() == names) == (kind in ("arrow", "polars"))
    data = lgb.Dataset(data, None if kind == "file" else Y)
    expected = on_peer(train, REFUSED, lgb.Dataset(rows, Y)).predict(rows)
    np.testing.assert_allclose(train(REFUSED, data).predict(rows), expected)


def test_what_we_refuse_runs_on_lightgbm_as_if_we_were_not_there(peer_rounds):
    def run():
        seen, data = [], lgb.Dataset(X, Y, weight=Y * 0 + 2, feature_name=list("abcde"))
        sets = {"valid_sets": [data.subset(range(0, 900, 2)), data.create_valid(X[:99], Y[:99])]}
        booster = train(REFUSED, data, callbacks=[lambda env: seen.append(env)], **sets)
        return booster.model_to_string(), [env.evaluation_result_list for env in seen]

    assert run() == on_peer(run) and peer_rounds["all"] == 16
    (entry,) = (each for each in accel.report() if each.call == "lightgbm.train")
    assert entry[1:5] == ("lightgbm", "fastmargin does not support cegb_penalty_split=1e-09.", 1, 8)


def test_lightgbm_goes_on_from_a_round_that_we_refuse(peer_rounds):
    history, data = {}, lgb.Dataset(X[:900], Y[:900])
    callbacks = [lgb.reset_parameter(cegb_penalty_split=[0] * 5 + [1e-9] * 3)]
    callbacks.append(lgb.record_evaluation(history))
    booster = train(data=data, valid_sets=[data.create_valid(X, Y)], callbacks=callbacks)
    losses = [mean_squared_error(Y, booster.predict(X, num_iteration=k + 1)) for k in range(8)]
    np.testing.assert_allclose(history["valid_0"]["l2"], losses, 1e-6)
    assert peer_rounds["all"] == 3 and data.get_init_score() is None


def test_a_sequence_and_refit_run_on_lightgbm(peer_rounds):
    class Rows(lgb.Sequence):
        __getitem__, __len__ = staticmethod(X.__getitem__), staticmethod(X.__len__)

    data = lgb.Dataset(X, Y)
    booster = train(data=data, valid_sets=[data.create_valid(Rows(), Y)])
    assert peer_rounds["all"] == 8
    ours = train().refit(X, -Y, 0.0)
    assert np.corrcoef(ours.predict(X), booster.predict(X))[0, 1] < -0.9


def test_strict_mode_raises_before_any_callback(peer_rounds):
    with accel.installed(strict=True):
        assert train().predict(X[:1]).shape == (1,)
        with pytest.raises(accel.FallbackError, match="cegb_penalty_split"):
            train(REFUSED, callbacks=[lambda env: pytest.fail("It was called.")])
    assert not peer_rounds


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(
    "mistake",
    [
        lambda: train({"num_leaves": 1}),
        lambda: train({"objective": "nonsense"}),
        lambda: train({"objective": "poisson"}),
        lambda: train({"objective": "multiclass", "num_class": 2}, lgb.Dataset(X, GRADES)),
        lambda: train({"monotone_constraints": [1]}),
        lambda: train(data=lgb.Dataset(X, Y[1:])),
        lambda: train(data=lgb.Dataset(X, Y, feature_name=["{", *"bcde"])),
        lambda: train(data=lgb.Dataset("no such file")),
        lambda: train(keep_training_booster=True).reset_parameter({"max_bin": 9}),
        lambda: train().predict(X[:, 1:]),
    ],
)
def test_a_users_mistake_raises_lightgbms_own_error(mistake, strict):
    with pytest.raises(lgb.basic.LightGBMError) as theirs:
        on_peer(mistake)
    with accel.installed(strict=strict), pytest.raises(lgb.basic.LightGBMError) as ours:
        mistake()
    assert type(ours.value) is type(theirs.value) and str(ours.value) == str(theirs.value)


@pytest.mark.parametrize("method", ["__init__", "step"])
@pytest.mark.parametrize("fault", [ValueError, IndexError])
def test_a_fault_of_ours_is_not_hidden(method, fault, monkeypatch, peer_rounds):
    def broken(*args, **kwargs):
        raise fault("a bug")

    monkeypatch.setattr(Session, method, broken)
    with pytest.raises(fault, match="a bug"):
        train()
    assert not peer_rounds


def test_lightgbm_alone_warns(capsys, recwarn):
    train({"verbose": 1, "nonsense": 3})
    said = capsys.readouterr().out
    assert "Unknown parameter: nonsense" in said and "features" not in said and not recwarn


def test_a_constructed_dataset_is_a_snapshot(monkeypatch):
    expected = [train(params).model_to_string() for params in ({}, REFUSED)]
    data = lgb.Dataset(rows := X.copy(), Y, params=QUIET).construct()
    RNG.shuffle(rows)
    assert [train(params, data).model_to_string() for params in ({}, REFUSED)] == expected
    monkeypatch.setattr(_kept_rows, "_MOST_BYTES_TO_COPY", 0)
    data = lgb.Dataset(rows := X.copy(), Y, params=QUIET).construct()
    RNG.shuffle(rows)
    assert train(data=data).model_to_string() == expected[0]
    with pytest.raises(RuntimeError, match="changed in place"):
        train(REFUSED, data)


def test_a_model_holds_no_data_and_nothing_of_ours(monkeypatch):
    monkeypatch.setattr(_kept_rows, "_MOST_BYTES_TO_COPY", 0)
    rows = X.copy()
    model, alive = lgb.LGBMRegressor(n_estimators=3, **QUIET).fit(rows, Y), weakref.ref(rows)
    del rows
    gc.collect()
    assert alive() is None and b"fastmargin" not in pickle.dumps(model)
    np.testing.assert_array_equal(copy.deepcopy(model).predict(X), model.predict(X))


def test_objects_outlive_uninstall(peer_rounds):
    data = lgb.Dataset(X, Y, params=QUIET)
    booster = lgb.Booster(QUIET, data)
    booster.update()
    accel.uninstall()
    booster.update()
    assert booster.num_trees() == 2 and booster.predict(X).std() > 0 and not peer_rounds
    assert train(data=data).model_to_string() == train().model_to_string()
    assert peer_rounds["all"] == 16
