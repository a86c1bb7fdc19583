"""Ranking, survival and several targets beside XGBoost, on random parameters and awkward data."""

import numpy as np
import pytest
from reference.awkward import assert_close, check_draws, single
from reference.xgboost_models import IS_XGBOOST_3_2

import fastmargin.compat.xgboost as ours

theirs = pytest.importorskip("xgboost")
pytestmark = pytest.mark.skipif(not IS_XGBOOST_3_2, reason="XGBoost has since changed formulas.")

QUIET = {"verbosity": 0, "nthread": 1}


def margins(xgb, params, X, fields, n_rounds):
    booster = xgb.train(QUIET | params, xgb.DMatrix(X, **fields), n_rounds)
    return booster.predict(xgb.DMatrix(X), output_margin=True)


def assert_same_trees(draw, params, X, fields, n_rounds=1):
    found, expected = (margins(xgb, params, X, fields, n_rounds) for xgb in (ours, theirs))
    assert_close(found, expected, (draw, params), 3e-4)


def assert_same_figures(draw, params, X, fields):
    """Nothing is learned, so the metrics see the given margins."""
    histories = {}, {}
    for xgb, history in zip((ours, theirs), histories, strict=True):
        rows = xgb.DMatrix(X, **fields)
        options = {"evals": [(rows, "rows")], "evals_result": history, "verbose_eval": False}
        xgb.train(QUIET | params | {"eta": 0}, rows, 1, **options)
    found, expected = (history["rows"] for history in histories)
    assert list(found) == list(expected)
    assert_close([*found.values()], [*expected.values()], (draw, params))


def queries(draw, X, n_grades):
    n_queries = draw.one_of(1, 3, 12)
    cuts = np.sort(draw.rng.choice(len(X) - 1, n_queries - 1, replace=False) + 1)
    return {
        "label": draw.labels("classes", X, n_grades + draw.one_of(0, 1)).clip(0, n_grades - 1),
        "group": np.diff(np.r_[0, cuts, len(X)]),
        "weight": draw.one_of(None, single(draw.rng.lognormal(size=n_queries))),
        "base_margin": draw.scores(),
    }


@pytest.mark.parametrize("objective", ["rank:ndcg", "rank:map", "rank:pairwise"])
def test_trees_of_rankers(objective):
    def check(draw):
        params = {"objective": objective, "min_child_weight": 0.011} | draw.some_of(
            lambdarank_num_pair_per_sample=[1, 4, 1000],
            lambdarank_normalization=[False],
            lambdarank_score_normalization=[False],
            ndcg_exp_gain=[False],
            reg_lambda=[0.1, 30],
            base_score=[0.3],
        )
        X = draw.column()
        fields = queries(draw, X, 2 if objective == "rank:map" else 4)
        assert_same_trees(draw, params, X, fields | draw.one_of({}, {"base_margin": None}))

    check_draws(objective, 40, check)


def test_position_bias_is_learned_as_xgboost_learns_it():
    def check(draw):
        params = {"objective": draw.one_of("rank:ndcg", "rank:pairwise"), "eta": 0.1}
        params |= {"lambdarank_unbiased": True, "min_child_weight": 0.011}
        params |= draw.some_of(lambdarank_bias_norm=[0.5, 2], lambdarank_num_pair_per_sample=[8])
        X = draw.column()
        fields = queries(draw, X, 2) | {"base_margin": single(draw.rng.normal(size=len(X)))}
        assert_same_trees(draw, params, X, fields, n_rounds=3)

    check_draws("position bias", 20, check)


@pytest.mark.parametrize(
    "metric",
    [None, "ndcg", "ndcg@3", "ndcg-", "ndcg@3-", "map", "map@2-", "pre", "pre@4", "auc", "aucpr"],
)
def test_metrics_of_ranking(metric):
    def check(draw):
        params = {"objective": draw.one_of("rank:ndcg", "rank:pairwise")}
        params |= {"eval_metric": metric} if metric else {}
        params |= draw.some_of(
            ndcg_exp_gain=[False],
            lambdarank_num_pair_per_sample=[2],
            lambdarank_pair_method=["mean"],
        )
        X, is_graded = draw.column(), (metric or "ndcg").startswith("ndcg") or metric == "auc"
        assert_same_figures(draw, params, X, queries(draw, X, 4 if is_graded else 2))

    check_draws(str(metric), 15, check)


def lifetimes(draw, X, objective):
    """No two are equal, since XGBoost's Cox derivatives then depend on the order of the rows."""
    times = single(np.exp(2 * draw.labels("shares", X) + draw.rng.random(len(X))))
    fields = {"weight": draw.weights(), "base_margin": draw.one_of(None, draw.scores(1, -1, 2))}
    kinds = draw.rng.integers(draw.one_of(1, 2, 4), size=len(X))
    if objective == "survival:cox":
        return {"objective": objective}, fields | {"label": np.where(kinds == 1, -times, times)}
    params = {"objective": objective} | draw.some_of(
        aft_loss_distribution=["logistic", "extreme"], aft_loss_distribution_scale=[0.8, 2.5]
    )
    return params, fields | {
        "label_lower_bound": np.where(kinds == 2, 0, times),
        "label_upper_bound": np.choose(kinds, [times, np.inf, times, 2 * times]),
    }


@pytest.mark.parametrize(
    ("objective", "metrics"),
    [("survival:cox", []), ("survival:aft", ["aft-nloglik", "interval-regression-accuracy"])],
)
def test_trees_and_metrics_of_survival(objective, metrics):
    def check(draw):
        params, fields = lifetimes(draw, X := draw.column(), objective)
        # Named, since XGBoost's default metric leaves out aft_loss_distribution_scale.
        assert_same_figures(draw, params | {"eval_metric": metrics}, X, fields)
        params |= draw.some_of(base_score=[2.0], reg_lambda=[0.1, 30], max_delta_step=[0.21])
        assert_same_trees(draw, params | {"min_child_weight": 0.77}, X, fields, n_rounds=2)

    check_draws(objective, 30, check)


@pytest.mark.parametrize(
    "params",
    [
        {"num_parallel_tree": 3},
        {"num_parallel_tree": 2, "objective": "multi:softprob", "num_class": 3},
        {"num_parallel_tree": 2, "objective": "reg:absoluteerror"},
        {"booster": "dart", "rate_drop": 1.0},
        {"booster": "dart", "rate_drop": 1.0, "normalize_type": "forest"},
        {"booster": "dart", "rate_drop": 1.0, "objective": "multi:softprob", "num_class": 3},
        {"booster": "dart", "rate_drop": 1.0, "num_parallel_tree": 2},
        {"booster": "dart", "rate_drop": 1.0, "skip_drop": 1.0},
    ],
    ids=str,
)
def test_kinds_of_round_that_draw_nothing(params):
    def check(draw):
        X, kind = draw.column(), "classes" if "num_class" in params else "positive"
        fields = {"label": draw.labels(kind, X)}
        more = {"min_child_weight": 0.77} | draw.some_of(eta=[0.1, 0.9], reg_lambda=[30])
        assert_same_trees(draw, params | more, X, fields, n_rounds=3)

    check_draws(str(params), 8, check)
