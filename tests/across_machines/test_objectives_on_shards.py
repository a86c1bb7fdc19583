"""Every loss and metric gives the model and the figures of one machine, on rows dealt at random."""

import numpy as np
import pytest
from reference.fits import assert_same_model, awkward_frame
from reference.kinds import KINDS
from reference.shards import on_shards
from sklearn.base import clone

from fastmargin import (
    FastMarginClassifier,
    FastMarginRanker,
    FastMarginRegressor,
    FastMarginSurvival,
)
from fastmargin._data.reader import RawData
from fastmargin._estimators.boosting.metrics import CLASS_METRICS, REGRESSION_METRICS
from fastmargin._estimators.boosting.plan import BoosterPlan
from fastmargin._estimators.ranking.inputs import query_codes
from fastmargin._estimators.ranking.plan import RankerPlan
from fastmargin._objectives.regression import REGRESSION_LOSSES
from fastmargin._objectives.survival.failure_time import DISTRIBUTIONS
from fastmargin.losses._names import NAMES

N_ROWS, RNG = 1400, np.random.default_rng(0)
FRAME, TARGETS = awkward_frame(N_ROWS)
X = FRAME[["x", "gaps", "late"]].to_numpy()
VALUES, WEIGHT = TARGETS["value"].to_numpy(), TARGETS["weight"].to_numpy()
GRADES = TARGETS["count"].clip(0, 4).to_numpy()
# One query is too long to share a vector with others. Each machine gets some of every other size.
QUERIES = query_codes(np.where(RNG.random(N_ROWS) < 0.5, -1, RNG.geometric(0.06, N_ROWS)), N_ROWS)
MACHINES = RNG.choice([0, 2, 3], N_ROWS)[QUERIES]  # so one of the four has no rows
TIMES = np.exp(VALUES / 3).round(1)
CENSORED = np.rec.fromarrays([RNG.random(N_ROWS) < 0.7, TIMES], names="event,time")
SMALL = {"n_estimators": 4, "max_leaf_nodes": 5, "n_jobs": 1, "random_state": 0}
STOPS = SMALL | {"early_stopping": True, "validation_fraction": 0.3, "n_iter_no_change": 2}


def in_order(y_true, y_pred, sample_weight, groups=0):
    """A metric that only the very rows of one machine, in their order, can reproduce."""
    by_row = np.reshape(y_pred, (len(y_true), -1))[:, 0] * sample_weight + groups
    return -np.cumsum(by_row).mean()


def check(model, y, **by_row):
    by_row["sample_weight"] = WEIGHT
    plan_type = RankerPlan if "groups" in by_row else BoosterPlan

    def fit(machine, cluster):
        rows = np.flatnonzero(machine.start == MACHINES).astype(np.uint32)
        shard = RawData(X[rows], y[rows], row_ids=rows, **{k: v[rows] for k, v in by_row.items()})
        plan_type(own := clone(model)).fit(shard, {}, (), cluster)
        return own

    fitted, expected = on_shards(fit, range(5)), clone(model).fit(X, y, **by_row)
    for each in fitted:
        assert_same_model(each, expected)
    return fitted[1], expected


@pytest.mark.parametrize("loss", [*REGRESSION_LOSSES, "expectile", "relative_error"])
def test_regression(loss):
    own = {"squared_error": "mse", "absolute_error": "mae"}.get(loss)
    metrics = ["loss", *(each.name for each in REGRESSION_METRICS if each.name != own), in_order]
    check(FastMarginRegressor(**STOPS, loss=loss, metric=metrics), TIMES)


@pytest.mark.parametrize("loss", NAMES)
def test_margin_losses(loss):
    model = FastMarginClassifier(**STOPS, loss=loss, metric=["auc", "loss", in_order])
    check(model, VALUES > 2.5)


@pytest.mark.parametrize("y", [TARGETS["many"], TARGETS[["value", "count"]] > 2])
@pytest.mark.parametrize("step", ["newton", "gradient"])
def test_metrics_of_many_classes_and_labels(y, step):
    metrics = [each.name for each in reversed(CLASS_METRICS)]
    check(FastMarginClassifier(**STOPS, step=step, metric=metrics), y.to_numpy())


RANKERS = {
    "ndcg": {},
    "pairs": {"objective": "pairs", "truncation": None, "normalize": False},
    "xe_ndcg": {"objective": "xe_ndcg", "gains": "linear"},
    "sampled pairs": {"sampled_pairs": 3},
    "hinge": {"loss": "hinge"},
    "sampled queries": {"sampling": "query", "subsample": 0.6},
}


@pytest.mark.parametrize("name", RANKERS)
def test_ranking(name):
    metrics = ["ndcg@5", "loss", "map@3", "precision@40", "concordance", in_order]
    check(FastMarginRanker(**STOPS, **RANKERS[name], metric=metrics), GRADES, groups=QUERIES)


def test_ranking_by_average_precision():
    check(FastMarginRanker(**STOPS, objective="map"), GRADES > 1, groups=QUERIES)


def test_queries_whose_scores_are_far_apart_beside_others():
    offset = RNG.normal(size=N_ROWS) * np.where(QUERIES % 5, 1, 30)
    check(FastMarginRanker(**SMALL), GRADES, groups=QUERIES, offset=offset)


def test_the_bias_of_positions():
    positions = np.arange(N_ROWS) % 4 + 2.5 * (MACHINES == 2)
    model = FastMarginRanker(**STOPS, position_l2=0.1)
    fitted, expected = check(model, GRADES, groups=QUERIES, positions=positions)
    np.testing.assert_array_equal(fitted.positions_, expected.positions_)
    np.testing.assert_array_equal(fitted.position_bias_, expected.position_bias_)


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
def test_failure_times(distribution):
    metrics = ["loss", "concordance", "interval_accuracy", in_order]
    model = FastMarginSurvival(**STOPS, loss="aft", distribution=distribution, metric=metrics)
    check(model, CENSORED)


def test_cox():
    check(FastMarginSurvival(**STOPS, metric=["loss", "concordance"]), CENSORED, offset=VALUES / 9)


@pytest.mark.parametrize("kind", [name for name in KINDS if not name.endswith(("leaves", "start"))])
def test_a_ranker_takes_every_kind_of_round(kind):
    check(FastMarginRanker(**SMALL, **KINDS[kind]), GRADES, groups=QUERIES)
