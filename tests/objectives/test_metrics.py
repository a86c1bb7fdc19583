import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import average_precision_score, roc_auc_score

from fastmargin._data.targets import Targets
from fastmargin._kernels.runtime.team import Team
from fastmargin._objectives import class_metrics, metrics
from fastmargin._objectives.classification import classification_objective
from fastmargin._objectives.regression import regression_objective
from fastmargin._objectives.targets import WeightedTargets
from fastmargin.losses import Logistic


def class_rows(y, scores, weight=None):
    targets = WeightedTargets(Targets(np.array(y, np.int32), weight), Team(1))
    objective = classification_objective(Logistic(), len(scores))
    return metrics.EvalSet(objective, targets, np.array(scores, float))


def test_areas_of_many_classes_are_scikit_learns():
    rng = np.random.default_rng(0)
    y, weight = rng.choice(3, 300, p=[0.1, 0.3, 0.6]), rng.uniform(1, 9, 300)
    truths = y[:, None] == np.arange(3)
    scores = truths * [3, 1, 0] + rng.normal(size=(300, 3))
    rows, chances = class_rows(y, scores.T.copy(), weight), softmax(scores, axis=1)
    for measure, theirs, average in [
        (class_metrics.area_under("roc"), roc_auc_score, "macro"),
        (class_metrics.area_under("roc", by_share=True), roc_auc_score, "weighted"),
        (class_metrics.area_under("stepped_precision"), average_precision_score, "macro"),
    ]:
        expected = theirs(truths, chances, average=average, sample_weight=weight)
        assert measure(rows) == pytest.approx(expected, 1e-12)


def test_the_areas_of_one_class():
    rows = class_rows([0, 0], [[1, 2]])
    assert np.isnan(class_metrics.area_under("roc")(rows))
    assert class_metrics.area_under("roc", undefined=1.0)(rows) == 1


def test_a_class_that_ties_with_the_true_one_is_ahead_of_it():
    rows = class_rows([0, 0, 0, 0], [[3, 2, 2, 1], [2, 2, 2, 2], [1, 1, 2, 3]])
    assert [class_metrics.top_k_error(k)(rows) for k in (1, 2, 3)] == [0.75, 0.5, 0]


def test_a_sum_is_in_the_units_of_the_weights():
    targets = WeightedTargets(Targets(np.array([1.0, 3]), np.array([10.0, 100])), Team(1))
    rows = metrics.EvalSet(regression_objective(), targets, np.zeros((1, 2)))
    assert metrics.sum_of(metrics.pointwise("absolute"))(rows) == pytest.approx(310)
