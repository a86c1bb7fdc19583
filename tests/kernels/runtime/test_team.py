import os
import subprocess
import sys

import pytest
from threadpoolctl import threadpool_limits

from fastmargin._kernels.runtime import threads
from fastmargin._kernels.runtime.team import Team


def test_hold_returns_the_result_and_passes_errors_on():
    team = Team(3)
    with pytest.raises(ZeroDivisionError):
        team.hold(lambda: 1 / 0)
    assert team.hold(lambda: team.size) == 3


def test_a_team_inside_a_team_shrinks():
    inner = Team(4)
    assert Team(2).hold(lambda: inner.hold(lambda: inner.size)) == 1
    assert inner.size == 4


def test_n_jobs_obeys_the_cpus_and_threadpoolctl(monkeypatch):
    monkeypatch.setattr(threads, "usable_cpus", lambda physical: 4 if physical else 8)
    with threadpool_limits(16, "openmp"):
        assert [threads.thread_count(n) for n in (None, -1, -3, -99, 3, 99)] == [4, 8, 6, 1, 3, 8]
    with threadpool_limits(1, "openmp"):
        assert [threads.thread_count(n) for n in (None, -1)] == [1, 1]


def test_a_fit_copes_with_fewer_threads_than_it_asked_for():
    script = """
import numpy as np, fastmargin._kernels.runtime.threads
fastmargin._kernels.runtime.threads.usable_cpus = lambda physical: 8
X = np.random.default_rng(0).normal(size=(20_000, 5))
from fastmargin import FastMarginRegressor
one, many = (FastMarginRegressor(n_estimators=5, n_jobs=n).fit(X, X[:, 0]) for n in (1, 8))
assert np.array_equal(one.predict(X), many.predict(X))
"""
    limited = {**os.environ, "OMP_THREAD_LIMIT": "3"}
    subprocess.run([sys.executable, "-P", "-c", script], env=limited, check=True, timeout=120)
