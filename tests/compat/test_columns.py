"""Names are checked where the peers check them, and a matrix is a snapshot."""

import pickle

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import xgboost
from numpy.testing import assert_array_equal

from fastmargin.compat import lightgbm as lgb
from fastmargin.compat import xgboost as xgb

QUIET = {"verbose": -1, "num_threads": 1}
NAMES = list("abc")
X = np.random.default_rng(0).normal(size=(400, 3))
Y = X @ [3, 1, 0]
FRAME = pd.DataFrame(X, columns=NAMES)


def trained(library, **options):
    return library.train({}, library.DMatrix(X, Y, feature_names=NAMES), 3, **options)


def renamed(library):
    booster = library.train({}, library.DMatrix(X, Y), 3)
    booster.feature_names = NAMES
    return booster


USES = {
    "predict": lambda lib, matrix: trained(lib).predict(matrix),
    "leaves": lambda lib, matrix: trained(lib).predict(matrix, pred_leaf=True),
    "assigned": lambda lib, matrix: renamed(lib).predict(matrix),
    "evals": lambda lib, matrix: trained(lib, evals=[(matrix, "v")], verbose_eval=False),
    "continue": lambda lib, matrix: lib.train({}, matrix, 1, xgb_model=trained(lib)),
}


@pytest.mark.parametrize("library", [xgb, xgboost])
@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("names", [None, list("abx")])
def test_xgboost_refuses_other_names_or_none(library, use, names):
    USES[use](library, library.DMatrix(X, Y, feature_names=NAMES))
    with pytest.raises(ValueError, match="names"):
        USES[use](library, library.DMatrix(X, Y, feature_names=names))


@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_matrix, pd.DataFrame])
def test_assigned_names_in_another_order_are_matched(layout):
    straight = xgb.DMatrix(layout(X), Y, feature_names=NAMES)
    mirrored = xgb.DMatrix(layout(X[:, ::-1]), Y, feature_names=NAMES[::-1])
    history = {}
    booster = trained(xgb, evals=[(straight, "a"), (mirrored, "b")], evals_result=history)
    assert history["a"] == history["b"]
    assert_array_equal(booster.predict(mirrored), booster.predict(straight))
    further = [xgb.train({}, each, 2, xgb_model=booster) for each in (straight, mirrored)]
    assert_array_equal(*(each.predict(straight) for each in further))


@pytest.mark.parametrize("library", [xgb, xgboost])
def test_names_can_be_left_unchecked_or_taken_away(library):
    booster, other = trained(library), library.DMatrix(X, feature_names=list("xyz"))
    expected = booster.inplace_predict(X)
    assert_array_equal(booster.predict(other, validate_features=False), expected)
    booster.feature_names = None
    assert_array_equal(booster.predict(other), expected)


@pytest.mark.parametrize("library", [lgb, lightgbm])
@pytest.mark.parametrize("fitted_on", [X, FRAME])
def test_lightgbm_checks_names_on_request(library, fitted_on):
    booster, other = library.train(QUIET, library.Dataset(fitted_on, Y), 3), FRAME.add_prefix("z")
    assert_array_equal(booster.predict(other), booster.predict(X))
    with pytest.raises((ValueError, lightgbm.basic.LightGBMError), match="za"):
        booster.predict(other, validate_features=True)


@pytest.mark.parametrize("library", [xgb, xgboost])
def test_two_levels_of_names_are_joined(library, tmp_path):
    frame = FRAME.set_axis(pd.MultiIndex.from_product([["p"], [1, 2, 3]]), axis=1)
    booster = library.train({}, library.DMatrix(frame, Y), 3)
    booster.save_model(tmp_path / "model.json")
    loaded = library.Booster(model_file=tmp_path / "model.json")
    assert loaded.feature_names == library.DMatrix(frame).feature_names == ["p 1", "p 2", "p 3"]
    spelled = library.DMatrix(X, feature_names=loaded.feature_names)
    assert_array_equal(loaded.predict(spelled), loaded.inplace_predict(frame))


