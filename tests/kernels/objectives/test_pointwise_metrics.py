import numpy as np
import pytest
from reference.metrics import FORMULAS

from fastmargin._data.sums import finish
from fastmargin._kernels.objectives import pointwise_metrics
from fastmargin._kernels.runtime import paths
from fastmargin._kernels.runtime.cluster import LOCAL
from fastmargin._kernels.runtime.team import Team

N_ROWS = 13_001


def total(formula, parameters, predictions, y, weight=None, threads=1, least=-np.inf):
    team, parts = Team(threads), (np.array(each, float) for each in (parameters, predictions, y))
    totals = paths.fastest(pointwise_metrics).total(formula, *parts, weight, 0.25, team, least)
    assert team.last_size == threads
    return finish(totals, LOCAL)[0]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("n_outputs", "n_targets"), [(1, 1), (3, 1), (3, 3)])
@pytest.mark.parametrize("formula", pointwise_metrics.FORMULAS)
def test_each_formula_on_any_path_and_team(formula, n_outputs, n_targets, weighted):
    rng = np.random.default_rng(0)
    predictions, y = (rng.uniform(0.01, 0.99, (n, N_ROWS)) for n in (n_outputs, n_targets))
    if formula in ("error", "cross_entropy"):
        y[:, ::2] = y[:, ::2].round()
    elif formula not in ("squared_log", "tweedie", "gamma_deviance", "shifted_gamma_deviance"):
        predictions, y = 4 * predictions - 2, 4 * y - 2
    parameters = ([1.3, 1, 2] if formula == "tweedie" else [0.3, 0.6, 0.9])[:n_outputs]
    weight = rng.uniform(0, 5, N_ROWS) if weighted else None
    outputs = zip(np.broadcast_to(y, predictions.shape), predictions, parameters, strict=True)
    losses = np.mean([FORMULAS[formula](*each) for each in outputs], axis=0)
    found = set()
    for path in paths.AVAILABLE:
        with paths.use(path):
            found |= {total(formula, parameters, predictions, y, weight, n) for n in (1, 2, 3)}
    expected = losses @ weight / 4 if weighted else losses.sum()
    assert list(found) == [pytest.approx(expected, 1e-12)]


def test_certain_predictions_and_ties_with_the_threshold(vector_path):
    assert total("cross_entropy", [1e-15], [[0, 1]], [[0, 1]]) == 0
    assert total("cross_entropy", [1e-15], [[0, 1]], [[1, 0]]) == pytest.approx(-2 * np.log(1e-15))
    assert total("tweedie", [1], [[-1]], [[2]], least=0.5) == pytest.approx(0.5 - 2 * np.log(0.5))
    assert total("error", [0.5], [[0.5, 0.5, 0.5]], [[0, 0, 1]]) == 1


@pytest.mark.parametrize(("n_parameters", "shape"), [(2, (1, 5)), (3, (2, 5)), (3, (1, 4))])
def test_shapes_that_do_not_match_are_refused(n_parameters, shape):
    with pytest.raises(ValueError, match="do not match"):
        total("squared", np.zeros(n_parameters), np.zeros((3, 5)), np.zeros(shape))
