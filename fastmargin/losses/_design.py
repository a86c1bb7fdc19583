"""Design a loss from its minimum risk and its link (Masnadi-Shirazi and Vasconcelos, 2010).

For u ≥ 0, let q(u) = f⁻¹(−u) be the tail and D(u) = C′(q(u)) = φ(−u) − φ(u) the gap. The paper's
formula then gives φ′(u) = −q D′ and φ′(−u) = −(1 − q) D′, and a canonical loss has D(u) = u.
"""

import functools
from collections.abc import Callable

import numpy as np

from fastmargin._kernels.objectives.curve import CELLS_PER_DOUBLING, knots
from fastmargin.losses._conditions import check_link, check_risk, check_sigmoid
from fastmargin.losses._numerics import Function, bisect, derivative, on_arrays
from fastmargin.losses._table import TabulatedLoss

LEAST_TAIL = 2.0**-100  # a table ends at this probability,
MOST_DOUBLINGS = 40  # or this far out if the tail is heavy


def design_loss(
    *,
    risk: Callable | None = None,
    link: Callable | None = None,
    inverse_link: Callable | None = None,
    name: str = "designed",
) -> TabulatedLoss:
    """The Bayes-consistent loss that has this minimum risk and this link.

    Give the risk with the link or its inverse. Or give just one of the three, for the canonical
    loss, in which either half fixes the other. The functions are called here and never again.

    Parameters
    ----------
    risk : callable, optional
        The minimum conditional risk C(η): strictly concave, differentiable and symmetric about ½.
    link : callable, optional
        The score f(η) for a probability: increasing, with f(1 − η) = −f(η).
    inverse_link : callable, optional
        The sigmoid f⁻¹(v): a symmetric distribution function. Without a risk, its mean must
        be finite.
    name : str

    Raises
    ------
    ValueError
        If a function breaks one of these conditions, which the message names.
    """
    if link is not None and inverse_link is not None:
        raise ValueError("Give link or inverse_link, not both: each fixes the other.")
    if risk is None and link is None and inverse_link is None:
        raise ValueError("design_loss needs a risk, a link or an inverse_link.")
    least = LEAST_TAIL
    if risk is not None:
        risk = on_arrays(risk, "risk")
        check_risk(risk)
        least = _least_differentiable(risk)
    if inverse_link is not None:
        scale, u, tail = _tail_of_sigmoid(on_arrays(inverse_link, "inverse_link"), least)
    elif link is not None:
        link = on_arrays(link, "link")
        check_link(link)
        scale, u, tail = _tail_of_link(lambda q: -link(q), least)
    else:
        assert risk is not None
        scale, u, tail = _tail_of_link(functools.partial(_risk_slope, risk), least)
    tail[0] = 0.5
    tail = np.minimum.accumulate(tail)
    if risk is None:
        return _tabulate(scale, u, tail, u, _area_beyond(u, tail), name)
    gap = _risk_slope(risk, tail)
    gap[0] = 0
    if np.allclose(gap, u, rtol=1e-5, atol=1e-8 * scale):
        gap = u
    return _tabulate(scale, u, tail, gap, float(risk(tail[-1]) - tail[-1] * gap[-1]), name)


def _risk_slope(risk: Function, q: np.ndarray, relative_step: float = 0.02) -> np.ndarray:
    return derivative(risk, q, relative_step * q)


def _least_differentiable(risk: Function) -> float:
    """The probability below which rounding in the user's formula would spoil its derivative."""
    q = np.geomspace(0.25, LEAST_TAIL, 400)
    slope = _risk_slope(risk, q)
    agrees = np.abs(_risk_slope(risk, q, 0.013) - slope) < 1e-7 * slope
    agrees[q > 1e-3] = True  # rounding is not the cause up here
    return float(q[-1] if agrees.all() else q[agrees.argmin() - 1])


