"""What a DMatrix holds and reports, beside XGBoost's."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import xgboost
from numpy.testing import assert_allclose, assert_array_equal

import fastmargin.compat.xgboost as xgb

pytestmark = pytest.mark.filterwarnings("ignore:.*Text file input")

RNG = np.random.default_rng(2)
X = RNG.integers(4, size=(200, 3)).astype(float)
Y = X[:, 0] - X[:, 2] + RNG.random(200)
FRAME = pd.DataFrame(
    {
        "flag": X[:, 0] > 1,
        "count": pd.array(np.where(X[:, 1] == 3, None, X[:, 1].astype(int)), "Int32"),
        "size": np.where(X[:, 2] == 1, np.nan, X[:, 2]),
        "kind": pd.Categorical.from_codes(X[:, 0].astype(int) - 1, ["z", "b", "m", "unused"]),
    }
)


def contents(matrix):
    data = matrix.get_data()
    fields = [matrix.get_float_info(name) for name in ("label", "weight", "base_margin")]
    shape = matrix.num_row(), matrix.num_col(), matrix.num_nonmissing()
    described = matrix.feature_names, matrix.feature_types
    return [data.indptr, data.indices, data.data, *fields, shape, *described]


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (X, {}),
        (X, {"missing": 2, "feature_names": list("abc"), "feature_types": ["q", "c", "int"]}),
        (scipy.sparse.csc_matrix(X), {}),
        (FRAME, {}),
        (FRAME["size"], {}),
    ],
)
def test_contents_and_slices(data, options):
    def script(module):
        matrix = module.DMatrix(data, Y, enable_categorical=True, **options)
        matrix.set_info(weight=Y**2, base_margin=np.c_[Y, -Y])
        return contents(matrix), contents(matrix.slice([7, 3, 3, 199]))

    np.testing.assert_equal(script(xgb), script(xgboost))


def test_categories_code_another_frame_alike():
    def script(module):
        matrix = module.DMatrix(FRAME, Y, enable_categorical=True)
        booster = module.train({}, matrix, 1)
        found = [each.get_categories(True).to_arrow() for each in (matrix, booster)]
        other = FRAME.assign(kind=FRAME["kind"].cat.reorder_categories(["b", "m", "unused", "z"]))
        types = booster.get_categories()
        recoded = module.DMatrix(other, feature_types=types, enable_categorical=True)
        listed = [(name, labels and labels.to_pylist()) for each in found for name, labels in each]
        return listed, recoded.get_data().data, booster.feature_types

    np.testing.assert_equal(script(xgb), script(xgboost))


def test_cuts_are_the_thresholds_and_a_reference_lends_them():
    wide = RNG.normal(size=(500, 2))
    first = xgb.QuantileDMatrix(wide, wide.sum(axis=1), max_bin=8)
    second = xgb.QuantileDMatrix(wide / 2, wide.sum(axis=1), ref=first)
    starts, cuts = first.get_quantile_cut()
    assert_array_equal(starts, [0, 9, 18])
    counts = np.histogram(wide[:, 0], cuts[:9])[0]
    assert counts.sum() == 500
    assert np.ptp(counts) <= 2
    np.testing.assert_equal(second.get_quantile_cut(), (starts, cuts))
    for matrix in (first, second):
        splits = xgb.train({}, matrix, 3).trees_to_dataframe()["Split"].dropna().to_numpy()
        assert abs(splits[:, None] - cuts).min(axis=1).max() < 1e-6
    with pytest.warns(UserWarning, match="max_bin is 16, which is used"):
        finer = xgb.train({"max_bin": 16}, first)
    plain = xgb.train({"max_bin": 16}, xgb.DMatrix(wide, wide.sum(axis=1)))
    assert finer.get_dump() == plain.get_dump()


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("1 0:2 3:0\n0 1:4.5\n", "format=libsvm"),
        ("1 1:2 3:1\n0 2:4.5\n", "format=libsvm&indexing_mode=1"),
        ("1 1:2 3:1\n0 2:4.5\n", "format=libsvm&indexing_mode=-1"),
        ("1,0,3\n4,,6\n", "format=csv"),
        ("1,0,3\n4,5,6\n", "format=csv&label_column=1&weight_column=2"),
        ("1\t0\t3\n4\t5\t6\n", "format=csv&label_column=0&delimiter=\t"),
    ],
)
def test_files(text, query, tmp_path):
    (path := tmp_path / "rows").write_text(text)
    np.testing.assert_equal(*(contents(m.DMatrix(f"{path}?{query}")) for m in (xgb, xgboost)))


def test_a_libsvm_file_may_lack_the_last_columns(tmp_path):
    (path := tmp_path / "rows").write_text("1 0:2\n0 0:1 1:3\n")

    def script(module):
        narrow, log = module.DMatrix(f"{path}?format=libsvm"), {}
        options = {"evals": [(narrow, "n")], "evals_result": log, "verbose_eval": False}
        booster = module.train({"max_depth": 1}, module.DMatrix(X, Y + 9 * X[:, 0]), 1, **options)
        return [*booster.predict(narrow), *log["n"]["rmse"]]

    assert_allclose(script(xgb), script(xgboost), rtol=1e-5)


def test_a_pickle_holds_the_data_once():
    xgb.train({}, matrix := xgb.DMatrix(FRAME, Y), 1)
    saved = pickle.dumps(matrix)
    assert len(saved) < 1.2 * len(pickle.dumps((FRAME, Y)))
    np.testing.assert_equal(contents(pickle.loads(saved)), contents(matrix))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda m: m.set_label(Y[:7]), "label has the shape"),
        (lambda m: m.set_info(feature_types=["q", "q", "category"]), "feature_types"),
        (lambda m: m.set_info(qid=-np.arange(200)), "qid"),
        (lambda m: m.set_group([201, -1]), "group"),
        (lambda m: m.get_float_info("labels"), "field"),
        (lambda m: m.slice(Y > 0), "positions"),
        (lambda m: m.save_binary("rows.buffer"), "binary data files"),
        (lambda m: xgb.DMatrix(__file__), "format=libsvm"),
        (lambda m: xgb.DMatrix(f"{__file__}?format=csv&label=0"), "label_column"),
        (lambda m: xgb.QuantileDMatrix(X[:, :2], ref=m), "ref has 3"),
        (lambda m: xgb.ExtMemQuantileDMatrix(m), "DataIter"),
    ],
)
def test_errors_name_their_cause(call, cause):
    with pytest.raises(xgb.core.XGBoostError, match=cause):
        call(xgb.DMatrix(X, Y))


def test_an_array_holds_codes_even_under_the_names_of_a_frame():
    frame = pd.DataFrame({"c": pd.Categorical.from_codes(X[:, 0].astype(int), [3, 2, 1, 0])})
    labelled, coded = xgb.DMatrix(frame, Y), xgb.DMatrix(X[:, :1], Y, feature_names=["c"])
    sets, log = [(labelled, "labels"), (coded, "codes")], {}
    booster = xgb.train({}, labelled, 2, sets, evals_result=log, verbose_eval=False)
    assert log["labels"] == log["codes"]
    expected = booster.predict(labelled)
    assert np.ptp(expected) > 1
    for found in (booster.predict(coded), *map(booster.inplace_predict, (frame["c"], X[:, 0]))):
        assert_array_equal(found, expected)
    longer = (xgb.train({}, each, 1, xgb_model=booster) for each in (labelled, coded))
    assert_allclose(*(each.inplace_predict(frame) for each in longer), rtol=1e-6)


@pytest.mark.filterwarnings("error")
def test_labels_in_one_column_are_a_vector():
    found, expected = (xgb.train({}, xgb.DMatrix(X, y), 1) for y in (pd.DataFrame(Y), Y))
    assert_array_equal(found.inplace_predict(X), expected.inplace_predict(X))