@pytest.mark.parametrize("layout", [np.array, scipy.sparse.csr_matrix, pd.DataFrame])
def test_a_dmatrix_is_a_snapshot(layout):
    data, y, weight = layout(X.copy()), Y.copy(), np.ones(400)
    matrix, untouched = (xgb.DMatrix(each, y) for each in (data, layout(X)))
    matrix.set_weight(weight)
    getattr(data, "iloc", getattr(data, "data", None) if layout is not np.array else data)[:] = 1
    y[:], weight[:200] = 0, 0
    ours, expected = (xgb.train({}, each, 3) for each in (matrix, untouched))
    assert_array_equal(ours.predict(matrix), expected.predict(untouched))


@pytest.mark.parametrize("library", [lgb, lightgbm])
@pytest.mark.parametrize("first_use", ["construct", "train"])
def test_a_dataset_is_a_snapshot_from_its_first_use(library, first_use):
    def result(train_set, valid_set):
        booster = library.train(QUIET, train_set, 3, valid_sets=[valid_set])
        return [*booster.predict(X), booster.best_score["valid_0"]["l2"]]

    def sets(data, y):
        train_set = library.Dataset(data[:300], y[:300], params=QUIET)
        return train_set, train_set.create_valid(data[300:], y[300:])

    data, y = X.copy(), Y.copy()
    pair = sets(data, y)
    pair[1].construct() if first_use == "construct" else result(*pair)
    data[:], y[:] = 0, 0
    assert result(*pair) == result(*sets(X, Y))


def test_a_matrix_is_binned_again_when_it_must_be():
    rows, matrix = lgb.Dataset(X.round(1) + 5, Y), xgb.DMatrix(X, Y)
    for n_bins in (255, 2, 255):
        tables = (
            lgb.train(QUIET | {"max_bin": n_bins}, rows, 2).trees_to_dataframe().threshold,
            xgb.train({"max_bin": n_bins}, matrix, 2).trees_to_dataframe().Split,
        )
        assert [each.nunique() <= 3 for each in tables] == [n_bins == 2] * 2
    booster = lgb.train(QUIET, rows.set_categorical_feature([0]), 2)
    assert "==" in set(booster.trees_to_dataframe().decision_type)
    assert b"_shared" not in pickle.dumps((rows, matrix))


@pytest.mark.parametrize("library", [xgb, xgboost])
@pytest.mark.parametrize("name", ["sample_weight_eval_set", "base_margin_eval_set"])
def test_each_eval_set_needs_its_own_item(library, name):
    with pytest.raises(ValueError, match=name):
        library.XGBRegressor().fit(X, Y, eval_set=[(X, Y)] * 2, **{name: [np.ones(400)]})


@pytest.mark.parametrize("library", [xgboost, xgb])
def test_a_sparse_dmatrix_may_lack_the_last_columns(library):
    values = np.random.default_rng(0).integers(0, 4, (200, 3)).astype(float)
    booster = library.train({}, library.DMatrix(scipy.sparse.csr_matrix(values), values.sum(1)), 3)
    narrow, wide = (scipy.sparse.csr_matrix(each) for each in (values[:, :2], values * [1, 1, 0]))
    assert_array_equal(*(booster.predict(library.DMatrix(each)) for each in (narrow, wide)))
    with pytest.raises(ValueError, match="3"):
        booster.inplace_predict(narrow)


def test_xgboost_collects_a_lazy_frame():
    frame, y = pl.DataFrame({"a": np.arange(40.0)}), np.arange(40) // 20
    model = xgb.XGBClassifier(n_estimators=2).fit(frame.lazy(), y, eval_set=[(frame.lazy(), y)])
    assert_array_equal(model.predict(frame.lazy()), y)


@pytest.mark.parametrize("library", [lightgbm, lgb])
def test_lightgbm_predicts_a_series_as_one_row(library):
    frame = pd.DataFrame({"a": np.arange(90.0), "b": np.arange(90) % 3})
    booster = library.train({"verbose": -1}, library.Dataset(frame, frame.a + 40 * frame.b), 3)
    assert_array_equal(booster.predict(frame.iloc[5]), booster.predict(frame)[5:6])
