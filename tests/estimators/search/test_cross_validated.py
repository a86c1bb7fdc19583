import signal
import threading

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import sklearn
from sklearn.base import clone
from sklearn.datasets import load_diabetes, make_classification
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, TimeSeriesSplit
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastmargin
from fastmargin import (
    FastMarginClassifier,
    FastMarginClassifierCV,
    FastMarginRegressor,
    FastMarginRegressorCV,
)
from fastmargin._data.reader import RawData, Reader
from fastmargin._estimators.search.folds import make_splits
from fastmargin._training.selection import race, workers

QUICK = {"n_estimators": 15, "learning_rate": 0.3, "min_samples_leaf": 5}
SIZES = {"max_leaf_nodes": [2, 6]}
WIDTHS = {"margin_width": [0.1, 0.12, 0.3, 1, 3, 10]}


def sample(n_rows=300, n_classes=2, seed=0):
    """Few enough values that each has a bin of its own, in any fold."""
    rng = np.random.default_rng(seed)
    X = rng.integers(6, size=(n_rows, 4)).astype(float)
    signal = X[:, 0] + 2 * np.sin(X[:, 1] * X[:, 2] / 4) + rng.normal(size=n_rows)
    return X, np.digitize(signal, np.quantile(signal, np.arange(1, n_classes) / n_classes))


def search(grid=SIZES, base=None, **params):
    return FastMarginClassifierCV(FastMarginClassifier(**QUICK | (base or {})), grid, **params)


@parametrize_with_checks(
    [
        FastMarginClassifierCV(FastMarginClassifier(n_estimators=10, learning_rate=0.5), cv=2),
        FastMarginRegressorCV(FastMarginRegressor(n_estimators=20, learning_rate=0.5), cv=2),
    ],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "leaves and bins count rows, not weight"
        for kind in ("dense", "sparse")
    },
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_the_default_search_beats_the_default_classifier():
    X, y = make_classification(3300, 8, flip_y=0.2, random_state=0)
    train, test = (X[:300], y[:300]), (X[300:], y[300:])
    model = FastMarginClassifierCV().fit(*train)
    tuned, plain = (
        log_loss(test[1], each.predict_proba(test[0]))
        for each in (model, FastMarginClassifier().fit(*train))
    )
    assert tuned < 0.9 * plain
    sizes = model.cv_results_["param_max_leaf_nodes"]
    assert sizes[0] != sizes[1]
    assert set(sizes[-3:]) == {model.best_params_["max_leaf_nodes"]}
    assert len(set(model.cv_results_["param_margin_width"])) > 1
    assert len(set(model.cv_results_["param_loss"])) > 1


def test_the_default_search_beats_the_default_regressor():
    X, y = load_diabetes(return_X_y=True)
    tuned, plain = (
        each.fit(X[::2], y[::2]).score(X[1::2], y[1::2])
        for each in (FastMarginRegressorCV(), FastMarginRegressor())
    )
    assert tuned > plain + 0.01


def test_what_the_estimator_sets_is_not_searched():
    base = FastMarginClassifier(loss="savage", max_leaf_nodes=3, **QUICK)
    model = FastMarginClassifierCV(base).fit(*sample())
    assert len(model.cv_results_["params"]) == 1
    assert not {"loss", "max_leaf_nodes", "learning_rate"} & set(model.best_params_)
    assert model.loss_.name == "savage"


