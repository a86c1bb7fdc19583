"""Whole fits beside LightGBM's, under each option that can be set to draw nothing at random."""

import lightgbm
import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import fastmargin.compat.lightgbm as lgb

RNG, N_ROWS = np.random.default_rng(0), 1200
# Few distinct values, so that both libraries make the same bins.
X = np.column_stack([RNG.integers(-3, 5, (N_ROWS, 3)), RNG.integers(12, size=N_ROWS)]) * 1.0
REAL = X[:, 0] + np.sin(X[:, 1]) * X[:, 2] + RNG.normal(size=12)[X[:, 3].astype(int)]
REAL = (REAL + RNG.normal(size=N_ROWS)).astype(np.float32)
X[::11, 1] = np.nan
GRADES, WEIGHT = np.digitize(REAL, [0, 2, 4]), RNG.uniform(0.5, 2, N_ROWS).astype(np.float32)
QUERIES, POSITIONS = [10, 30] * 30, RNG.integers(4, size=N_ROWS)
START = RNG.normal(size=N_ROWS)  # without it, every score of a query ties

QUIET = {"verbose": -1, "num_threads": 1, "num_leaves": 6, "learning_rate": 0.3, "min_data": 2}
DART = {"boosting": "dart", "drop_rate": 1, "skip_drop": 0, "uniform_drop": True}
FOREST = {"boosting": "rf", "feature_fraction": 0.99}  # which rounds to every column
CLASSES = {"objective": "multiclass", "num_class": 4}
MONOTONE = {"monotone_constraints": [1, 0, -1, 0], "num_leaves": 12}
RANKING, IN_QUERIES = {"objective": "lambdarank"}, {"group": QUERIES, "init_score": START}
LEVELS = {"categorical_feature": [3]}
CASES = {
    "dart": (DART, REAL, {}),
    "dart as XGBoost": (DART | {"xgboost_dart_mode": True}, REAL, {}),
    "dart of classes": (DART | CLASSES, GRADES, {}),
    "dart with renewed leaves": (DART | {"objective": "l1"}, REAL, {}),
    "forest": (FOREST, REAL, {"weight": WEIGHT}),
    "forest of classes": (FOREST | CLASSES, GRADES, {}),
    "goss of every row": ({"boosting": "goss", "top_rate": 0.5, "other_rate": 0.5}, REAL, {}),
    "linear": ({"linear_tree": True}, REAL, {}),
    "linear with a penalty": ({"linear_tree": True, "linear_lambda": 30}, REAL, {}),
    "linear with categories": ({"linear_tree": True, "linear_lambda": 30}, REAL, LEVELS),
    "linear of classes": ({"linear_tree": True, "linear_lambda": 1} | CLASSES, GRADES, {}),
    "path_smooth": ({"path_smooth": 80}, REAL, {}),
    "feature_contri": ({"feature_contri": [0.1, 1, 0.5, 3]}, REAL, {}),
    "monotone": (MONOTONE, REAL, {}),
    "monotone_penalty": (MONOTONE | {"monotone_penalty": 1.5}, REAL, {}),
    "intermediate": (MONOTONE | {"monotone_constraints_method": "intermediate"}, REAL, {}),
    "categories": ({"feature_contri": [0, 0, 0, 1]}, REAL, LEVELS),
    "guards": ({"cat_smooth": 50, "cat_l2": 1, "min_data_per_group": 5}, REAL, LEVELS),
    "max_cat_threshold": ({"max_cat_threshold": 2, "num_leaves": 16}, REAL, LEVELS),
    "max_cat_to_onehot": ({"max_cat_to_onehot": 13, "num_leaves": 16}, REAL, LEVELS),
    "zero_as_missing": ({"zero_as_missing": True}, REAL, {}),
    "max_bin_by_feature": ({"max_bin_by_feature": [4, 5, 3, 6]}, REAL, {}),
    "min_data_in_bin": ({"min_data_in_bin": 200}, REAL, {}),
    "use_missing": ({"use_missing": False}, REAL, {}),
    "sigmoid": ({"objective": "binary", "sigmoid": 0.4, "min_hessian": 2}, REAL > 2, {}),
    "one against all": (CLASSES | {"objective": "ova", "is_unbalance": True}, GRADES, {}),
    "reg_sqrt": ({"reg_sqrt": True}, REAL, {"weight": WEIGHT}),
    "xentlambda": ({"objective": "xentlambda"}, GRADES / 4, {"weight": WEIGHT}),
    "lambdarank": (RANKING | {"metric": "ndcg,map"}, GRADES, IN_QUERIES | {"weight": WEIGHT}),
    "gains": (RANKING | {"label_gain": [0, 1, 2, 9], "eval_at": [7, 2]}, GRADES, IN_QUERIES),
    "truncation": (RANKING | {"lambdarank_truncation_level": 3, "sigmoid": 2}, GRADES, IN_QUERIES),
    "no norm": (RANKING | {"lambdarank_norm": False}, GRADES, IN_QUERIES),
    "positions": (RANKING, GRADES, IN_QUERIES | {"position": POSITIONS}),
}
# LightGBM reads the pairs' sigmoid from a table.
CLOSE = {"rtol": 1e-3, "atol": 1e-3}


