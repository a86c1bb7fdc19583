import copy
import dataclasses
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import losses as reference

from fastmargin._kernels.runtime.team import Team
from fastmargin._model.link import MARGIN, Link
from fastmargin.losses import Boosting, Exponential, Hinge, Logistic, get_loss

CANONICAL = ["logistic", "boosting", "gaussian", "laplace"]
CASES = [(name, 1.0) for name in reference.VALUES] + [(n, w) for n in CANONICAL for w in (0.3, 7)]
V = np.linspace(-6, 6, 200)  # misses the kinks at 0 and 1
ETA = np.linspace(0.01, 0.99, 50)
every_loss = pytest.mark.parametrize(("name", "width"), CASES)


@every_loss
def test_closed_forms(name, width, vector_path):
    loss = get_loss(name, width)
    assert loss.name == name
    assert_allclose(loss.value(V), width * reference.VALUES[name](V / width), 1e-12, 1e-8)
    if name in reference.SIGMOIDS:
        assert_allclose(loss.inverse_link(V), reference.SIGMOIDS[name](V / width), 0, 1e-8)
    if name in reference.RISKS:
        eta = np.append(ETA, [0, 1])
        assert_allclose(loss.minimum_risk(eta), width * reference.RISKS[name](eta), 0, 1e-12)


@every_loss
def test_derivatives_match_finite_differences(name, width):
    loss, h = get_loss(name, width), 1e-6
    assert_allclose(loss.gradient(V), (loss.value(V + h) - loss.value(V - h)) / (2 * h), 1e-6, 1e-6)
    slope = (loss.gradient(V + h) - loss.gradient(V - h)) / (2 * h)
    assert_allclose(loss.hessian(V), slope, 1e-6, 1e-6)
    assert loss.is_convex == (loss.hessian(V) >= 0).all()


@every_loss
def test_the_link_minimises_the_risk(name, width):
    loss = get_loss(name, width)
    v = loss.link(ETA)[:, None] + width * np.array([0, -1, -1e-2, 1e-2, 1])
    risks = ETA[:, None] * loss.value(v) + (1 - ETA[:, None]) * loss.value(-v)
    assert (risks.argmin(axis=1) == 0).all()
    assert_allclose(loss.minimum_risk(ETA), risks[:, 0])
    if loss.has_probabilities:
        assert_allclose(loss.inverse_link(v[:, 0]), ETA)
        error = loss.inverse_link(V) - 1
        assert np.allclose(loss.gradient(V), error, 0, 1e-14) == loss.is_canonical
    assert loss.is_canonical == (name in CANONICAL)


@every_loss
def test_losses_are_plain_immutable_values(name, width):
    loss = get_loss(name, width)
    before = loss.value(V)
    for twin in pickle.loads(pickle.dumps(loss)), copy.deepcopy(loss), dataclasses.replace(loss):
        assert twin == loss
        assert hash(twin) == hash(loss)
        assert_array_equal(twin.value(V), before)
    with pytest.raises(dataclasses.FrozenInstanceError):
        loss.margin_width = 2
    assert len(repr(loss)) < 60


@every_loss
def test_extreme_margins_give_numbers_and_nan_gives_nan(name, width):
    loss = get_loss(name, width)
    for function in loss.value, loss.gradient, loss.hessian:
        assert not np.isnan(function([-np.inf, -1e308, -1e30, 0, 1e30, 1e308, np.inf])).any()
        assert np.isnan(function(np.nan))
        assert function(np.empty((0, 3))).shape == (0, 3)


def test_far_tails_keep_their_relative_accuracy():
    assert_allclose(Logistic().value(700), np.exp(-700), 1e-14)
    assert_allclose(Boosting().value(1e200), 1e-200, 1e-14)
    assert_allclose(Boosting().gradient(1e100), -1e-200, 1e-14)
    assert Logistic(1e-200).value(-1e200) == Boosting(1e-200).value(-1e200) == 1e200
    assert np.isfinite(Exponential().value(-1e9))


@pytest.mark.parametrize("name", reference.SIGMOIDS)
@pytest.mark.parametrize("outputs", [1, 3, 11])
def test_probabilities(name, outputs, vector_path):
    scores = np.random.default_rng(0).normal(0, 2, (4500, outputs))
    got = Link(MARGIN, get_loss(name)).apply(scores, Team(2))
    assert_allclose(got, reference.probabilities(name, scores), 0, 1e-6)


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: get_loss("log"), ValueError, "one of"),
        (lambda: get_loss(np.exp), TypeError, "MarginLoss"),
        (lambda: get_loss("hinge", 2), ValueError, "hinge loss has no width"),
        (lambda: Logistic(0), ValueError, "margin_width"),
        (lambda: Logistic(np.nan), ValueError, "margin_width"),
        (lambda: Logistic("1"), TypeError, "margin_width"),
        (lambda: Logistic().link(1.5), ValueError, "probability"),
        (lambda: Hinge().inverse_link(0), ValueError, "no probabilities"),
        (
            lambda: Link(MARGIN, Logistic()).apply(np.zeros((2, 1), np.float32), Team(1)),
            ValueError,
            "float64",
        ),
    ],
)
def test_refusals(call, error, cause):
    with pytest.raises(error, match=cause):
        call()


def test_get_loss_keeps_or_replaces_the_width():
    assert get_loss(Boosting(3)) == Boosting(3.0) != Logistic(3.0)
    assert get_loss(Boosting(3), 1) == Boosting()