@pytest.mark.parametrize("scoring", ["neg_log_loss", "neg_brier_score"])
def test_scores_are_those_of_a_grid_search(scoring):
    X, y = sample()
    weight = np.random.default_rng(0).integers(1, 4, len(y))
    if sklearn.__version__.startswith("1.6."):  # whose grid search does not weigh its scores
        weight = None
    base = {"early_stopping": False, "l2_regularization": 2}
    ours = search(base=base, cv=KFold(3), scoring=scoring, refit=True)
    theirs = GridSearchCV(ours.estimator, SIZES, cv=KFold(3), scoring=scoring)
    ours.fit(X, y, weight), theirs.fit(X, y, sample_weight=weight)
    for key in ("mean_test_score", "split0_test_score", "rank_test_score"):
        np.testing.assert_allclose(ours.cv_results_[key], theirs.cv_results_[key])
    assert ours.best_params_ == theirs.best_params_ | {"n_estimators": 15}
    assert ours.best_score_ == ours.cv_results_["mean_test_score"][ours.best_index_]
    np.testing.assert_array_equal(ours.predict_proba(X), theirs.predict_proba(X))
    np.testing.assert_array_equal(ours.best_estimator_.predict_proba(X), theirs.predict_proba(X))
    assert len(pd.DataFrame(ours.cv_results_)) == 2


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_model_is_the_mean_of_the_folds_at_their_best_shared_round(n_classes):
    X, y = sample(n_classes=n_classes)
    model = search({}, {"n_estimators": 40, "n_iter_no_change": 40}, cv=KFold(3)).fit(X, y)
    plain = FastMarginClassifier(**QUICK | {"n_estimators": 40}, early_stopping=False)
    folds = [clone(plain).fit(X[a], y[a], X_val=X[b], y_val=y[b]) for a, b in KFold(3).split(X)]
    curve = np.mean([fold.history_["validation"]["log_loss"] for fold in folds], axis=0)
    assert model.n_iter_ == 1 + curve.argmin() < 40
    assert model.best_score_ == pytest.approx(-curve.min())
    stages = np.mean([list(fold.staged_decision_function(X)) for fold in folds], axis=0)
    np.testing.assert_allclose(
        list(model.staged_decision_function(X)), stages[: model.n_iter_], atol=1e-12
    )
    assert not hasattr(model, "best_estimator_")


@pytest.mark.parametrize("scoring", [None, "neg_brier_score"])
def test_pruning_spares_work_and_keeps_the_winner(scoring):
    X, y = sample(5000)
    pruned, full = (
        search(WIDTHS, {"step": "gradient"}, prune=prune, scoring=scoring).fit(X, y)
        for prune in (True, False)
    )
    dropped = pruned.cv_results_["dropped"]
    assert dropped[3:].all() and not full.cv_results_["dropped"].any()
    np.testing.assert_array_equal(np.isnan(pruned.cv_results_["split1_test_score"][3:]), True)
    np.testing.assert_array_equal(np.isnan(pruned.cv_results_["mean_test_score"]), dropped)
    assert pruned.best_params_ == full.best_params_
    np.testing.assert_array_equal(pruned.predict_proba(X), full.predict_proba(X))


def test_a_slow_learner_is_kept_while_it_can_still_win():
    grid = {"learning_rate": [1.5, 0.02]}
    base = {"n_estimators": 500, "max_leaf_nodes": 8}
    assert search(grid, base).fit(*sample(600)).best_params_["learning_rate"] == 0.02


def test_a_scorer_keeps_what_the_loss_would_drop():
    def prefers_wide(model, X, y):
        return model.margin_width

    model = search(WIDTHS, {"step": "gradient"}, scoring=prefers_wide).fit(*sample(5000))
    assert model.best_score_ == model.loss_.margin_width == 10


def test_heats_find_the_same_winner(monkeypatch):
    together = search(WIDTHS, {"step": "gradient"}).fit(*sample())
    monkeypatch.setattr(race, "_HEAT_BYTES", 1)
    assert search(WIDTHS, {"step": "gradient"}).fit(*sample()).best_score_ == together.best_score_


@pytest.mark.parametrize("n_jobs", [2, 4, 13])
def test_threads_do_not_change_the_result(n_jobs, any_thread_count, monkeypatch):
    monkeypatch.setattr(workers, "_FEWEST_CELLS_FOR_THREADS", 0)
    monkeypatch.setattr(workers, "_CELLS_FOR_EACH_TEAM_MEMBER", 1)
    X, y = sample(3000, 3)
    base = {"subsample": 0.7, "max_features": 0.5, "step": "gradient"}
    one, many = (search(WIDTHS, base, cv=2, n_jobs=n).fit(X, y) for n in (1, n_jobs))
    for key in ("split0_test_score", "mean_test_score", "dropped"):
        np.testing.assert_array_equal(one.cv_results_[key], many.cv_results_[key])
    np.testing.assert_array_equal(one.decision_function(X), many.decision_function(X))


