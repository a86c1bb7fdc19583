"""A fit gives up threads while its cores are shared, and the model does not notice."""

import itertools
import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from fastmargin import FastMarginClassifier
from fastmargin._kernels.team import Team
from fastmargin._training import booster, crowding


def active_threads(monkeypatch, size, cores_at):
    """The team's threads in each of 300 rounds of a second, given the free cores at each."""
    clock = SimpleNamespace(now=0)
    team = SimpleNamespace(size=size, active=size)
    team.cores_granted = lambda: min(team.active, cores_at(clock.now))
    monkeypatch.setattr(crowding, "time", SimpleNamespace(monotonic=lambda: clock.now))
    watch, history = crowding.Crowding(team), []
    for clock.now in range(1, 301):
        before = team.active
        assert watch.resizes_team() == (team.active != before)
        history.append(team.active)
    return np.array(history)


def test_hiccups_and_small_losses_change_nothing(monkeypatch):
    assert (active_threads(monkeypatch, 2, lambda now: 1 if now % 5 == 0 else 2) == 2).all()
    assert (active_threads(monkeypatch, 64, lambda now: 62) == 64).all()


@pytest.mark.parametrize(("size", "cores"), [(2, 1), (16, 8)])
def test_a_crowded_team_shrinks_to_its_cores_and_seldom_tries_again(monkeypatch, size, cores):
    history = active_threads(monkeypatch, size, lambda now: cores)
    assert set(history) == {size, cores}
    assert np.mean(history == size) < 0.05


def test_the_threads_return_when_the_crowd_has_gone(monkeypatch):
    history = active_threads(monkeypatch, 4, lambda now: 1 if now < 30 else 4)
    assert history[10] == 1
    assert (history[100:] == 4).all()


def test_resizing_between_any_rounds_keeps_the_model(any_thread_count, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 6))
    y = np.digitize(X[:, 0] * X[:, 1] + rng.normal(size=len(X)), [-1, 1])
    options = {"n_estimators": 12, "subsample": 0.8, "early_stopping": True}
    expected = FastMarginClassifier(n_jobs=1, **options).fit(X, y)
    counts, seated, make_grower = itertools.cycle([1, 4, 2, 3]), set(), booster.make_grower

    def resize(self):
        self._team.active = next(counts)
        return True

    def record(*args):
        grower = make_grower(*args)
        seated.add(grower.n_threads)
        return grower

    monkeypatch.setattr(crowding.Crowding, "resizes_team", resize)
    monkeypatch.setattr(booster, "make_grower", record)
    model = FastMarginClassifier(n_jobs=4, **options).fit(X, y)
    assert seated >= {1, 2, 3}
    assert model.history_ == expected.history_
    assert np.array_equal(model.predict_proba(X), expected.predict_proba(X))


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
from fastmargin._kernels import threads
from fastmargin._kernels.team import Team
team = Team(2)
threads.Team = lambda size: team
X, seen = np.random.default_rng(0).normal(size=(20_000, 20)), set()
model = FastMarginRegressor(n_estimators=300)
model.fit(X, X[:, 0], callbacks=[lambda _: seen.add(team.active)])
assert 1 in seen
"""
    subprocess.run([sys.executable, "-P", "-c", script], check=True, timeout=120)
