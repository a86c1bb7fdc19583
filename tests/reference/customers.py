"""A made-up table of customers, with several things to predict about them."""

import functools
import itertools

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

NUMBERS = ["age", "monthly spend", "visits", "tenure", "score", "noise"]
N_TRAIN, N_VALID, N_TEST = 3000, 1000, 6000


@functools.cache
def _table():
    rng = np.random.default_rng(7)
    n = N_TRAIN + N_VALID + N_TEST
    a, b, c, d, e, f = rng.normal(size=(6, n))
    region, plan = rng.integers(12, size=n), rng.integers(3, size=n)
    frame = pd.DataFrame(
        {
            "age": np.round(40 + 10 * a),
            "monthly spend": np.exp(3 + b / 2),
            "visits": np.floor(np.exp(1 + c / 2)),
            "tenure": np.where(rng.random(n) < 0.15, np.nan, d),
            "score": e,
            "noise": f,
            "region": pd.Categorical.from_codes(region, [f"r{k}" for k in range(12)]),
            "plan": pd.Categorical.from_codes(plan, ["basic", "plus", "pro"]),
        }
    )
    signal = a + np.sin(2 * b) - 0.6 * c + 0.7 * d * (e > 0) + rng.normal(size=12)[region] / 2
    chances = softmax(np.column_stack([signal, e - b, plan - 1.0, 0 * a]), axis=1)
    targets = {
        "churn": (rng.random(n) < expit(signal)).astype(int),
        "fraud": (rng.random(n) < expit(signal - 2.5)).astype(int),
        "segment": (rng.random(n)[:, None] > chances.cumsum(axis=1)).sum(axis=1),
        "value": 10 + 2 * signal + 2 * rng.normal(size=n),
        "claims": rng.poisson(np.exp(signal / 3)).astype(float),
        "cost": rng.gamma(3, np.exp(signal / 3)),
        "share": expit(signal + rng.normal(size=n)),
    }
    return frame, targets


def customers(target, categories=False):
    """(X, y) for training, validation and test. X is an array unless it has categories."""
    frame, targets = _table()
    X = frame if categories else frame[NUMBERS].to_numpy()
    cuts = [0, N_TRAIN, N_TRAIN + N_VALID, len(frame)]
    return [(X[a:b].copy(), targets[target][a:b].copy()) for a, b in itertools.pairwise(cuts)]