def _grid(quartile: float, end: float) -> tuple[float, np.ndarray]:
    """A scale near the quartile that puts the last knot at the end, where there may be a kink."""
    doublings = np.log2(1 + end / quartile)
    if not doublings < MOST_DOUBLINGS:
        doublings, end = MOST_DOUBLINGS, quartile * 2.0**MOST_DOUBLINGS
    unit = knots(int(np.ceil(doublings * CELLS_PER_DOUBLING)))
    scale = float(end / unit[-1])
    return scale, scale * unit


def _tail_of_link(distance: Function, least: float) -> tuple[float, np.ndarray, np.ndarray]:
    """Invert u = −f(q)."""
    q = np.geomspace(0.25, least, 100)
    reach = distance(q)
    usable = np.logical_and.accumulate(np.isfinite(reach))
    scale, u = _grid(reach[0], reach[usable][-1])
    low = np.log(q[usable][-1])
    return scale, u, np.exp(bisect(lambda x: distance(np.exp(x)) > u, low + 0 * u, np.log(0.5)))


def _tail_of_sigmoid(sigmoid: Function, least: float) -> tuple[float, np.ndarray, np.ndarray]:
    check_sigmoid(sigmoid)

    def distance(q: float) -> float:
        return float(np.exp(bisect(lambda x: sigmoid(-np.exp(x)) > q, -80.0, 80.0)))

    # A formula such as ½ + ½ tanh(v) has only the few bits that survive its subtraction.
    far_tail = sigmoid(-distance(1e-10) * np.linspace(0.999, 1, 9))
    if (far_tail * 2.0**56 % 1 == 0).all():
        least = max(least, 1e-13)
    scale, u = _grid(distance(0.25), distance(least))
    return scale, u, np.maximum(sigmoid(-u), least / 2)


def _area_beyond(u: np.ndarray, tail: np.ndarray) -> float:
    """The tail's integral past the table, were it to go on as a power of u."""
    earlier = max(len(u) - 1 - CELLS_PER_DOUBLING, 1)
    power = np.log(tail[earlier] / tail[-1]) / np.log(u[-1] / u[earlier])
    if not power > 1.02:
        raise ValueError(
            "A canonical loss needs a sigmoid with a finite mean, but the tail of this one falls "
            f"only as |v|^−{power:.2f}, which makes the loss infinite. Give a risk as well."
        )
    return float(tail[-1] * u[-1] / (power - 1))


def _tabulate(
    scale: float, u: np.ndarray, tail: np.ndarray, gap: np.ndarray, last_value: float, name: str
) -> TabulatedLoss:
    from scipy.interpolate import make_interp_spline

    steps = np.diff(u)
    # A cubic cannot overshoot if its end slopes are within three times its mean slope.
    fall = -np.diff(tail) / steps
    steepest = 3 * np.minimum(np.append(fall, np.inf), np.insert(fall, 0, np.inf))
    density = np.clip(-make_interp_spline(u, tail, k=5)(u, 1), 0, steepest)
    if gap is u:
        gap_1, gap_2 = np.ones_like(u), np.zeros_like(u)
    else:
        spline = make_interp_spline(u, gap, k=5)
        resolved = spline(u, 1) > 1e-9 * gap / (scale + u)
        gap_1, gap_2 = spline(u, 1) * resolved, spline(u, 2) * resolved
    gradient, hessian = -tail * gap_1, density * gap_1 - tail * gap_2
    drops = -steps * (gradient[:-1] + gradient[1:]) / 2 + steps**2 * np.diff(hessian) / 12
    value = np.cumsum(np.append(drops, last_value)[::-1])[::-1]
    right, wrong = (value, gradient, hessian), (value + gap, -gap_1 - gradient, hessian + gap_2)
    columns = [tuple(column.tolist()) for column in (tail, density, *right, *wrong)]
    return TabulatedLoss(scale, *columns, name=name)  # type: ignore[misc, arg-type]
