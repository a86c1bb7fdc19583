"""Survival losses and concordance, straight from their definitions."""

import numpy as np
from scipy import stats
from scipy.special import logsumexp

DISTRIBUTIONS = {"normal": stats.norm, "logistic": stats.logistic, "extreme": stats.gumbel_l}


def cox(time, event, weight, scores):
    """The summed loss, and its first and second derivative in each score."""
    logs = np.where(time >= time[event, None], scores + np.log(weight), -np.inf)
    totals = logsumexp(logs, axis=1)
    shares, counts = np.exp(logs - totals[:, None]), weight[event]
    loss = counts @ (totals - scores[event])
    return loss, counts @ shares - weight * event, counts @ (shares * (1 - shares))


def failure_time(name, scale, lower, upper, scores):
    """Each row's loss. The tail that holds the interval is the one to subtract in."""
    law = DISTRIBUTIONS[name]
    with np.errstate(all="ignore"):
        low, high = (np.log(lower) - scores) / scale, (np.log(upper) - scores) / scale
        above = law.logsf(low) + np.log(-np.expm1(law.logsf(high) - law.logsf(low)))
        below = law.logcdf(high) + np.log(-np.expm1(law.logcdf(low) - law.logcdf(high)))
        exact = law.logpdf(low) - np.log(scale * lower)
    return -np.where(lower == upper, exact, np.where(low > 0, above, below))


def concordance(lower, upper, weight, risks):
    is_earlier = (upper[:, None] < lower) | ((upper[:, None] == lower) & (lower < upper))
    pairs = is_earlier * np.outer(weight, weight)
    return (pairs * (np.sign(risks[:, None] - risks) + 1) / 2).sum() / pairs.sum()


def intervals(rng, n_rows):
    """Exact times and the three kinds of censoring."""
    time, kind = rng.lognormal(size=n_rows), rng.integers(4, size=n_rows)
    wider = time * (1 + 10 ** rng.uniform(-2, 1, n_rows))
    return np.stack([np.where(kind == 1, 0, time), np.choose(kind, [time, time, np.inf, wider])])