def fitted(library, params, y, fields, n_rounds=4, rows=X, **options):
    """The booster, and its figures on the training rows and on a copy of them."""
    data, history = library.Dataset(rows, y, free_raw_data=False, **fields), {}
    watched = [data, library.Dataset(rows, y, reference=data, **fields)]
    options |= {"callbacks": [library.record_evaluation(history)]}
    booster = library.train(QUIET | params, data, n_rounds, watched, **options)
    return booster, {(s, name): curve for s in history for name, curve in history[s].items()}


def assert_alike(ours, theirs):
    assert list(ours[1]) == list(theirs[1])
    assert_allclose([*ours[1].values()], [*theirs[1].values()], **CLOSE)
    for asked in ({}, {"raw_score": True}, {"start_iteration": 1, "num_iteration": 2}):
        assert_allclose(ours[0].predict(X, **asked), theirs[0].predict(X, **asked), **CLOSE)


@pytest.mark.parametrize("name", CASES)
def test_the_fit_is_lightgbms(name):
    ours, theirs = (fitted(library, *CASES[name]) for library in (lgb, lightgbm))
    assert_alike(ours, theirs)
    read = lightgbm.Booster(model_str=ours[0].model_to_string())
    assert_allclose(read.predict(X), ours[0].predict(X), atol=1e-12)
    if "linear" not in name:
        shares = [each.predict(X[:50], pred_contrib=True) for each in (ours[0], theirs[0])]
        assert_allclose(*shares, **CLOSE)


@pytest.mark.parametrize(
    "name", ["dart", "linear with a penalty", "zero_as_missing", "use_missing", "reg_sqrt"]
)
@pytest.mark.parametrize("source", [lgb, lightgbm])
def test_a_model_is_continued_as_in_lightgbm(name, source):
    earlier = fitted(source, *CASES[name])[0]
    theirs = lightgbm.Booster(model_str=earlier.model_to_string())
    assert_alike(
        fitted(lgb, *CASES[name], 3, init_model=earlier),
        fitted(lightgbm, *CASES[name], 3, init_model=theirs),
    )


@pytest.mark.parametrize(
    "name", ["dart", "linear", "zero_as_missing", "one against all", "reg_sqrt", "no norm"]
)
def test_a_model_is_refitted_as_in_lightgbm(name):
    params, y, fields = CASES[name]
    boosters = [fitted(library, params, y, fields)[0] for library in (lgb, lightgbm)]
    newer = [each.refit(X[::-1].copy(), y[::-1].copy(), 0.3, **fields) for each in boosters]
    assert_allclose(*(each.predict(X) for each in newer), **CLOSE)


@pytest.mark.parametrize("name", ["linear", "zero_as_missing", "use_missing"])
def test_sparse_rows_give_the_same_model(name):
    dense = fitted(lgb, *CASES[name])[0]
    sparse = fitted(lgb, *CASES[name], rows=scipy.sparse.csr_matrix(X))[0]
    assert_allclose(sparse.predict(scipy.sparse.csr_matrix(X)), dense.predict(X), atol=1e-9)


