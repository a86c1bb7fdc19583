"""Metrics and smooth losses of a target y and a prediction p, with a parameter a."""

import numpy as np
from scipy import special


def tweedie(y, p, a):
    if a == 1:
        return p - y * np.log(p)
    if a == 2:
        return y / p + np.log(p)
    return p ** (2 - a) / (2 - a) - y * p ** (1 - a) / (1 - a)


FORMULAS = {
    "squared": lambda y, p, a: (p - y) ** 2,
    "absolute": lambda y, p, a: abs(p - y),
    "relative": lambda y, p, a: abs(p - y) / np.maximum(abs(y), a),
    "squared_log": lambda y, p, a: (np.log1p(p) - np.log1p(y)) ** 2,
    "pinball": lambda y, p, a: np.maximum(a * (y - p), (a - 1) * (y - p)),
    "expectile": lambda y, p, a: np.where(y > p, a, 1 - a) * (p - y) ** 2,
    "hinge": lambda y, p, a: np.maximum(1 - (2 * y - 1) * p, 0),
    "huber": lambda y, p, a: special.huber(a, p - y),
    "pseudo_huber": lambda y, p, a: special.pseudo_huber(a, p - y),
    "fair": lambda y, p, a: a**2 * (abs(p - y) / a - np.log1p(abs(p - y) / a)),
    "tweedie": tweedie,
    "gamma_deviance": lambda y, p, a: 2 * (np.log((p + a) / y) + y / (p + a) - 1),
    "shifted_gamma_deviance": lambda y, p, a: FORMULAS["gamma_deviance"](y + a, p, a),
    "cross_entropy": lambda y, p, a: (
        -special.xlogy(y, p.clip(a)) - special.xlogy(1 - y, (1 - p).clip(a))
    ),
    "error": lambda y, p, a: np.where(p > a, 1 - y, y),
}


def areas(scores, is_positive, weight):
    """The AUC from every pair of rows, and the mean of the precision at each positive row."""
    positives, negatives = weight * is_positive, weight * ~is_positive
    wins = (1 + np.sign(scores[:, None] - scores)) / 2
    at_or_above = scores >= scores[:, None]
    precisions = (at_or_above @ positives) / (at_or_above @ weight)
    auc = positives @ wins @ negatives / (positives.sum() * negatives.sum())
    return auc, positives @ precisions / positives.sum()
