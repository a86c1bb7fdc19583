import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastmargin
from fastmargin import FastMarginClassifier, FastMarginRegressor, FastMarginRegressorCV

RNG = np.random.default_rng(0)
X = RNG.normal(size=(800, 3))
SIGNAL = X[:, 0] + np.sin(2 * X[:, 1]) + 0.2 * RNG.normal(size=800)
WEIGHT = RNG.uniform(0.5, 2, 800)
SMALL = {"n_estimators": 8, "max_leaf_nodes": 6, "l1_regularization": 0.2, "l2_regularization": 2}
FITS = [
    *(
        (FastMarginRegressor(loss=loss), np.exp(SIGNAL))
        for loss in ("squared_error", "poisson", "huber")
    ),
    (FastMarginRegressor(loss="quantile", quantile=[0.2, 0.8]), SIGNAL),
    (FastMarginRegressor(learning_rate=[0.5, 0.1, 0.3]), SIGNAL),
    (FastMarginClassifier(class_weight="balanced"), np.where(SIGNAL > 1, "a", "b")),
    (FastMarginClassifier(loss="boosting"), np.digitize(SIGNAL, [-1, 1])),
]


def scores(model):
    return model.contributions(X).sum(axis=-1)


@pytest.mark.parametrize(("model", "y"), FITS)
def test_refitting_on_the_training_rows_finds_the_same_leaves(model, y):
    model.set_params(**SMALL).fit(X, y, WEIGHT, offset=0.1 * X[:, 2])
    refitted = model.refit_leaves(X, y, WEIGHT, offset=0.1 * X[:, 2], decay=0)
    assert_allclose(scores(refitted), scores(model), atol=1e-5)


@pytest.mark.parametrize("decay", [0, 0.7, 1])
def test_refitting_agrees_with_a_plain_loop(decay, any_thread_count):
    model = FastMarginRegressor(n_estimators=5, l2_regularization=3).fit(X, SIGNAL)
    before, new = model.predict(X), X[:, 0] > 0
    y, leaves = 5 - SIGNAL, model.apply(X)
    expected = model.predict(X, n_iter=0)
    for number, leaf in enumerate(leaves.T):
        old = model.predict(X, n_iter=number + 1) - model.predict(X, n_iter=number)
        counts = np.bincount(leaf[new], minlength=31)[leaf]
        steps = np.bincount(leaf[new], (y - expected)[new], 31)[leaf] / (counts + 3)
        expected += np.where(counts, decay * old + (1 - decay) * 0.1 * steps, old)
    one, three = (
        model.set_params(n_jobs=n).refit_leaves(X[new], y[new], decay=decay) for n in (1, 3)
    )
    assert_allclose(one.predict(X), expected, atol=1e-6)
    assert_array_equal(one.predict(X), three.predict(X))
    assert_array_equal(model.predict(X), before)


def test_refitting_refuses_what_it_cannot_do():
    model = FastMarginRegressor(n_estimators=2).fit(X, SIGNAL)
    for options, words in [
        ({"loss": "poisson"}, "loss must stay"),
        ({"monotonic_cst": {0: 1}}, "monotonic"),
    ]:
        with pytest.raises(ValueError, match=words):
            FastMarginRegressor(n_estimators=2).fit(X, SIGNAL).set_params(**options).refit_leaves(
                X, SIGNAL
            )
    with pytest.raises(ValueError, match="decay"):
        model.refit_leaves(X, SIGNAL, decay=2)
    with pytest.raises(ValueError, match="not fitted"):
        FastMarginRegressor().refit_leaves(X, SIGNAL)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
@pytest.mark.parametrize(
    "schedule", [[0.5, 0.5, 0.1], np.array([0.5, 0.5, 0.1]), lambda n: 0.5 if n < 2 else 0.1]
)
def test_a_schedule_is_warm_starts_at_each_rate(loss, schedule, tmp_path):
    steps = FastMarginRegressor(loss=loss, n_estimators=2, learning_rate=0.5, warm_start=True)
    steps.fit(X, SIGNAL).set_params(n_estimators=6, learning_rate=0.1).fit(X, SIGNAL)
    model = FastMarginRegressor(loss=loss, n_estimators=6, learning_rate=schedule).fit(X, SIGNAL)
    model.save(tmp_path / "model")
    assert_array_equal(fastmargin.load(tmp_path / "model").predict(X), steps.predict(X))


def test_a_search_follows_a_schedule():
    grid = {"learning_rate": [[0.0], [0.0, 0.5]]}
    search = FastMarginRegressorCV(FastMarginRegressor(n_estimators=5), grid).fit(X, SIGNAL)
    assert search.best_params_["learning_rate"] == [0.0, 0.5]


@pytest.mark.parametrize("schedule", [[], [0.1, -1], [[0.1]], ["a"], lambda n: float("nan")])
def test_a_bad_schedule_is_refused(schedule):
    with pytest.raises(ValueError, match="learning_rate"):
        FastMarginRegressor(learning_rate=schedule, n_estimators=1).fit(X, SIGNAL)
