"""What the drop-in saves and dumps, beside what LightGBM makes of the same text."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import fastmargin.compat.lightgbm as lgb

QUIET = {"verbose": -1, "num_threads": 1, "num_leaves": 6}
_rng = np.random.default_rng(0)
X = np.column_stack([_rng.normal(size=(400, 2)), _rng.integers(40, size=400)])
SIGNAL = X[:, 0] + X[:, 1] ** 2 + 2 * (X[:, 2] % 2)
X[::9, 1] = np.nan
CLASSES = np.digitize(SIGNAL, [1, 3])
FOREST = {"boosting": "rf", "feature_fraction": 0.7}
FITS = [
    *[(np.exp(SIGNAL / 4), {"objective": name}) for name in ("rmse", "mae", "huber", "fair")],
    *[(np.exp(SIGNAL / 4), {"objective": name}) for name in ("mape", "quantile", "tweedie")],
    (SIGNAL > 2, {"objective": "binary", "is_unbalance": "true", "metric": "auc,binary"}),
    (SIGNAL > 2, {"objective": "xentropy", "eta": "0.25", "metric": "None"}),
    (CLASSES, {"objective": "softmax", "num_classes": 3, "boost_from_average": False}),
    (SIGNAL, {"mc": np.array([1, 0, 0]), "interaction_constraints": [[0, 1], [2]]}),
    (SIGNAL > 2, {"objective": "binary", "sigmoid": 0.37}),
    (CLASSES, {"objective": "ova", "num_class": 3, "sigmoid": 2}),
    (CLASSES, {"objective": "multiclass", "num_class": 3} | FOREST),
    (SIGNAL, FOREST),
    (SIGNAL, {"zero_as_missing": True}),
    (SIGNAL, {"use_missing": False, "max_bin_by_feature": [9, 5, 20], "min_data_in_bin": 7}),
    (SIGNAL, {"reg_sqrt": True, "extra_trees": True, "path_smooth": 3, "fc": [1, 0.5, 2]}),
    (SIGNAL, {"linear_tree": True, "linear_lambda": 0.5}),
    (SIGNAL, {"boosting": "dart", "drop_rate": 0.7, "skip_drop": 0}),
    (SIGNAL, {"boosting": "goss", "eta": 0.6, "cat_smooth": 1, "min_data_per_group": 5}),
    (SIGNAL > 2, {"objective": "xentlambda"}),
    (CLASSES, {"objective": "lambdarank", "label_gain": [0, 1, 5], "eval_at": [3, 1]}),
    (CLASSES, {"objective": "xendcg"}),
    (SIGNAL, {"objective": lambda f, data: (f - data.get_label(), np.ones_like(f))}),
]


def train(library, y=SIGNAL, options=None):
    rows = library.Dataset(X, y, group=[20] * 20, categorical_feature=[2])
    return library.train(QUIET | (options or {}), rows, 4)


def assert_alike(actual, expected):
    """LightGBM keeps gains in float32, and reads inner nodes' totals roughly."""
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys()
        for key in expected:
            assert_alike(actual[key], expected[key])
    elif isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_alike(*pair)
    else:
        assert actual == expected or actual == pytest.approx(float(expected), rel=1e-6)


@pytest.mark.parametrize(("y", "options"), FITS)
def test_the_parameters_are_those_that_lightgbm_records(y, options):
    text = train(lgb, y, options).model_to_string()
    expected = lightgbm.Booster(model_str=train(lightgbm, y, options).model_to_string()).params
    assert lightgbm.Booster(model_str=text).params == expected
    assert lgb.Booster(model_str=text).params == expected


def test_the_recorded_parameters_train_the_same_model():
    first = train(lgb, options={"subsample": 0.61234567891, "subsample_freq": 1, "mc": [1, 0, 0]})
    params = lgb.Booster(model_str=first.model_to_string()).params
    assert_array_equal(lgb.train(params, lgb.Dataset(X, SIGNAL)).predict(X), first.predict(X))


def test_a_file_overrules_params():
    with pytest.warns(UserWarning, match="Ignoring params"):
        booster = lgb.Booster({"num_leaves": 9}, model_str=train(lgb).model_to_string())
    assert booster.params["num_leaves"] == 6


@pytest.mark.parametrize(("y", "options"), FITS[:-1])
def test_the_dump_is_lightgbms_dump_of_the_text(y, options):
    ours = train(lgb, y, options)
    theirs = lightgbm.Booster(model_str=ours.model_to_string())
    assert_alike(ours.dump_model(), theirs.dump_model())
    assert_alike(ours.dump_model(2, 1)["tree_info"], theirs.dump_model(2, 1)["tree_info"])
    assert ours.dump_model()["objective"] == train(lightgbm, y, options).dump_model()["objective"]
    pd.testing.assert_frame_equal(
        ours.trees_to_dataframe().drop(columns="threshold"),
        theirs.trees_to_dataframe().drop(columns="threshold"),
        check_dtype=False,
    )


