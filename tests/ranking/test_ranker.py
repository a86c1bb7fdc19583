"""FastMarginRanker as its users see it."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference.ranking import each_query, mean_ndcg, searches

from fastmargin import FastMarginRanker
from fastmargin.losses import Boosting, design_loss
from fastmargin.losses._names import NAMES

X, GRADES, GROUPS = searches(0)
X_TEST, TEST_GRADES, TEST_GROUPS = searches(1)
VALIDATION = {"X_val": X_TEST, "y_val": TEST_GRADES, "groups_val": TEST_GROUPS}
OBJECTIVES = ["ndcg", "map", "pairs", "xe_ndcg"]


def fitted(grades=GRADES, groups=GROUPS, given=None, **params):
    ranker = FastMarginRanker(**{"n_estimators": 20, "max_leaf_nodes": 8} | params)
    grades = grades > 1 if ranker.objective == "map" else grades
    return ranker.fit(X, grades, groups=groups, **given or {})


def held_out_ndcg(ranker):
    return ranker.score(X_TEST, TEST_GRADES, groups=TEST_GROUPS)


@pytest.mark.parametrize(
    "params",
    [
        *({"objective": name} for name in OBJECTIVES),
        *({"loss": name} for name in NAMES),
        {"loss": Boosting(), "margin_width": 0.2},
        {"loss": design_loss(inverse_link=lambda v: 0.5 + 0.5 * v / np.hypot(1, v))},
        {"step": "gradient"},
        {"sampled_pairs": 2},
        {"truncation": None, "normalize": False},
        {"gains": [0, 1, 5, 6]},
        {"boosting": "dart"},
        {"boosting": "forest", "subsample": 0.6},
        {"sampling": "goss", "subsample": 0.5},
        {"sampling": "query", "subsample": 0.5},
        {"parallel_trees": 2, "subsample": 0.7},
        {"linear_leaves": True, "linear_l2": 1.0},
        {"monotonic_cst": {"match": 1}, "random_cuts": True},
    ],
    ids=str,
)
@pytest.mark.usefixtures("any_thread_count")
def test_it_learns_the_same_on_any_threads(params):
    one, three = (fitted(n_jobs=n_jobs, **params) for n_jobs in (1, 3))
    assert held_out_ndcg(one) > 0.88
    assert_array_equal(one.predict(X_TEST), three.predict(X_TEST))


@pytest.mark.parametrize(
    "labels",
    [
        GROUPS * -(10**15),
        GROUPS / 7,
        GROUPS.astype(str),
        GROUPS.astype("datetime64[D]"),
        GROUPS[:, None],
        [("user", each) for each in GROUPS],
        [each if each % 2 else str(each) for each in GROUPS.tolist()],
        pd.Series(GROUPS.astype(str), dtype="category"),
        pd.Series(GROUPS, dtype="Int64"),
        pl.Series(GROUPS.astype(str)),
    ],
)
def test_the_type_of_the_labels_changes_nothing(labels):
    params = {"early_stopping": True, "sampling": "query", "subsample": 0.5}
    expected, found = fitted(**params), fitted(groups=labels, **params)
    assert_array_equal(found.predict(X), expected.predict(X))
    assert found.score(X, GRADES, groups=labels) == expected.score(X, GRADES, groups=GROUPS)


def test_scattered_queries_rank_as_sorted_ones():
    order = np.argsort(GROUPS, kind="stable")
    ranker = FastMarginRanker(n_estimators=3, max_leaf_nodes=4)
    scattered = ranker.fit(X, GRADES, groups=GROUPS).predict(X)
    together = ranker.fit(X.iloc[order], GRADES[order], groups=GROUPS[order]).predict(X)
    assert_allclose(scattered, together, atol=1e-6)


@pytest.mark.parametrize("top_k", [3, None])
def test_score_is_the_mean_ndcg(top_k):
    ranker, noise = fitted(top_k=top_k), np.random.default_rng(0).normal(size=len(X))
    expected = mean_ndcg(GROUPS, GRADES, ranker.predict(X) + noise, top_k)
    assert ranker.score(X, GRADES, groups=GROUPS, offset=noise) == pytest.approx(expected)


def test_rows_sorted_by_grade_do_not_flatter_a_model_that_ties_them():
    ranker, order = fitted(min_samples_leaf=10**6), np.argsort(-GRADES)
    found = ranker.score(X.iloc[order], GRADES[order], groups=GROUPS[order])
    assert found == pytest.approx(ranker.score(X, GRADES, groups=GROUPS))
    assert found < 0.5


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_weights(objective):
    is_upside_down = GROUPS % 3 > 0
    grades = np.where(is_upside_down, 3 - GRADES, GRADES)
    weight = np.where(is_upside_down, 0.01, 1)
    light = fitted(
        grades, given={"sample_weight": weight}, objective=objective, l2_regularization=1.0
    )
    assert held_out_ndcg(light) > 0.8 > 0.5 > held_out_ndcg(fitted(grades, objective=objective))


def test_rows_without_weight_are_absent():
    kept = np.random.default_rng(0).random(len(X)) < 0.7
    ranker, rows = fitted(given={"sample_weight": kept}), (X[kept], GRADES[kept])
    weighed = ranker.predict(X), ranker.score(X, GRADES, kept, groups=GROUPS)
    ranker.fit(*rows, groups=GROUPS[kept])
    assert_allclose(weighed[0], ranker.predict(X), atol=1e-6)
    assert weighed[1] == pytest.approx(ranker.score(*rows, groups=GROUPS[kept]))


def test_the_width_stretches_the_scores_and_scales_the_penalty():
    wide = fitted(normalize=False, margin_width=4, l2_regularization=1.0)
    damped = fitted(normalize=False, l2_regularization=4.0)
    assert_allclose(wide.predict(X), 4 * damped.predict(X), atol=1e-5)


def test_early_stopping_keeps_the_round_of_the_best_ndcg():
    ranker = fitted(given=VALIDATION, n_estimators=500, top_k=5)
    curve = ranker.history_["validation"]["ndcg@5"]
    assert len(curve) < 500
    assert held_out_ndcg(ranker) == pytest.approx(max(curve))


def test_metrics_and_a_split_that_keeps_queries_whole():
    def divided_queries(y_true, y_pred, groups):
        sizes = {len(rows) for rows in each_query(groups)}
        return len(sizes - set(np.bincount(GROUPS)))

    names = ["ndcg@3", "map", "precision@2", "concordance"]
    history = fitted(metric=[*names, divided_queries], early_stopping=True).history_["validation"]
    assert not any(history["divided_queries"])
    assert all(0.7 < history[name][-1] <= 1 for name in names)


@pytest.mark.parametrize("params", [{}, {"objective": "xe_ndcg"}, {"sampled_pairs": 1}], ids=str)
def test_a_warm_start_ends_where_one_fit_does(params):
    ranker = fitted(n_estimators=8, warm_start=True, **params)
    ranker.set_params(n_estimators=20).fit(X, GRADES, groups=GROUPS)
    assert_allclose(ranker.predict(X), fitted(**params).predict(X), atol=1e-6)


def test_refit_leaves():
    ranker = fitted()
    assert held_out_ndcg(ranker.refit_leaves(X, 3 - GRADES, groups=GROUPS, decay=0)) < 0.3
    same = ranker.refit_leaves(X, GRADES, groups=GROUPS, decay=0)
    assert_allclose(same.predict(X), ranker.predict(X), atol=1e-4)


@pytest.mark.parametrize("params", [*({"objective": o} for o in OBJECTIVES), {"sampled_pairs": 1}])
def test_one_long_query(params):
    """Its 2e10 pairs would take minutes in each round, and for each metric."""
    column = np.random.default_rng(0).random((200_000, 1))
    metrics = ["ndcg", "map", "precision@100", "concordance", "loss"]
    ranker = FastMarginRanker(n_estimators=2, metric=metrics, **params)
    ranker.fit(column, column[:, 0] > 0.5, groups=np.zeros(len(column)))
    assert ranker.history_["training"]["concordance"][-1] > 0.9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"groups": None}, "needs groups"),
        ({"groups": np.bincount(GROUPS)}, r"groups has the shape \(60,\)"),
        ({"groups": np.where(GROUPS, GROUPS, np.nan)}, "groups contains NaN"),
        ({"groups": [each or None for each in GROUPS]}, "groups contains NaN"),
        ({"groups": np.array([each or "NaT" for each in GROUPS.tolist()], "M8[D]")}, "missing"),
        ({"groups": [{each} for each in GROUPS]}, "cannot name a query"),
        ({"groups": np.arange(len(X))}, "nothing to rank"),
        ({"grades": GROUPS % 3}, "nothing to rank"),
        ({"grades": GRADES - 1}, "must not be negative"),
        ({"grades": GRADES / 2}, "must be integers"),
        ({"grades": np.c_[GRADES, GRADES]}, "1d array"),
        ({"given": VALIDATION | {"groups_val": None}}, "needs groups_val"),
        ({"given": VALIDATION | {"y_val": TEST_GRADES - 1}}, "must not be negative"),
        ({"given": {"positions": [1, 2]}}, "positions"),
        ({"given": {"positions": GRADES}, "objective": "xe_ndcg"}, "objective of pairs"),
        ({"given": {"positions": GRADES}, "boosting": "forest", "subsample": 0.5}, "forest lacks"),
        ({"given": VALIDATION, "metric": "ndcg@0"}, "cut-off"),
        ({"gains": [0, 1]}, "gains only for the 2"),
        ({"loss": "hinge", "margin_width": 2}, "has no width"),
        ({"early_stopping": True, "groups": GROUPS * 0}, "leaves none"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        fitted(**arguments)


@pytest.mark.parametrize(
    "params",
    [
        {"loss": "hinge", "objective": "xe_ndcg"},
        {"truncation": 3, "sampled_pairs": 1},
        {"position_l2": 1.0},
        {"margin_width": 2, "normalize": False, "l2_regularization": 0},
    ],
)
def test_an_idle_parameter_gets_a_warning(params):
    with pytest.warns(UserWarning, match=f"{next(iter(params))} has no effect"):
        fitted(**params)
