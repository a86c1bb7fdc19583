"""A fit gives up threads while its cores are shared, and the model does not notice."""

import itertools
import os
import subprocess
import sys
import time

import numpy as np
import pytest

from fastmargin import FastMarginClassifier, FastMarginRegressor
from fastmargin._kernels.binning.samples import run_tasks
from fastmargin._kernels.runtime.backoff import Backoff
from fastmargin._kernels.runtime.team import Team
from fastmargin._training import plain_trees
from fastmargin.compat import lightgbm


def active_threads(size, cores_at):
    """The team's threads in each of 300 rounds of a second, given the free cores at each."""
    backoff, history = Backoff(), [size]
    for now in range(1, 301):
        history.append(backoff.threads(size, history[-1], min(history[-1], cores_at(now)), now))
    return np.array(history[1:])


def test_hiccups_and_small_losses_change_nothing():
    assert (active_threads(2, lambda now: 1 if now % 5 == 0 else 2) == 2).all()
    assert (active_threads(64, lambda now: 62) == 64).all()


@pytest.mark.parametrize(("size", "cores"), [(2, 1), (16, 8)])
def test_a_team_on_shared_cores_shrinks_to_its_cores_and_seldom_tries_again(size, cores):
    history = active_threads(size, lambda now: cores)
    assert set(history) == {size, cores}
    assert np.mean(history == size) < 0.05


def test_the_threads_return_when_the_cores_are_free():
    history = active_threads(4, lambda now: 1 if now < 30 else 4)
    assert history[10] == 1
    assert (history[100:] == 4).all()


def table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 6))
    return X, np.digitize(X[:, 0] * X[:, 1] + rng.normal(size=len(X)), [-1, 1])


def classes(n_jobs):
    model = FastMarginClassifier(n_estimators=12, subsample=0.8, early_stopping=True, n_jobs=n_jobs)
    return model.fit(*table()).predict_proba(table()[0]).tobytes(), model.history_


def quantiles(n_jobs):
    X, _ = table()
    model = FastMarginRegressor(n_estimators=12, loss="quantile", quantile=0.3, n_jobs=n_jobs)
    return model.fit(X, X[:, 0] * X[:, 1]).predict(X).tobytes()


def folds_that_share_a_team(n_jobs):
    return lightgbm.cv({"num_threads": n_jobs}, lightgbm.Dataset(*table()), 6, nfold=3)


@pytest.mark.parametrize("fit", [classes, quantiles, folds_that_share_a_team])
def test_resizing_between_any_rounds_keeps_the_model(fit, any_thread_count, monkeypatch):
    expected = fit(1)
    counts, sizes, make_grower = (
        itertools.cycle([1, 4, 4, 2, 2, 3, 1]),
        set(),
        plain_trees.make_grower,
    )

    def record(*args):
        grower = make_grower(*args)
        sizes.add(grower.n_threads)
        return grower

    monkeypatch.setattr(Backoff, "threads", lambda *_: next(counts))
    monkeypatch.setattr(plain_trees, "make_grower", record)
    assert fit(4) == expected
    assert sizes >= {1, 2, 3}


def test_a_team_has_one_backoff_whose_clock_runs_only_in_jobs(monkeypatch):
    team, calls = Team(2), []
    monkeypatch.setattr(Backoff, "threads", lambda self, *facts: calls.append((self, facts)) or 2)

    def rounds():
        team.adapt()
        time.sleep(0.01)
        team.adapt()
        run_tasks(lambda task: time.sleep(0.02), 1, team)
        team.adapt()

    team.hold(rounds)
    before, after_idling, after_a_job = (facts[-1] for _, facts in calls)
    assert before == after_idling < after_a_job
    assert len({backoff for backoff, _ in calls}) == 1


def test_a_team_keeps_a_thread():
    with pytest.raises(ValueError, match="active thread"):
        Team(2).active = 0


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_two_threads_on_one_core_become_one():
    script = """
import os
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
import numpy as np
from fastmargin import FastMarginRegressor
from fastmargin._kernels.runtime import threads
from fastmargin._kernels.binning.samples import run_tasks
from fastmargin._kernels.runtime.team import Team
team = Team(2)
threads.Team = lambda size: team
X, seen = np.random.default_rng(0).normal(size=(20_000, 20)), set()
model = FastMarginRegressor(n_estimators=10_000)  # enough for a coarse clock too
model.fit(X, X[:, 0] + X[::-1, 1], callbacks=[lambda _: seen.add(team.active) or 1 in seen])
assert 1 in seen
"""
    subprocess.run([sys.executable, "-P", "-c", script], check=True, timeout=120)
