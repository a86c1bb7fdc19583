"""Seeded draws of small, awkward problems, on which a drop-in and its peer must agree.

Columns have a few distinct values, so both make the same bins. Every number is a float32, as the
peers hold it. DIFFERENTIAL_SEEDS multiplies the number of draws.
"""

import os
import warnings
import zlib

import numpy as np

MORE_SEEDS = int(os.environ.get("DIFFERENTIAL_SEEDS", "1"))


class Draw:
    def __init__(self, name, seed):
        self.seed, self.rng = seed, np.random.default_rng([zlib.crc32(name.encode()), seed])
        self.n_rows = self.one_of(40, 61, 200)

    def __repr__(self):
        return f"seed {self.seed}"

    def one_of(self, *options):
        return options[self.rng.integers(len(options))]

    def some_of(self, **options):
        """About a third of the parameters, each at one of its values."""
        chosen = [name for name in options if self.rng.random() < 0.35]
        return {name: self.one_of(*options[name]) for name in chosen}

    def column(self):
        n_values = self.one_of(1, 2, 3, 5)
        values = self.rng.permutation(self.n_rows) % n_values + 1.0
        if n_values > 2 and self.one_of(False, False, True):
            values[values == 2] = np.nan
        return values[:, None]

    def labels(self, kind, X, n_classes=3):
        effects = self.rng.normal(size=6)[np.nan_to_num(X[:, 0]).astype(int)]
        signal = effects + self.rng.normal(size=len(X))
        if kind == "real":
            y = self.one_of(signal, signal.round(), 1000 * signal + 500, signal**3, signal > 0)
        elif kind == "positive":
            y = self.one_of(np.exp(signal), np.ceil(np.exp(signal)), 1000 * np.exp(2 * signal))
        elif kind == "counts":
            y = self.rng.poisson(self.one_of(0.05, 1, 50) * np.exp(signal))
            y[0] += 1
        elif kind == "binary":
            y = signal > self.one_of(0, 0, 0, 2, -np.inf, np.inf)
        elif kind == "shares":
            y = self.one_of(1 / (1 + np.exp(-signal)), signal.clip(0, 1), signal > 0)
        else:
            y = (signal + 1).clip(0, n_classes - self.one_of(1, 1, 2)).round()
        return single(y)

    def weights(self):
        uneven, whole = self.rng.lognormal(size=self.n_rows), self.rng.integers(4, size=self.n_rows)
        whole[0] += 1
        weight = self.one_of(None, None, uneven, uneven / 20, whole + 1, whole)
        return None if weight is None else single(weight)

    def scores(self, n_outputs=1, low=-3.0, high=3.0):
        """With or without ties."""
        scores = self.rng.uniform(low, high, (self.n_rows, n_outputs)).squeeze()
        return single(self.one_of(scores, np.ceil(2 * scores) / 2, np.full_like(scores, high)))


def check_draws(name, count, check):
    """Rounding settles a tie in either way, so one draw in each full hundred may differ.

    `check` returns False to pass a draw over. Returns the share of those that it did not.
    """
    compared, failures = [], []
    for seed in range(count * MORE_SEEDS):
        try:
            compared.append(check(Draw(name, seed)) is not False)
        except AssertionError as error:
            failures.append(error)
    print(f"{name}: {len(failures)} differ, {sum(compared)} agree")
    if len(failures) > count * MORE_SEEDS // 100:
        raise failures[0]
    return np.mean(compared)


def single(values):
    return np.asarray(values, np.float32).astype(np.float64)


def outcome(call, errors):
    """What the call returns, or None if it is refused."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return call()
        except errors:
            return None


def assert_close(ours, theirs, context, tolerance=1e-4):
    """Relative to the largest value. What is not finite on one side must not be on the other."""
    ours, theirs = np.asarray(ours, np.float64), np.asarray(theirs, np.float64)
    ours, theirs = (np.where(np.isfinite(each), each, np.nan) for each in (ours, theirs))
    atol = tolerance * max(np.nan_to_num(abs(theirs)).max(), 0.05)
    np.testing.assert_allclose(ours, theirs, 0, atol, err_msg=repr(context))