@pytest.mark.parametrize(
    ("params", "seed"),
    [
        ({"extra_trees": True}, "extra_seed"),
        ({"boosting": "dart", "drop_rate": 0.5}, "drop_seed"),
        ({"data_sample_strategy": "goss"}, "bagging_seed"),
        ({"objective": "binary", "neg_bagging": 0.3, "bagging_freq": 2}, "bagging_seed"),
        ({"bagging_by_query": True, "subsample": 0.5, "bagging_freq": 1}, "bagging_seed"),
        ({"objective": "rank_xendcg"}, "objective_seed"),
    ],
)
def test_a_draw_follows_its_own_seed_and_the_common_one(params, seed):
    first, again, own, common = (
        fitted(lgb, params | more, GRADES, {"group": QUERIES}, 8)[0].predict(X)
        for more in ({}, {"num_threads": 2}, {seed: 77}, {"seed": 77})
    )
    assert_array_equal(first, again)
    assert (first != own).any() and (first != common).any()


def test_a_bag_holds_each_class_by_its_share():
    params = {"objective": "binary", "pos_bagging": 0.2, "neg_bagging": 0.9, "bagging_freq": 3}
    trees = fitted(lgb, params, y := REAL > 2, {}, 6)[0].dump_model()["tree_info"]
    counts = [tree["tree_structure"]["internal_count"] for tree in trees]
    assert counts == [counts[0]] * 3 + [counts[3]] * 3 and counts[0] != counts[3]
    assert counts[0] == pytest.approx(np.where(y, 0.2, 0.9).sum(), rel=0.07)


@pytest.mark.parametrize("name", ["sigmoid", "one against all", "lambdarank"])
def test_rows_that_are_settled_take_no_more_trees(name):
    theirs = fitted(lightgbm, *CASES[name], 9)[0]
    ours = lgb.Booster(model_str=theirs.model_to_string())
    early = {"pred_early_stop": True, "pred_early_stop_freq": 2, "pred_early_stop_margin": 1.0}
    assert_allclose(ours.predict(X, **early), theirs.predict(X, **early), atol=1e-12)
    assert (ours.predict(X, **early) != ours.predict(X)).any()


def test_the_ranker_and_cross_validation_by_query():
    results = []
    for library in (lgb, lightgbm):
        ranker = library.LGBMRanker(n_estimators=3, **QUIET)
        watched = {"eval_X": X[:40], "eval_y": GRADES[:40], "eval_group": [QUERIES[:2]]}
        ranker.fit(X, GRADES, **IN_QUERIES, **watched, eval_init_score=[START[:40]], eval_at=[3])
        data = library.Dataset(X, GRADES, group=QUERIES)
        curves = library.cv(QUIET | RANKING | {"eval_at": 3}, data, 2, nfold=3)
        results.append([*ranker.evals_result_["valid_0"]["ndcg@3"], *curves["valid ndcg@3-mean"]])
    assert_allclose(*results, **CLOSE)


@pytest.mark.parametrize(
    ("params", "y", "fields", "cause"),
    [
        (RANKING, GRADES, {}, "query information"),
        (RANKING, GRADES, {"group": [7, 9]}, "add up to 16"),
        (RANKING, GRADES - 1, IN_QUERIES, "-1"),
        (RANKING, GRADES / 2, IN_QUERIES, "0.5"),
        (RANKING | {"label_gain": [0, 1]}, GRADES, IN_QUERIES, "gain"),
        (RANKING, GRADES, IN_QUERIES | {"position": [0]}, "Positions size"),
        ({"metric": "ndcg"}, GRADES, {}, "quer"),
        ({"boosting": "rf"}, REAL, {}, "bagging_freq"),
        ({"boosting": "goss", "subsample": 0.5, "bagging_freq": 1}, REAL, {}, "bagging in GOSS"),
        ({"linear_tree": True, "zero_as_missing": True}, REAL, {}, "zero_as_missing"),
        ({"feature_contri": [1, 1]}, REAL, {}, "feature_contri"),
        ({"max_bin_by_feature": [4, 4]}, REAL, {}, "max_bin_by_feature"),
    ],
)
def test_what_has_no_meaning_is_refused_with_its_cause(params, y, fields, cause):
    with pytest.raises(ValueError, match=cause):
        fitted(lgb, params, y, fields)