def test_ctrl_c_stops_the_threads_and_keeps_the_earlier_model(any_thread_count, monkeypatch):
    monkeypatch.setattr(workers, "_FEWEST_CELLS_FOR_THREADS", 0)
    X, y = sample()
    model = search(n_jobs=2).fit(X, y)
    before, once = model.decision_function(X), threading.Lock()

    def interrupt(y_true, y_pred):
        assert threading.current_thread() is not threading.main_thread()
        if once.acquire(blocking=False):
            signal.raise_signal(signal.SIGINT)
        return 0.0

    model.estimator.set_params(n_estimators=10**8, early_stopping=False, metric=interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    for thread in threading.enumerate():
        if thread.name.startswith("fastmargin"):  # the pool cannot join one that it was starting
            thread.join(timeout=60)
            assert not thread.is_alive()
    np.testing.assert_array_equal(model.decision_function(X), before)


def splits_of(cv, y, groups=None, weight=None):
    raw = RawData(np.zeros((len(y), 1)), y, weight, groups=groups)
    return make_splits(cv, raw, Reader(classifies=True).read(raw), seed=0)


def test_a_number_of_folds_spreads_classes_and_never_holds_out_a_lone_row():
    y = np.array([0] * 20 + [1] * 5 + [2])
    splits = splits_of(5, y)
    assert len(splits) == 5
    for train, test in splits:
        assert np.bincount(y[test]).tolist() == [4, 1]
        assert sorted([*train, *test]) == list(range(26))


@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
def test_a_group_stays_in_one_fold(cv):
    groups, weight = np.array(list("abcdef") * 10), np.arange(60) % 7
    splits, kept = splits_of(cv, np.arange(60) // 30, groups, weight), groups[weight > 0]
    assert len(splits) == 3
    assert not any(set(kept[train]) & set(kept[test]) for train, test in splits)


def test_rows_of_weight_zero_are_absent():
    X, y = sample()
    kept = np.arange(len(y)) % 4 > 0
    weighted = search(scoring="accuracy").fit(X, y, kept)
    trimmed = search(scoring="accuracy").fit(X[kept], y[kept], np.ones(kept.sum()))
    assert weighted.best_score_ == trimmed.best_score_
    np.testing.assert_array_equal(weighted.decision_function(X), trimmed.decision_function(X))


@pytest.mark.parametrize(
    "hold",
    [
        np.ndarray.tolist,
        scipy.sparse.coo_array,
        pl.DataFrame,
        lambda X: pd.DataFrame(X, index=np.arange(len(X))[::-1]),
    ],
)
def test_a_scorer_gets_the_rows_of_any_container(hold):
    X, y = sample()
    labels, model = np.array(["no", "yes"])[y], search(cv=TimeSeriesSplit(2), scoring="roc_auc")
    assert clone(model).fit(hold(X), labels).best_score_ == model.fit(X, y).best_score_ > 0.8


def test_bins_and_losses_can_be_searched():
    model = search({"max_bins": [2, 255], "loss": ["logistic", "hinge"]}).fit(*sample())
    assert model.best_params_["max_bins"] == 255
    assert -0.25 < model.best_score_ < -0.05  # an error rate, since the hinge has no log loss
    assert not hasattr(search({"loss": ["hinge"]}).fit(*sample()), "predict_proba")
    assert not hasattr(search(base={"loss": "hinge"}), "predict_proba")


def test_regression_losses_share_one_yardstick():
    X, y = sample(n_classes=5)
    base, grid = FastMarginRegressor(**QUICK), {"loss": ["poisson", "absolute_error"]}
    default, named = (
        FastMarginRegressorCV(base, grid, scoring=scoring).fit(X, y)
        for scoring in (None, "neg_mean_squared_error")
    )
    assert default.best_score_ == named.best_score_
    assert default.score(X, y) > 0.6


def test_quantiles_and_offsets_pass_through():
    X, y = sample(n_classes=9)
    offset = np.random.default_rng(0).normal(0, 100, len(y))
    base = FastMarginRegressor(loss="quantile", quantile=[0.1, 0.9], **QUICK)
    model = FastMarginRegressorCV(base).fit(X, y + offset, offset=offset)
    low, high = model.predict(X).T
    assert 0.7 < np.mean((low <= y) & (y <= high)) < 0.99
    assert np.mean(high - low) < 6


def test_a_candidate_that_diverges_is_dropped():
    X, y = sample()
    base = FastMarginRegressor(**QUICK)
    model = FastMarginRegressorCV(base, {"learning_rate": [1e200, 0.3]}, prune=False).fit(X, y)
    assert model.cv_results_["dropped"].tolist() == [True, False]
    with pytest.raises(FloatingPointError, match="Every candidate diverged"):
        FastMarginRegressorCV(base, {"learning_rate": [1e200]}).fit(X, y)


@pytest.mark.parametrize("refit", [False, True])
def test_a_saved_search_decides_by_its_costs(refit, tmp_path):
    X, y = sample()
    model = search(cost_matrix=[[0, 1], [9, 0]], cv=KFold(2), refit=refit).fit(X, y)
    model.save(tmp_path / "model")
    loaded = fastmargin.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict(X), model.predict_proba(X)[:, 1] > 0.1)
    assert loaded.best_params_ == model.best_params_


def test_the_progress_bar_reaches_its_end(capsys):
    search(WIDTHS, {"step": "gradient"}, verbose=True).fit(*sample(5000))
    assert "30/30" in capsys.readouterr().err.splitlines()[-1]


@pytest.mark.parametrize(
    ("params", "arguments", "message"),
    [
        ({"cv": 1}, {}, "cv must be"),
        ({"cv": 301}, {}, "cv=301 needs"),
        ({"cv": iter([])}, {}, "no folds"),
        ({"cv": [([0, 1], [300])]}, {}, "not rows of X"),
        ({"cv": [([0, 1], [])]}, {}, "no validation rows"),
        ({}, {"groups": [1, 2]}, "groups has the shape"),
        ({}, {"groups": 3}, "groups has the shape"),
        ({}, {"groups": np.arange(300) % 2}, "as many groups"),
        ({"param_grid": {"depth": [1]}}, {}, "names 'depth'"),
        ({"param_grid": {"class_weight": [None]}}, {}, "cannot vary class_weight"),
        ({"param_grid": {"max_depth": [0]}}, {}, "max_depth must be"),
        ({"param_grid": []}, {}, "no candidates"),
        ({"estimator": FastMarginRegressor()}, {}, "estimator must be"),
        ({"estimator": FastMarginClassifier(warm_start=True)}, {}, "warm_start"),
        ({"scoring": "neg_mean_squared_error_"}, {}, "scoring"),
        ({"scoring": lambda model, X, y: np.nan}, {}, "is NaN"),
        ({"scoring": "accuracy"}, {"offset": np.zeros(300)}, "without the offset"),
    ],
)
def test_bad_input_is_named(params, arguments, message):
    with pytest.raises(ValueError, match=message):
        search().set_params(**params).fit(*sample(), **arguments)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_a_loss_beyond_float64_is_named(unit):
    X, y = sample(n_classes=9)
    with pytest.raises(ValueError, match="Rescale extreme targets"):
        FastMarginRegressorCV().fit(X, y * unit)


def test_the_units_of_targets_and_weights_do_not_matter():
    X, y = sample(3000, n_classes=9)
    model = FastMarginRegressorCV(FastMarginRegressor(**QUICK), {"max_leaf_nodes": [2, 7, 8]})
    plain = clone(model).fit(X, y, np.ones(len(y)))
    scaled = model.fit(X, y * 2.0**300, np.full(len(y), 2.0**-80))
    assert scaled.cv_results_["dropped"].tolist() == plain.cv_results_["dropped"].tolist()
    np.testing.assert_array_equal(scaled.predict(X), plain.predict(X) * 2.0**300)
