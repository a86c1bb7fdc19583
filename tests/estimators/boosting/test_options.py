"""What each training option promises."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastmargin import FastMarginClassifier, FastMarginRegressor, losses
from fastmargin._estimators.tree_estimator import model_of

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.uniform(-1, 1, (3000, 5)), columns=list("abcde"))
Y = (2 * X["a"] + np.sin(6 * X["b"]) * X["c"] + rng.normal(scale=0.5, size=3000)).to_numpy()
LABELS = np.where(Y > 0, "yes", "no")
THREE = np.digitize(Y, [-0.7, 0.7])


def regressor(**options):
    return FastMarginRegressor(**{"n_estimators": 20, "n_jobs": 1} | options)


def classifier(**options):
    return FastMarginClassifier(**{"n_estimators": 20, "n_jobs": 1} | options)


def expected_failures(estimator):
    reason = "min_samples_leaf and the bins count rows, so a weight of 2 is not two rows"
    return {f"check_sample_weight_equivalence_on_{k}_data": reason for k in ("dense", "sparse")}


@parametrize_with_checks(
    [regressor(min_samples_leaf=5, n_estimators=40), classifier(min_samples_leaf=5)],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def branches(model):
    """The columns on the way to each node."""
    trees, above = model_of(model).ensemble.trees, []
    for node, parent in enumerate(trees.parents()):
        above.append(set() if parent == node else above[parent] | {trees.column[parent]})
    return above


def test_size_limits_hold_exactly():
    model = regressor(max_leaf_nodes=12, max_depth=5, min_samples_leaf=37).fit(X, Y)
    trees = model_of(model).ensemble.trees
    assert set(np.diff(trees.starts)) == {23}
    assert (trees.depths().max(), trees.count.min()) == (5, 37)
    full = regressor(n_estimators=1, learning_rate=1, max_leaf_nodes=None, min_samples_leaf=1)
    assert full.fit(X, Y).score(X, Y) > 0.9999


def test_depthwise_finishes_each_level():
    trees = model_of(regressor(grow_policy="depthwise", max_leaf_nodes=4).fit(X, Y)).ensemble.trees
    assert set(trees.depths()[trees.column < 0]) == {2}


def test_features_per_tree_are_drawn_anew():
    trees = model_of(regressor(max_features_per_tree=0.4).fit(X, Y)).ensemble.trees
    used = [set(columns) - {-1} for columns in np.split(trees.column, trees.starts[1:-1])]
    assert {len(columns) for columns in used} == {2}
    assert set().union(*used) == set(range(5))


@pytest.mark.parametrize(
    ("constraint", "groups"),
    [
        ([["a", "b"], [1, 2]], [{0, 1}, {1, 2}, {3, 4}]),
        ("no_interactions", [{j} for j in range(5)]),
        ("pairwise", [{i, j} for i in range(5) for j in range(i)]),
    ],
)
def test_a_branch_stays_in_one_group(constraint, groups):
    used = branches(regressor(interaction_cst=constraint).fit(X, Y))
    assert all(any(columns <= group for group in groups) for columns in used)
    assert max(map(len, used)) == len(groups[0])


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "huber"])
def test_monotonic_constraints_hold_exactly(loss):
    holed = X.mask(rng.random(X.shape) < 0.1)
    model = regressor(loss=loss, monotonic_cst={"b": 1, 2: -1}, l1_regularization=0.5).fit(holed, Y)
    rows = holed.iloc[np.repeat(np.arange(100), 40)]
    for column, sign in [("b", 1), ("c", -1)]:
        swept = rows.assign(**{column: np.tile(np.linspace(-1.1, 1.1, 40), 100)})
        steps = sign * np.diff(model.predict(swept).reshape(100, 40))
        assert steps.min() >= -1e-12 < 0.01 < steps.max()


def test_quantiles_cover_and_never_cross():
    levels = [0.1, 0.45, 0.5, 0.9]
    predicted = regressor(loss="quantile", quantile=levels, n_estimators=60).fit(X, Y).predict(X)
    assert (np.diff(predicted) >= 0).all()
    assert (Y[:, None] <= predicted).mean(axis=0) == pytest.approx(levels, abs=0.04)


def test_an_offset_is_the_same_as_shifting_the_target():
    offset = 10 * X["d"].to_numpy()
    with_offset = regressor().fit(X, Y + offset, offset=offset).predict(X, offset=offset)
    assert with_offset - offset == pytest.approx(regressor().fit(X, Y).predict(X), abs=1e-5)


def test_a_custom_loss_matches_the_built_in_one():
    centred = Y - Y.mean()
    custom = regressor(loss=lambda y, scores: (scores - y, np.ones_like(y))).fit(X, centred)
    assert custom.predict(X) == pytest.approx(regressor().fit(X, centred).predict(X), abs=1e-5)
    with pytest.raises(ValueError, match="needs a metric"):
        custom.fit(X, Y, X_val=X, y_val=Y)


def test_class_weights_are_sample_weights():
    weighted = classifier().fit(X, LABELS, np.where(LABELS == "yes", 3, 1))
    by_class = classifier(class_weight={"yes": 3}).fit(X, LABELS)
    assert np.array_equal(by_class.predict_proba(X), weighted.predict_proba(X))
    balanced = classifier(class_weight="balanced").fit(np.zeros((3000, 1)), Y > 1)
    assert balanced.predict_proba([[0]])[0] == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize("unit", [1.0, 1e-200, 1e200])
def test_early_stopping_keeps_the_best_round(unit):
    data = {"X": X[:500], "y": Y[:500] * unit, "X_val": X[500:], "y_val": Y[500:] * unit}
    model = regressor(n_estimators=300, n_iter_no_change=7).fit(**data)
    whole = regressor(n_estimators=model.n_iter_ + 7, early_stopping=False).fit(**data)
    errors = [metrics.mean_squared_error(Y[500:], p / unit) for p in whole.staged_predict(X[500:])]
    assert 10 < model.n_iter_ == np.argmin(errors) + 1
    assert len(next(iter(model.history_["validation"].values()))) == len(errors)
    assert np.array_equal(model.predict(X), whole.predict(X, n_iter=model.n_iter_))


def test_early_stopping_on_its_own_split_and_by_tolerance():
    model = classifier(n_estimators=500, early_stopping=True, validation_fraction=0.2).fit(X, THREE)
    assert model_of(model).ensemble.trees.count[0] == pytest.approx(2400, abs=6)
    hasty = classifier(n_estimators=500, early_stopping=True, validation_fraction=0.2, tol=0.2)
    assert hasty.fit(X, THREE).n_iter_ < model.n_iter_ < 200


def test_history_holds_the_named_and_custom_metrics():
    def brier(y_true, y_pred, sample_weight=None):
        return np.average(((y_true == "yes") - y_pred) ** 2, weights=sample_weight)

    weight = rng.uniform(1, 2, 1000)
    model = classifier(metric=["auc", "loss", "error_rate", brier], early_stopping=False)
    model.fit(
        X[1000:], LABELS[1000:], X_val=X[:1000], y_val=LABELS[:1000], sample_weight_val=weight
    )
    truth, chances = LABELS[:1000], model.predict_proba(X[:1000])[:, 1]
    assert {name: values[-1] for name, values in model.history_["validation"].items()} == (
        pytest.approx(
            {
                "auc": metrics.roc_auc_score(truth, chances, sample_weight=weight),
                "log_loss": metrics.log_loss(truth, chances, sample_weight=weight),
                "error_rate": 1 - model.score(X[:1000], truth, weight),
                "brier": brier(truth, chances, weight),
            }
        )
    )
    assert len(model.history_["training"]["auc"]) == 20


def test_a_callback_sees_each_round_and_can_stop(capsys):
    seen = []
    model = regressor(verbose=True).fit(X, Y, callbacks=[seen.append, lambda p: p.n_iter == 4])
    assert [progress.n_iter for progress in seen] == [1, 2, 3, 4] and model.n_iter_ == 4
    (last,) = seen[-1].metrics["training"].values()
    assert last == pytest.approx(metrics.mean_squared_error(Y, model.predict(X)))
    assert "4/20" in capsys.readouterr().err


def test_a_warm_start_gives_the_model_of_one_fit():
    model = classifier(n_estimators=8, warm_start=True, subsample=0.7).fit(X, THREE)
    model.set_params(n_estimators=20).fit(X, THREE)
    expected = classifier(subsample=0.7).fit(X, THREE).predict_proba(X)
    assert np.array_equal(model.predict_proba(X), expected)
    assert np.array_equal(model.fit(X, THREE).predict_proba(X), expected)
    with pytest.raises(ValueError, match="at least the 20 rounds"):
        model.set_params(n_estimators=5).fit(X, THREE)
    with pytest.raises(ValueError, match="loss must stay"):
        model.set_params(n_estimators=30, loss="savage").fit(X, THREE)


def test_stages_leaves_and_importances():
    model = classifier().fit(X, THREE)
    stages = list(model.staged_predict_proba(X))
    assert np.array_equal(stages[4], model.predict_proba(X, n_iter=5))
    assert np.array_equal(list(model.staged_predict(X))[-1], model.predict(X))
    leaves, trees = model.apply(X), model_of(model).ensemble.trees.select(7, 8)
    assert leaves.shape == (3000, 60)
    assert np.array_equal(np.bincount(leaves[:, 7]), trees.count[trees.column < 0])
    assert model.feature_importances_.argmax() == 0
    assert model.feature_importances_.sum() == pytest.approx(1)


@pytest.mark.parametrize("y", [LABELS, THREE], ids=["two", "three"])
@pytest.mark.parametrize("step", ["newton", "gradient"])
@pytest.mark.parametrize(
    "loss",
    [
        *["logistic", "exponential", "hinge", "squared_hinge", "squared", "savage", "gaussian"],
        losses.Boosting(margin_width=0.5),
    ],
    ids=str,
)
def test_every_margin_loss_learns(loss, step, y):
    model = classifier(loss=loss, step=step, learning_rate=0.3).fit(X[:2000], y[:2000])
    assert model.score(X[2000:], y[2000:]) > (0.85 if y is LABELS else 0.7)
    assert hasattr(model, "predict_proba") == (loss != "hinge")
    if loss != "hinge" and y is LABELS:
        link = model.loss_.inverse_link(model.decision_function(X))
        assert model.predict_proba(X)[:, 1] == pytest.approx(link)


def test_the_width_cancels_under_newton_steps_with_no_penalty():
    plain = classifier(l2_regularization=0).fit(X, LABELS)
    with pytest.warns(UserWarning, match="cancels"):
        wide = classifier(l2_regularization=0, margin_width=4).fit(X, LABELS)
    assert wide.decision_function(X) == pytest.approx(4 * plain.decision_function(X), abs=1e-5)
    damped = classifier(l2_regularization=1, margin_width=4).fit(X, LABELS)
    same = classifier(l2_regularization=4).fit(X, LABELS)
    assert damped.predict_proba(X) == pytest.approx(same.predict_proba(X), abs=1e-5)


def test_costs_move_the_decision():
    model = classifier(cost_matrix=[[0, 1], [9, 0]]).fit(X, LABELS)
    assert np.array_equal(model.predict(X) == "yes", model.predict_proba(X)[:, 1] > 0.1)


def test_abstaining_scores_as_wrong():
    model = classifier(cost_matrix=np.column_stack([1 - np.eye(3), np.full(3, 0.3)])).fit(X, THREE)
    decisions = model.predict(X)
    assert 0.1 < np.mean(decisions == "abstain") < 0.9
    assert model.score(X, THREE) == np.mean(decisions == THREE)


def test_seeds():
    def predicted(random_state):
        return regressor(subsample=0.5, random_state=random_state).fit(X, Y).predict(X)

    assert np.array_equal(predicted(None), predicted(None))
    assert not np.array_equal(predicted(1), predicted(2))
    assert np.array_equal(*(predicted(np.random.RandomState(3)) for _ in range(2)))


@pytest.mark.parametrize("name", ["quantile", "huber_delta", "tol", "validation_fraction"])
def test_a_parameter_without_effect_warns(name):
    with pytest.warns(UserWarning, match=f"{name} has no effect"):
        regressor(**{name: 0.3}).fit(X, Y)
