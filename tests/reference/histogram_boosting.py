"""The paper's algorithm, one model at a time and at its true width."""

import numpy as np


def bin_sums(codes, sizes, values):
    """From (features, rows) codes and (rows, lanes) values to (bins, lanes)."""
    return np.concatenate(
        [(c == np.arange(size)[:, None]) @ values for c, size in zip(codes, sizes, strict=True)]
    )


def boost(codes, signs, weight, loss, n_rounds, rate):
    """The training scores after each round, from (features, rows) codes and labels of ±1."""
    scores = np.full(len(signs), loss.link(np.average(signs > 0, weights=weight)))
    for _ in range(n_rounds):
        target = -signs * loss.gradient(signs * scores)
        fits = [
            np.bincount(column, weight * target)[column] / np.bincount(column, weight)[column]
            for column in codes
        ]
        scores = scores + rate * min(fits, key=lambda fit: weight @ (target - fit) ** 2)
        yield scores
