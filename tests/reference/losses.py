"""The losses' closed forms, as the textbooks write them."""

import numpy as np
from scipy.special import expit, ndtr, softmax, xlogy


def entropy(eta):
    return -xlogy(eta, eta) - xlogy(1 - eta, 1 - eta)


def root_risk(eta):
    return 2 * np.sqrt(eta * (1 - eta))


VALUES = {
    "logistic": lambda v: np.logaddexp(0, -v),
    "boosting": lambda v: (np.sqrt(4 + v**2) - v) / 2,
    "exponential": lambda v: np.exp(-v),
    "hinge": lambda v: np.maximum(0, 1 - v),
    "squared_hinge": lambda v: np.maximum(0, 1 - v) ** 2,
    "squared": lambda v: (1 - v) ** 2,
    "savage": lambda v: expit(-2 * v) ** 2,
    "gaussian": lambda v: np.exp(-(v**2) / 2) / np.sqrt(2 * np.pi) - v * ndtr(-v),
    "laplace": lambda v: np.maximum(0, -v) + np.exp(-np.abs(v)) / 2,
}
SIGMOIDS = {
    "logistic": expit,
    "boosting": lambda v: 0.5 + v / (2 * np.sqrt(4 + v**2)),
    "exponential": lambda v: expit(2 * v),
    "squared_hinge": lambda v: np.clip((1 + v) / 2, 0, 1),
    "squared": lambda v: np.clip((1 + v) / 2, 0, 1),
    "savage": lambda v: expit(2 * v),
    "gaussian": ndtr,
    "laplace": lambda v: 0.5 - np.sign(v) * np.expm1(-np.abs(v)) / 2,
}
RISKS = {
    "logistic": entropy,
    "boosting": root_risk,
    "exponential": root_risk,
    "hinge": lambda eta: 1 - np.abs(2 * eta - 1),
    "squared_hinge": lambda eta: 4 * eta * (1 - eta),
    "squared": lambda eta: 4 * eta * (1 - eta),
    "savage": lambda eta: eta * (1 - eta),
}


def probabilities(name, scores):
    if scores.shape[1] == 1:
        return SIGMOIDS[name](np.hstack([-scores, scores]))
    if name == "logistic":
        return softmax(scores, axis=1)
    shares = SIGMOIDS[name](scores)
    shares[shares.sum(axis=1) == 0] = 1
    return shares / shares.sum(axis=1, keepdims=True)


def weighted_quantile(values, weight, level):
    if not len(values):
        return 0.0
    order = np.argsort(values)
    values, reached = values[order], np.cumsum(weight[order])
    first, last = (
        np.searchsorted(reached, level * reached[-1], side) for side in ("left", "right")
    )
    return values[first] / 2 + values[last] / 2
