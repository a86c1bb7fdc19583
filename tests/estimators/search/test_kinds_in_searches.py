"""A search fits every kind of model as the booster itself would."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference.kinds import KINDS
from sklearn.base import clone
from sklearn.metrics import f1_score, mean_squared_error

from fastmargin import (
    FastMarginClassifier,
    FastMarginClassifierCV,
    FastMarginRegressor,
    FastMarginRegressorCV,
)

rng = np.random.default_rng(0)
X = np.tile(rng.integers(-3, 4, (300, 3)), (2, 1))  # so each half gets the bins of the whole
Y = X[:, :2] + X[:, 1:] ** 2 / 3 + rng.normal(size=(600, 2))
HALVES = np.arange(600).reshape(2, -1)
FOLDS = [HALVES, HALVES[::-1]]
SMALL = {"n_estimators": 6, "max_leaf_nodes": 5, "early_stopping": False, "random_state": 1}


@pytest.mark.parametrize("options", KINDS.values(), ids=KINDS)
def test_the_search_is_the_mean_of_the_fits_on_its_folds(options):
    booster = FastMarginRegressor(**SMALL, **options)
    search = FastMarginRegressorCV(booster, {}, cv=FOLDS).fit(X, Y)
    fits = [clone(booster).fit(X[train], Y[train]) for train, _ in FOLDS]
    assert_allclose(search.predict(X), np.mean([fit.predict(X) for fit in fits], 0), atol=1e-6)
    errors = [
        mean_squared_error(Y[test], fits[k].predict(X[test])) for k, (_, test) in enumerate(FOLDS)
    ]
    assert_allclose(-search.best_score_, np.mean(errors), rtol=1e-6)
    assert not hasattr(search, "best_estimator_")
    refitted = search.set_params(refit=True).fit(X, Y).best_estimator_
    assert_array_equal(refitted.predict(X), booster.fit(X, Y).predict(X))


def test_a_grid_may_vary_the_kind():
    grid = [{name: [value] for name, value in each.items()} for each in KINDS.values()]
    search = FastMarginRegressorCV(FastMarginRegressor(**SMALL), [{}, *grid], cv=FOLDS, prune=False)
    assert len(set(search.fit(X, Y).cv_results_["mean_test_score"])) == 1 + len(KINDS)


def test_several_labels_are_scored_as_a_matrix():
    labels, booster = Y > 1, FastMarginClassifier(**SMALL)
    search = FastMarginClassifierCV(booster, {}, cv=FOLDS[:1], scoring="f1_macro").fit(X, labels)
    predicted = booster.fit(X[:300], labels[:300]).predict(X[300:])
    assert search.best_score_ == f1_score(labels[300:], predicted, average="macro")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{}, KINDS["forest"]])
def test_the_default_search_takes_several_labels_and_groups(options):
    search = FastMarginClassifierCV(FastMarginClassifier(n_estimators=30, **options), cv=2)
    search.fit(X, Y > 1, groups=np.arange(600) % 300)
    assert (search.predict(X) == (Y > 1)).mean() > 0.75


def test_the_groups_of_folds_are_no_queries():
    booster = FastMarginRegressor(**SMALL, sampling="query", subsample=0.5)
    with pytest.raises(ValueError, match="needs a query"):
        FastMarginRegressorCV(booster, cv=2).fit(X, Y, groups=np.arange(600) % 10)
