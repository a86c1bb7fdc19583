"""The conditions under which a risk and a link make a Bayes-consistent loss."""

import numpy as np

from fastmargin.losses._numerics import Function

_ETA = np.arange(1, 2048) / 2048  # symmetric, and exact in binary


def _require(holds: np.ndarray, condition: str, symbol: str, points: np.ndarray) -> None:
    if not holds.all():
        raise ValueError(f"{condition}, which fails at {symbol} = {points[holds.argmin()]:.4g}.")


def check_risk(risk: Function) -> None:
    values = risk(_ETA)
    _require(np.isfinite(values), "The risk must be finite", "η", _ETA)
    size = np.abs(values).max()
    symmetric = np.abs(values - values[::-1]) <= 1e-9 * size
    _require(symmetric, "The risk must be symmetric, C(η) = C(1 − η)", "η", _ETA)
    bends = -np.diff(values, 2)
    concave = "The risk must be strictly concave (J = −C strictly convex)"
    _require(bends > 4e-15 * size, concave, "η", _ETA[1:-1])
    # A kink bends one or two points of the grid far more than their neighbours.
    smooth = bends[2:-2] < 4 * np.maximum(bends[:-4], bends[4:])
    _require(smooth, "The risk must be differentiable", "η", _ETA[3:-3])


def check_link(link: Function) -> None:
    values = link(_ETA)
    _require(np.isfinite(values), "The link must be finite between 0 and 1", "η", _ETA)
    _require(np.diff(values) > 0, "The link must be strictly increasing", "η", _ETA)
    symmetric = np.abs(values + values[::-1]) <= 1e-8 * np.abs(values).max()
    _require(symmetric, "The link must be symmetric, f(1 − η) = −f(η)", "η", _ETA)
    rises = np.diff(values)
    gradual = rises[1:-1] < 8 * np.maximum(rises[:-2], rises[2:])
    gradual[1:-1] &= rises[2:-2] < 8 * np.maximum(rises[:-4], rises[4:])
    _require(gradual, "The link must be continuous, or it has no inverse", "η", _ETA[1:-2])


def check_sigmoid(sigmoid: Function) -> None:
    positive = np.geomspace(1e-30, 1e30, 4000)
    v = np.concatenate([-positive[::-1], [0], positive])
    values = sigmoid(v)
    defined = ~np.isnan(values)  # a formula may overflow once its value is settled
    _require(defined[v == 0], "The inverse link must be a number", "v", np.zeros(1))
    v, values = v[defined & defined[::-1]], values[defined & defined[::-1]]
    _require(np.abs(values - 0.5) < 0.5 + 1e-12, "The inverse link must be from 0 to 1", "v", v)
    _require(np.diff(values) > -1e-12, "The inverse link must be increasing", "v", v)
    symmetric = np.abs(values + values[::-1] - 1) <= 1e-9
    _require(symmetric, "The inverse link must be symmetric, f⁻¹(−v) = 1 − f⁻¹(v)", "v", v)
    _require(values[:1] < 1e-6, "The inverse link must tend to 0 and 1", "v", v)
    _require(np.diff(values) < 0.1, "The inverse link must be continuous", "v", v)
    flat = (np.diff(values) <= 0) & (np.abs(np.abs(values[1:] - 0.5) - 0.25) < 0.25 - 1e-6)
    _require(~flat, "The inverse link must be strictly increasing", "v", v)