def test_the_hook_sees_what_it_sees_in_lightgbm():
    ours = train(lgb)
    theirs, seen = lightgbm.Booster(model_str=ours.model_to_string()), []

    def hook(entry):
        seen.append(sorted(entry))
        return entry | {"size": len(entry)}

    assert_alike(ours.dump_model(object_hook=hook), theirs.dump_model(object_hook=hook))
    assert sorted(seen[: len(seen) // 2]) == sorted(seen[len(seen) // 2 :])


@pytest.mark.parametrize(("y", "options"), FITS[:-1])
def test_lightgbms_model_comes_back_as_it_was(y, options):
    text = train(lightgbm, y, options).model_to_string()
    theirs, ours = lightgbm.Booster(model_str=text), lgb.Booster(model_str=text)
    back = lightgbm.Booster(model_str=ours.model_to_string())
    assert ours.params == back.params == theirs.params
    dumps = [each.dump_model() for each in (ours, back, theirs)]
    for dump in dumps:
        dump["tree_info"] = [tree["shrinkage"] for tree in dump["tree_info"]]
    assert dumps[0] == dumps[1] == dumps[2]
    kinds = {}, {"raw_score": True}, {"pred_contrib": True}
    for kind in kinds[: 2 if "linear_tree" in options else 3]:  # LightGBM cannot explain those
        for part in ({}, {"num_iteration": 1}, {"start_iteration": 1, "num_iteration": 2}):
            expected = theirs.predict(X, **kind, **part)
            saved = lightgbm.Booster(model_str=ours.model_to_string(**part))
            assert_allclose(ours.predict(X, **kind, **part), expected, rtol=0, atol=1e-12)
            assert_allclose(saved.predict(X, **kind), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("kind", ["split", "gain"])
def test_the_importances_are_listed(kind, tmp_path):
    def section(booster):
        booster.save_model(tmp_path / "model", importance_type=kind)
        return (tmp_path / "model").read_text().split("feature_importances:")[1].split("\n\n")[0]

    text = train(lightgbm).model_to_string()
    assert section(lgb.Booster(model_str=text)) == section(lightgbm.Booster(model_str=text))


def awkward_frame(names):
    columns = [
        X[:, 0],
        np.nan,
        7.0,
        pd.Categorical([None] * len(X)),
        pd.Categorical(["k"] * len(X)),
    ]
    frame = pd.DataFrame(dict(enumerate([*columns, pd.Categorical(X[:, 2] % 4 + 0.5)])))
    return frame.set_axis(names, axis=1)


@pytest.mark.parametrize("y", [SIGNAL, 0 * SIGNAL + 3])
@pytest.mark.parametrize(
    "names",
    [
        ["colour=red", "a b", "größe\u3000", "x[0]", "Tree", "parameters:"],
        ["a b", "a_b", "", 'say "x"', "line\nbreak", "back\\slash"],
        [5, 4, 3, 2, 1, 0],
        pd.MultiIndex.from_product([["pay", "tax"], [1, 2, 3]]),
    ],
)
def test_odd_names_and_empty_columns_are_saved(names, y):
    frame = awkward_frame(names)
    ours = lgb.train(QUIET, lgb.Dataset(frame, y), 3)
    for library in (lgb, lightgbm):
        back = library.Booster(model_str=ours.model_to_string())
        assert_allclose(back.predict(frame), ours.predict(frame), rtol=1e-14)
        assert back.dump_model()["pandas_categorical"] == ours.dump_model()["pandas_categorical"]
        assert "" in list(names) or back.feature_name() == ours.feature_name()


def test_labels_that_json_lacks_are_refused_where_they_matter():
    days = pd.Categorical(pd.to_datetime(X[:, 2] % 2, unit="D"))
    frame = pd.DataFrame({"x": X[:, 0], "day": days})
    with pytest.raises(ValueError, match="'day' has the category"):
        lgb.train(QUIET, lgb.Dataset(frame, X[:, 2] % 2), 2).model_to_string()
    ours = lgb.train(QUIET, lgb.Dataset(frame, X[:, 0]), 1)
    back = lgb.Booster(model_str=ours.model_to_string())
    assert_allclose(back.predict(frame), ours.predict(frame))


@pytest.mark.parametrize(("y", "options"), [FITS[0], FITS[9]])
def test_a_model_without_trees(y, options):
    for source in (lgb, lightgbm):
        text = train(source, y, options).model_to_string(start_iteration=4)
        ours, theirs = lgb.Booster(model_str=text), lightgbm.Booster(model_str=text)
        assert ours.num_trees() == theirs.num_trees() == 0
        assert_allclose(ours.predict(X), theirs.predict(X))
        assert_alike(ours.dump_model(), theirs.dump_model())


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
@pytest.mark.parametrize(("y", "options"), [FITS[0], FITS[9], *FITS[14:16]])
def test_sparse_rows_get_sparse_contributions(y, options, form):
    theirs, rows = train(lightgbm, y, options), scipy.sparse.coo_matrix(X).asformat(form)
    values = lgb.Booster(model_str=theirs.model_to_string()).predict(rows, pred_contrib=True)
    expected = theirs.predict(rows if form != "coo" else rows.tocsr(), pred_contrib=True)
    assert type(values) is type(expected)
    for ours, peer in zip(
        *(v if type(v) is list else [v] for v in (values, expected)), strict=True
    ):
        assert type(ours) is type(peer)
        assert_allclose(ours.toarray(), peer.toarray(), rtol=0, atol=1e-12)
