"""Refitting, reading and changing the trees of a Booster."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fastmargin.compat.lightgbm as lgb


@pytest.mark.parametrize(
    "more",
    [
        {"lambda_l1": 2, "lambda_l2": 5, "max_delta_step": 1},
        {"objective": "binary", "scale_pos_weight": 3},
        {"objective": "binary", "boost_from_average": False, "is_unbalance": True},
        {"objective": "multiclass", "num_class": 3},
        {"boosting": "dart"},
        *(
            {"objective": name}
            for name in ("l1", "huber", "quantile", "poisson", "tweedie", "mape")
        ),
    ],
    ids=str,
)
def test_refit_of_lightgbms_own_model(X, y, params, agree, more):
    y = {"binary": y > 7, "multiclass": np.digitize(y, [6, 9])}.get(more.get("objective"), y) * 1.0
    text = lightgbm.train(params | more, lightgbm.Dataset(X, y), 6).model_to_string()
    low = X[:, 0] < 6  # so that some leaves get no rows

    def script(lib):
        booster = lib.Booster(model_str=text)
        yield booster.refit(X[low], y[low]).predict(X, raw_score=True)
        yield booster.refit(X, y, 0.5, weight=X[:, 3]).predict(X, raw_score=True)
        yield booster.refit(X[:50], np.ones(50)).predict(X, raw_score=True)
        yield booster.predict(X)

    agree(script, 1e-5)


def test_refit_of_a_frame_with_categories(X, y, params):
    frame = pd.DataFrame(X).rename(columns="c{}".format).astype({"c0": "category"})
    ours = lgb.train(params, lgb.Dataset(frame, y), 5)
    theirs = lightgbm.Booster(model_str=ours.model_to_string())
    options = {"init_score": X[:, 1], "dataset_params": {"lambda_l2": 30, "min_data_in_bin": 9}}
    refitted = [each.refit(frame, -y, **options).predict(frame) for each in (ours, theirs)]
    assert_allclose(*refitted, rtol=1e-5)
    assert ours.pandas_categorical == theirs.pandas_categorical
    with pytest.raises(ValueError, match="categorical"):
        ours.refit(frame, y, categorical_feature=["c1"])


def test_leaves_bounds_order_and_thresholds(X, y, params):
    params |= {"objective": "multiclass", "num_class": 3}
    ours = lgb.train(params, lgb.Dataset(X, np.digitize(y, [6, 9])), 9)

    def script(booster):
        yield [booster.get_leaf_output(tree, leaf) for tree in (1, 7) for leaf in range(4)]
        yield booster.lower_bound(), booster.upper_bound()
        yield booster.set_leaf_output(1, 2, 4.0).set_leaf_output(8, 0, -1.0).predict(X)
        yield booster.shuffle_models(2, 8).predict(X, num_iteration=4)
        yield booster.shuffle_models().predict(X, num_iteration=4)
        yield from booster.get_split_value_histogram("Column_0")
        yield booster.get_split_value_histogram(1, 3, xgboost_style=True)

    theirs = lightgbm.Booster(model_str=ours.model_to_string())
    for pair in zip(script(ours), script(theirs), strict=True):
        assert_allclose(*pair, rtol=1e-12)
    for tree, leaf, name in (27, 0, "tree_id"), (0, 4, "leaf_id"), (0, -1, "leaf_id"):
        with pytest.raises(ValueError, match=name):
            ours.set_leaf_output(tree, leaf, 0.0)


def test_a_leaf_that_is_set_in_training_stays_set(X, y, params, agree):
    def script(lib):
        booster = lib.Booster(params, lib.Dataset(X, y))
        for tree in range(3):
            booster.update()
            booster.set_leaf_output(tree, booster.predict(X[:1], pred_leaf=True)[0, tree], 1.0)
        booster.update()
        yield booster.predict(X)
        yield booster.rollback_one_iter().predict(X)
        if lib is lgb:
            with pytest.raises(NotImplementedError, match="set_leaf_output"):
                booster.rollback_one_iter()

    agree(script)
