"""Cross-validation by query, with our own search and with scikit-learn's."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from reference.ranking import searches
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit, cross_val_score

from fastmargin import FastMarginRanker, FastMarginRankerCV, load

X, GRADES, GROUPS = searches(0)
LABELS = np.char.add("q", GROUPS.astype(str))
SMALL = FastMarginRanker(n_estimators=10, early_stopping=False, top_k=5, random_state=0)
GRID = {"max_leaf_nodes": [2, 8]}


def test_it_needs_no_arguments(tmp_path):
    one, two = (FastMarginRankerCV(n_jobs=n).fit(X, GRADES, groups=LABELS) for n in (1, 2))
    *rows, groups = searches(1)
    assert one.score(*rows, groups=groups) == pytest.approx(one.best_score_, abs=0.04)
    assert one.best_score_ > 0.9
    two.save(tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").predict(X), one.predict(X))


@pytest.mark.parametrize("cv", [GroupKFold(3), list(GroupKFold(3).split(X, groups=LABELS))])
def test_it_agrees_with_scikit_learn(cv):
    ours = FastMarginRankerCV(SMALL, GRID, cv=cv, refit=True).fit(X, GRADES, groups=LABELS)
    with sklearn.config_context(enable_metadata_routing=True):
        theirs = GridSearchCV(SMALL, GRID, cv=cv).fit(X, GRADES, groups=LABELS)
    scores = (search.cv_results_["mean_test_score"] for search in (ours, theirs))
    assert_allclose(*scores, atol=0.02)  # our folds share their bins
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert ours.score(X, GRADES, groups=LABELS) == theirs.best_estimator_.score(
        X, GRADES, groups=LABELS
    )


def test_losses_and_widths_can_be_candidates():
    grid = {"loss": ["logistic", "boosting"], "margin_width": [0.25, 4]}
    search = FastMarginRankerCV(SMALL, grid, cv=2).fit(X, GRADES, GROUPS % 4, groups=LABELS)
    assert len(set(search.cv_results_["mean_test_score"])) == 4


@pytest.mark.parametrize(
    ("params", "groups", "message"),
    [
        ({}, None, "needs groups"),
        ({}, GROUPS % 3, "cv=5 needs as many groups"),
        ({"cv": list(ShuffleSplit(2).split(X))}, GROUPS, "rows of one query on both sides"),
        ({"param_grid": {"top_k": [1, 5]}}, GROUPS, "cannot vary top_k"),
    ],
)
def test_mistakes_are_refused(params, groups, message):
    with pytest.raises(ValueError, match=message):
        FastMarginRankerCV(**params).fit(X, GRADES, groups=groups)


def test_scikit_learn_without_routing_is_told_what_to_do():
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        cross_val_score(SMALL, X, GRADES, groups=GROUPS, cv=GroupKFold(2))
