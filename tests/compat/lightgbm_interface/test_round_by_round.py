"""A Booster that a script trains itself."""

import copy
import pickle
import warnings
import weakref

import lightgbm
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastmargin.compat.lightgbm as lgb


def figures(results):
    return [item for result in results for item in result]


def squared(scores, dataset):
    return scores - dataset.get_label(), np.full(len(scores), 2.0)


def labels_for(objective, y):
    return {"binary": y > 7, "multiclass": np.digitize(y, [6, 9])}.get(objective, y) * 1.0


@pytest.mark.parametrize("objective", ["regression", "binary", "multiclass", "poisson"])
def test_updates_rollbacks_and_metrics(X, y, params, agree, objective):
    params |= {"objective": objective, "num_class": 3 if objective == "multiclass" else 1}
    y = labels_for(objective, y)

    def script(lib):
        rows = lib.Dataset(X[:400], y[:400])
        booster = lib.Booster(params, rows).set_train_data_name("fit")
        booster.add_valid(rows.create_valid(X[400:], y[400:]), "held")
        yield from figures(booster.eval_train() + booster.eval_valid())
        yield from (booster.update() for _ in range(4))
        yield booster.predict(X)
        booster.rollback_one_iter().reset_parameter({"learning_rate": 0.5}).update()
        yield booster.predict(X)  # of as many rounds as before
        mean = lambda scores, data: ("mean", scores.mean(), True)  # noqa: E731
        yield from figures(booster.eval(rows.create_valid(X[:99], y[:99]), "late", mean))
        yield from figures(booster.eval_train(mean) + booster.eval_valid())
        yield from (booster.name_valid_sets, booster.num_trees())

    agree(script)


@pytest.mark.parametrize("n_before", [0, 2])
def test_a_function_takes_the_place_of_the_objective(X, y, params, agree, n_before):
    def script(lib):
        rows = lib.Dataset(X, y)
        booster = lib.Booster(params | {"objective": "poisson", "metric": "l1"}, rows)
        booster.add_valid(rows.create_valid(X[:99], y[:99]), "held")
        for fobj in [None] * n_before + [squared] * 3:
            booster.update(fobj=fobj)
        yield booster.predict(X)
        yield booster.feature_importance("gain")
        yield from figures(booster.eval_valid())
        with pytest.raises(lib.basic.LightGBMError, match="objective"):
            booster.update()

    agree(script)


def test_new_rows_labels_and_weights_between_rounds(X, y, params, agree):
    def script(lib):
        first = lib.Dataset(X[:300], y[:300])
        booster = lib.Booster(params, first).add_valid(first, "first")
        booster.update()
        first.set_label(y[:300] * 2)
        booster.update()
        yield from figures(booster.eval_train())
        second = first.create_valid(X[300:], y[300:], X[300:, 2])
        booster.update(second)
        second.set_weight(X[300:, 3])
        booster.update()
        booster.update()
        yield booster.rollback_one_iter().predict(X)
        yield from figures(booster.eval_valid())

    agree(script)


def test_update_tells_when_nothing_splits(X, params, agree):
    def script(lib):
        booster = lib.Booster(params, lib.Dataset(X, np.full(len(X), 3.0)))
        return [booster.update(), booster.update(), booster.num_trees(), booster.predict(X)]

    agree(script)


@pytest.mark.parametrize("is_lightgbms", [False, True])
def test_schedules(X, y, params, agree, is_lightgbms):
    def script(lib):
        reset_parameter = (lightgbm if is_lightgbms else lib).reset_parameter
        schedule = reset_parameter(learning_rate=lambda k: 0.5**k, num_leaves=[2, 5, 3])
        booster = lib.train(params, lib.Dataset(X, y), 3, callbacks=[schedule])
        yield booster.predict(X)
        yield [tree["shrinkage"] * 1.0 for tree in booster.dump_model()["tree_info"]]
        yield booster.refit(X[:200], y[:200], 0.3).predict(X)
        history = lib.cv(params, lib.Dataset(X, y), 3, stratified=False, callbacks=[schedule])
        yield history["valid l2-mean"]

    agree(script)


def test_a_kept_booster_goes_on_to_the_same_bits(X, y, params):
    params |= {"bagging_fraction": 0.5, "bagging_freq": 1, "feature_fraction": 0.5}
    booster = lgb.train(params, lgb.Dataset(X, y), 3, keep_training_booster=True)
    booster.update()
    assert_array_equal(booster.predict(X), lgb.train(params, lgb.Dataset(X, y), 4).predict(X))


@pytest.mark.parametrize("change", [{"num_class": 3}, {"metric": "l1"}, {"max_bin": 9}, {"eta": 0}])
def test_a_refused_reset_changes_nothing(X, y, params, change):
    booster = lgb.Booster(params, lgb.Dataset(X, y))
    with pytest.raises(ValueError, match=next(iter(change))):
        booster.reset_parameter(change)
    booster.update()
    assert booster.params == params
    assert_array_equal(booster.predict(X), lgb.train(params, lgb.Dataset(X, y), 1).predict(X))


def test_data_lives_only_while_it_is_asked_for(X, y, params):
    rows = lgb.Dataset(X, y)
    alive, done = weakref.ref(rows), lgb.train(params, rows, 2, [rows])
    kept = lgb.train(params, rows, 2, [rows], keep_training_booster=True)
    del rows
    assert kept.train_set is alive()
    assert len(pickle.dumps(kept)) == len(pickle.dumps(done)) < X.nbytes / 4
    with pytest.raises(ValueError, match="keep_training_booster"):
        copy.copy(kept).update()
    kept.free_dataset()
    assert alive() is None
    assert_array_equal(kept.predict(X), done.predict(X))


def test_the_boosters_of_a_cv_keep_their_folds_and_can_be_saved(X, y, params, tmp_path):
    result = lgb.cv(params, lgb.Dataset(X, y), 3, stratified=False, return_cvbooster=True)
    folds, path = result["cvbooster"], tmp_path / "folds.json"
    held = [booster.valid_sets[0].used_indices for booster in folds.boosters]
    assert sorted(np.concatenate(held)) == list(range(len(X)))
    assert np.mean([each[0][2] for each in folds.eval_valid()]) == result["valid l2-mean"][-1]
    folds.save_model(path)
    for other in lgb.CVBooster(path), lightgbm.CVBooster(path), pickle.loads(pickle.dumps(folds)):
        assert_allclose(other.predict(X), folds.predict(X), rtol=1e-14)
    with pytest.raises(ValueError, match="CVBooster"):
        folds.model_from_string('{"boosters": [1], "best_iteration": 1}')


def test_a_continued_booster_takes_back_only_its_own_rounds(X, y, params, agree):
    def script(lib):
        first = lib.train(params | {"learning_rate": 0.4}, lib.Dataset(X, y), 2)
        rows = lib.Dataset(X, y, free_raw_data=False)
        booster = lib.train(params, rows, 1, init_model=first, keep_training_booster=True)
        with warnings.catch_warnings(action="ignore"):
            yield booster.rollback_one_iter().rollback_one_iter().current_iteration()
        booster.update()
        yield from figures(booster.eval_train())
        yield booster.refit(X[:200], y[:200], 0.2).predict(X)

    agree(script)
