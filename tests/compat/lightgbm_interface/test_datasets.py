"""Datasets from files, from blocks and from each other."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import dump_svmlight_file

import fastmargin.compat.lightgbm as lgb


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize(
    "roles",
    [
        {"label_column": "name:y", "weight_column": "name:d", "ignore_column": "name:b"},
        {"label_column": 2, "weight_column": 3, "ignore_column": "0,2"},
    ],
)
def test_the_roles_of_a_files_columns(X, y, params, agree, tmp_path, separator, roles):
    frame = pd.DataFrame(X, columns=list("abcd"))
    frame.insert(2, "y", y)
    frame.to_csv(path := tmp_path / "rows", sep=separator, index=False)
    frame[list("dcab")].to_csv(other := tmp_path / "other", sep=separator, index=False)

    def script(lib):
        rows = lib.Dataset(path)
        booster = lib.train(params | roles | {"header": True}, rows, 4, [rows.create_valid(path)])
        yield from (rows.get_label(), rows.get_weight(), booster.feature_name())
        yield booster.best_score["valid_0"]["l2"]
        yield from (booster.predict(each, data_has_header=True) for each in (path, other))

    agree(script)


def test_libsvm_with_side_files(X, y, params, agree, tmp_path):
    path, narrow = str(tmp_path / "rows"), str(tmp_path / "narrow")
    dump_svmlight_file(X, y, path)
    dump_svmlight_file(X[:, :3], y, narrow)
    np.savetxt(f"{path}.weight", X[:, 3])
    np.savetxt(f"{path}.init", X[:, 2])
    np.savetxt(plain := tmp_path / "plain", X, delimiter=",")
    np.savetxt(labelled := tmp_path / "labelled", np.column_stack([y, X]), delimiter=",")

    def script(lib):
        rows = lib.Dataset(path)
        booster = lib.train(params, rows, 4, [lib.Dataset(narrow, reference=rows)])
        yield from (rows.get_init_score(), booster.best_score["valid_0"]["l2"])
        yield from map(booster.predict, (path, plain, labelled))
        yield lib.cv(params, lib.Dataset(path), 2, stratified=False)["valid l2-mean"]

    agree(script)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"weight_column": 4}, "weight_column"),
        ({"ignore_column": "name:z"}, "ignore_column"),
        ({"label_column": "y"}, "label_column"),
    ],
)
def test_a_column_that_the_file_lacks(X, tmp_path, options, cause):
    np.savetxt(path := tmp_path / "rows", X, delimiter=",")
    with pytest.raises(ValueError, match=cause):
        lgb.Dataset(path, params=options).construct()


def test_a_binary_file_is_refused(X, y, params, tmp_path):
    lightgbm.Dataset(X, y, params=params).save_binary(path := tmp_path / "rows")
    with pytest.raises(NotImplementedError, match="binary"):
        lgb.Dataset(path).construct()


def test_blocks_fields_and_references(X, y, params, agree):
    def script(lib):
        given = {"max_bin": 99, "verbose": -1, "min_data_in_leaf": 1}
        rows = lib.Dataset([X[:100], X[100:]], y, weight=np.ones(600), params=given).construct()
        yield from (rows.get_params(), rows.get_weight(), rows.num_data())
        yield lib.train(params, rows, 2).predict(X)
        yield rows.set_init_score(np.arange(1200.0)).get_field("init_score")
        part = rows.subset([5, 1, 9]).construct()
        yield from (part.get_label(), part.get_ref_chain() == {part, rows})
        yield from (rows.feature_name, rows.create_valid(X, y).construct().get_params())
        yield lib.Dataset(X, free_raw_data=False).subset([7, 2]).construct().get_data()

    agree(script)


def test_only_what_concerns_the_data_reaches_the_booster(X, y, params):
    with pytest.warns(UserWarning, match="learning_rate"):
        ours = lgb.train(params, lgb.Dataset(X, y, params={"learning_rate": 1, "max_bin": 3}), 2)
    expected = lgb.train(params | {"max_bin": 3}, lgb.Dataset(X, y), 2)
    assert_array_equal(ours.predict(X), expected.predict(X))


@pytest.mark.parametrize("left", [np.array, scipy.sparse.csr_matrix, pd.DataFrame])
@pytest.mark.parametrize("right", [np.array, scipy.sparse.csc_matrix, pd.DataFrame])
def test_added_features_train_as_if_they_had_been_there(X, y, params, left, right):
    rows = lgb.Dataset(left(X[:, :1]), y, feature_name=["a"])
    rows.add_features_from(
        lgb.Dataset(right(X[:, 1:]), feature_name=list("abc"), categorical_feature=[0])
    )
    assert rows.get_feature_name() == ["a", "D2_a", "b", "c"]
    assert type(rows.get_data()) is type(left(X))
    whole = lgb.Dataset(X, y, categorical_feature=[1])
    assert_allclose(*(lgb.train(params, each, 4).predict(X) for each in (rows, whole)))


def test_feature_num_bin(X):
    X[:, 1], X[:9, 2] = 7, np.nan
    rows = lgb.Dataset(X, feature_name=list("abcd"))
    assert [rows.feature_num_bin(each) for each in (0, 1, "c")] == [9, 0, 10]


@pytest.mark.parametrize(("max_bin", "least"), [(255, 3), (255, 1), (16, 3), (5, 3), (40, 25)])
def test_the_bins_are_lightgbms(max_bin, least):
    rng = np.random.default_rng(max_bin)
    normal, even = rng.normal(size=900), rng.random(900)
    columns = [normal, even, -even, normal.round(1), np.exp(normal).round(), normal.clip(0)]
    columns += [normal.clip(None, 0), np.where(even < 0.3, np.nan, normal), normal.clip(-0.5, 1)]
    params = {"max_bin": max_bin, "min_data_in_bin": least, "min_data": 0, "min_hessian": 0}
    params |= {"num_leaves": 300, "feature_pre_filter": False, "verbose": -1, "num_threads": 1}
    for column in columns:
        # With ranks to learn, one tree gives each bin a leaf.
        rows, ranks = column[:, None], np.argsort(np.argsort(column))
        sets = [lib.Dataset(rows, ranks, params=params) for lib in (lgb, lightgbm)]
        fits = [lib.train(params, data, 1) for lib, data in zip((lgb, lightgbm), sets, strict=True)]
        assert_allclose(*(each.predict(rows) for each in fits), rtol=1e-6)
        assert sets[0].feature_num_bin(0) == sets[1].feature_num_bin(0)


def test_sequences_are_read_in_batches(X, y, params, agree):
    def script(lib):
        class Rows(lib.Sequence):
            batch_size = 70

            def __init__(self, rows):
                self.rows = rows

            def __getitem__(self, idx):
                return self.rows[idx]

            def __len__(self):
                return len(self.rows)

        for data in (Rows(X), [Rows(X[:100]), Rows(X[100:])]):
            yield lib.train(params, lib.Dataset(data, y), 3).predict(X)

    agree(script)


@pytest.mark.parametrize("form", [np.array, pd.DataFrame, scipy.sparse.csr_matrix])
def test_rows_of_another_width_are_predicted_on_request(X, y, params, agree, form):
    def script(lib):
        booster = lib.train(params, lib.Dataset(X, y), 5)
        for rows in (X[:, :1], X, np.hstack([X, X])):
            yield booster.predict(form(rows), predict_disable_shape_check=True)

    agree(script)
