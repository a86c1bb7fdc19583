"""The scikit-learn drop-in beside scikit-learn, on random parameters and awkward data."""

import numpy as np
import pytest
from reference.awkward import assert_close, check_draws, outcome
from sklearn import ensemble as theirs

import fastmargin.compat.sklearn as ours

LOSSES = {
    **dict.fromkeys(["squared_error", "absolute_error", "quantile"], "real"),
    "poisson": "counts",
    "gamma": "positive",
    "log_loss": "classes",
}


def first_trees(library, params, X, y, weight=None):
    """Their raw scores or predictions, and the training score before and after them."""
    classifies = params["loss"] == "log_loss"
    kind = "Classifier" if classifies else "Regressor"
    fixed = {"max_iter": 1, "early_stopping": True, "validation_fraction": None, "random_state": 0}
    model = getattr(library, f"HistGradientBoosting{kind}")(**fixed | params).fit(X, y, weight)
    return (model.decision_function if classifies else model.predict)(X), model.train_score_


@pytest.mark.parametrize("loss", LOSSES)
def test_first_trees_and_their_loss(loss):
    def check(draw):
        params = {"loss": loss, "min_samples_leaf": draw.one_of(1, 15)}
        params |= {"quantile": draw.one_of(0.25, 0.5, 0.371)} if loss == "quantile" else {}
        params |= draw.some_of(learning_rate=[1, 0.03], l2_regularization=[0.5, 30])
        draw.n_rows += 161 * (loss == "quantile")  # two splits of a few signs often gain the same
        X = draw.column()
        y, weight = draw.labels(LOSSES[loss], X, draw.one_of(3, 4)), draw.weights()
        if loss in ("absolute_error", "quantile") and np.mean(y == y.min()) > 0.1:
            y = -y  # from the least target, rounding decides on scikit-learn's split
            y[::2] -= np.arange(len(y[::2])) / 64
        found, expected = (first_trees(each, params, X, y, weight) for each in (ours, theirs))
        for pair in zip(found, expected, strict=True):
            assert_close(*pair, (draw, params))

    check_draws(loss, 25, check)


def test_a_median_that_is_the_least_target_still_learns():
    X = np.arange(200.0)[:, None] % 4
    y = np.where(X[:, 0] == 2, 5.0, 0.0)
    model = ours.HistGradientBoostingRegressor(loss="absolute_error", learning_rate=1, max_iter=1)
    assert_close(model.fit(X, y).predict(X), y, "medians")


EDGES = {
    "learning_rate": [0, 5, "0.5"],
    "max_iter": [0, 2, 2.0],
    "max_leaf_nodes": [1, 2, None],
    "max_depth": [0, 1, None],
    "min_samples_leaf": [0, 1, 10**6],
    "l2_regularization": [-1, 0, np.inf],
    "max_features": [0.0, 1e-9, 1.1],
    "max_bins": [1, 2, 255],
    "n_iter_no_change": [0, 1],
    "tol": [-1, 0],
    "validation_fraction": [0, 0.0, 0.5, 1.0, 5, 40],
}


@pytest.mark.parametrize("loss", LOSSES)
def test_the_same_calls_are_refused(loss):
    X = np.arange(40.0)[:, None] % 2
    usual = {"loss": loss} | ({"quantile": 0.5} if loss == "quantile" else {})
    calls = [({}, y) for y in ([0, 0], [0, 1], [-1, 1], [0.5, 1], [np.nan, 1], [np.inf, 1])]
    if loss == "quantile":
        calls += [({"quantile": level}, [1, 2]) for level in (None, 0, 1)]
        calls += [({name: value}, [1, 2]) for name in EDGES for value in EDGES[name]]
    for params, y in calls:
        problem = usual | params, X, np.resize(y, 40)
        found, expected = (
            outcome(lambda each=each, p=problem: first_trees(each, *p), (ValueError, TypeError))
            for each in (ours, theirs)
        )
        assert (found is None) == (expected is None), (params, y)
