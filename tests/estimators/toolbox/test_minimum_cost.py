import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC

from fastmargin import (
    DensityClassifier,
    KernelMarginClassifier,
    LinearMarginClassifier,
    MinimumCostClassifier,
    make_cost_scorer,
    mean_cost,
)

X, y = load_breast_cancer(return_X_y=True)
X = scale(X[:, :3])
UNEVEN = [[0, 20], [1, 0]]
MODELS = [
    MinimumCostClassifier(LogisticRegression()),
    LinearMarginClassifier(),
    KernelMarginClassifier(n_components=30),
    DensityClassifier(),
]


@pytest.mark.parametrize("model", MODELS)
def test_costs_lower_the_test_cost_and_zero_one_costs_change_nothing(model):
    plain, aware = (
        -cross_val_score(
            model.set_params(cost_matrix=costs), X, y, scoring=make_cost_scorer(UNEVEN)
        )
        for costs in (None, UNEVEN)
    )
    assert aware.mean() < 0.7 * plain.mean()
    most_probable = model.fit(X, y).predict_proba(X).argmax(axis=1)
    assert (model.predict(X, 1 - np.eye(2)) == most_probable).all()


def test_abstentions_are_costed_and_count_as_wrong():
    costs = pd.DataFrame([[0, 9, 1], [9, 0, 1]], columns=[0, 1, "refer"])
    fitted = LogisticRegression().fit(X, y)
    model = MinimumCostClassifier(FrozenEstimator(fitted), costs).fit(X[:5], y[:5])
    referred = model.predict(X) == "refer"
    assert (referred == (fitted.predict_proba(X).min(axis=1) > 1 / 9)).all()
    wrong = ~referred & (fitted.predict(X) != y)
    assert make_cost_scorer(costs)(model, X, y) == pytest.approx(-(referred + 9 * wrong).mean())
    assert model.score(X, y) == pytest.approx(1 - (referred | wrong).mean())


@pytest.mark.filterwarnings("error")
def test_the_scorer_serves_a_weighted_search():
    search = GridSearchCV(
        LinearMarginClassifier(), {"cost_matrix": [None, UNEVEN]}, scoring=make_cost_scorer(UNEVEN)
    )
    assert search.fit(X, y, sample_weight=1 + y).best_params_ == {"cost_matrix": UNEVEN}


def test_mean_cost():
    assert mean_cost(["a", "b"], ["b", "a"], UNEVEN, sample_weight=[1, 3]) == 23 / 4
    assert (
        mean_cost([0, 1], [1, "abstain"], [[[0, 5, 1], [1, 0, 1]], [[0, 1, 1], [1, 0, 2]]]) == 3.5
    )
    assert mean_cost([1], [0], UNEVEN, labels=[0, 1]) == 1
    with pytest.raises(ValueError, match="y_pred holds 2"):
        mean_cost([0, 1], [0, 2], UNEVEN)


def test_the_estimator_needs_probabilities():
    with pytest.raises(TypeError, match="predict_proba"):
        MinimumCostClassifier(LinearSVC()).fit(X, y)
