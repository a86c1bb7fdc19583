import dataclasses
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference.losses import RISKS, SIGMOIDS, VALUES, entropy, root_risk
from scipy import stats
from scipy.special import expit, logit

from fastmargin.losses import analyze_loss, design_loss, get_loss

V = np.linspace(-8, 8, 333)
ETA = np.linspace(0.002, 0.998, 99)
DESIGNS = [
    ("logistic", {"risk": entropy}),
    ("logistic", {"inverse_link": expit}),
    ("logistic", {"inverse_link": lambda v: 0.5 + 0.5 * np.tanh(v / 2)}),
    ("logistic", {"inverse_link": lambda v: 1 / (1 + math.exp(-v))}),
    ("logistic", {"link": logit}),
    ("logistic", {"risk": entropy, "link": logit}),
    ("boosting", {"risk": root_risk}),
    ("boosting", {"inverse_link": SIGMOIDS["boosting"]}),
    ("exponential", {"risk": root_risk, "link": lambda eta: logit(eta) / 2}),
    ("savage", {"risk": RISKS["savage"], "inverse_link": SIGMOIDS["savage"]}),
]


@pytest.mark.parametrize(("name", "given"), DESIGNS)
def test_design_recovers_closed_forms(name, given):
    designed, known = design_loss(**given), get_loss(name)
    for method in "value", "gradient", "inverse_link":
        assert_allclose(getattr(designed, method)(V), getattr(known, method)(V), 1e-6, 1e-6)
    assert_allclose(designed.hessian(V), known.hessian(V), 1e-4, 1e-5)
    assert_allclose(designed.link(ETA), known.link(ETA), 0, 1e-6)
    assert_allclose(designed.minimum_risk(ETA), known.minimum_risk(ETA), 0, 1e-6)
    assert (designed.is_canonical, designed.is_convex) == (known.is_canonical, known.is_convex)


def test_a_bounded_link_goes_on_in_a_straight_line():
    loss = design_loss(risk=RISKS["squared"], link=lambda eta: 2 * eta - 1)
    assert_allclose(loss.value(V), np.where(V < -1, -4 * V, VALUES["squared_hinge"](V)), 0, 1e-6)
    assert loss.is_convex


def test_a_heavy_tail_is_integrated_to_infinity():
    student, v = stats.t(1.3), np.array([-1e6, -3, 0, 3, 1e3, 1e9])
    exact = (1.3 + v**2) / 0.3 * student.pdf(v) - v * student.sf(v)
    assert_allclose(design_loss(inverse_link=student.cdf).value(v), exact, 1e-6)


@pytest.mark.parametrize(
    ("given", "condition"),
    [
        ({}, "needs a risk"),
        ({"link": logit, "inverse_link": expit}, "not both"),
        ({"risk": lambda eta: eta * (1 - eta) ** 2}, "risk must be symmetric"),
        ({"risk": lambda eta: -entropy(eta)}, "strictly concave"),
        ({"risk": RISKS["hinge"]}, "strictly concave"),
        ({"risk": lambda eta: entropy(eta) + RISKS["hinge"](eta)}, "differentiable"),
        ({"risk": lambda eta: np.log(eta - 0.5)}, "finite"),
        ({"risk": entropy, "link": lambda eta: -logit(eta)}, "increasing"),
        ({"risk": entropy, "link": np.log}, "link must be symmetric"),
        ({"link": lambda eta: logit(eta) + np.sign(eta - 0.5)}, "continuous"),
        ({"inverse_link": lambda v: expit(-v)}, "increasing"),
        ({"inverse_link": lambda v: expit(v - 1)}, "symmetric"),
        ({"inverse_link": np.tanh}, "from 0 to 1"),
        ({"inverse_link": lambda v: 0.25 + expit(v) / 2}, "tend to 0 and 1"),
        ({"inverse_link": lambda v: np.heaviside(v, 0.5)}, "continuous"),
        ({"inverse_link": stats.cauchy.cdf}, "finite mean"),
        ({"inverse_link": lambda v: 0.5 + np.arctan(v) / np.pi}, "finite mean"),
    ],
)
def test_a_broken_condition_is_named(given, condition):
    with pytest.raises(ValueError, match=condition):
        design_loss(**given)


@pytest.mark.parametrize("name", VALUES)
def test_analysis_recovers_link_and_risk(name):
    found, known = analyze_loss(VALUES[name]), get_loss(name)
    assert_allclose(found.link(ETA), known.link(ETA), 0, 1e-6)
    assert_allclose(found.minimum_risk(ETA), known.minimum_risk(ETA), 0, 1e-6)
    assert found.is_canonical == known.is_canonical


@pytest.mark.parametrize(
    ("loss", "cause"),
    [(np.exp, "consistent"), (lambda v: np.maximum(0, -v), "consistent"), (np.negative, "no link")],
)
def test_analysis_refuses_a_loss_without_a_link(loss, cause):
    with pytest.raises(ValueError, match=cause):
        analyze_loss(loss)


@pytest.mark.parametrize(
    "change",
    [
        {"scale": 0},
        {"scale": np.nan},
        {"tail": ()},
        {"tail": (0.5,) * 10_000},
        {"density": (1.0, 2.0)},
        {"density": "text"},
        {"right_value": (np.inf, 0.0)},
        {"right_value": ((1.0,), (2.0,))},
    ],
)
def test_a_damaged_table_is_refused(change):
    with pytest.raises(ValueError, match=next(iter(change))):
        dataclasses.replace(get_loss("laplace"), **change)
