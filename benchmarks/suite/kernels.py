"""Each kernel alone, on the inputs that a fit gives it."""

import functools
from dataclasses import dataclass

import numpy as np

from fastmargin._data.binned import Bins
from fastmargin._data.binning import apply_bins, learn_bins
from fastmargin._data.reader import Given, Prepared
from fastmargin._kernels.boosting.grown import Router
from fastmargin._kernels.runtime.cluster import LOCAL
from fastmargin._kernels.runtime.team import Team
from fastmargin._kernels.runtime.threads import team_for
from fastmargin._training.session import Booster
from fastmargin._data.sharding import Rows
from fastmargin._training.settings import TreeSettings

from .common import Measured, Model, fitted_model, new_model, workload

_CALLS = 10  # the threads stand by over many calls, as they do in a fit


@dataclass(frozen=True)
class _Inputs:
    model: Model
    team: Team
    data: Prepared
    bins: Bins


@functools.cache
def _inputs(shape: str, threads: int) -> _Inputs:
    model, team, given = new_model(shape, threads), team_for(threads), workload(shape)
    data = model._reader().read(Given(given.X_train, given.y_train))
    model._adopt_loss(data.classes)
    bins = learn_bins(data.table, data.schema.n_levels, model.max_bins, team)
    return _Inputs(model, team, data, bins)


@functools.cache
def _booster(shape: str, threads: int, n_leaves: int = 31) -> Booster:
    """A booster three rounds into its fit, when the derivatives differ from row to row."""
    given = _inputs(shape, threads)
    rows = Rows(apply_bins(given.data.table, given.bins, given.team), given.data.targets)
    objective = functools.partial(given.model._objective, team=given.team, cluster=LOCAL)

    def begin() -> Booster:
        booster = Booster(given.bins, rows, objective, TreeSettings(max_leaf_nodes=n_leaves))
        for _ in range(3):
            booster.boost()
        return booster

    return given.team.hold(begin)


def _repeat(team: Team, function, *arguments) -> None:
    def calls() -> None:
        for _ in range(_CALLS):
            function(*arguments)

    team.hold(calls)


class BinEdges(Measured):
    def prepare(self, shape, threads):
        self.given = _inputs(shape, threads)

    def run(self):
        data = self.given.data
        learn_bins(data.table, data.schema.n_levels, self.given.model.max_bins, self.given.team)


class BinCodes(BinEdges):
    def run(self):
        apply_bins(self.given.data.table, self.given.bins, self.given.team)


class Derivatives(Measured):
    def prepare(self, shape, threads):
        training = _booster(shape, threads).training
        self.objective, self.scores = training.objective, training.scores
        self.out = np.ones((*self.scores.shape, 2), np.float32)

    def run(self):
        _repeat(self.objective.team, self.objective.derivatives, self.scores, self.out)


class Grower(Measured):
    n_leaves = 31

    def prepare(self, shape, threads):
        booster = _booster(shape, threads, self.n_leaves)
        objective, scores = booster.training.objective, booster.training.scores
        self.team, self.grower, self.scores = objective.team, booster.grower, scores.copy()
        self.derivatives = np.empty((*scores.shape, 2), np.float32)
        self.units = objective.derivatives(scores, self.derivatives)

    def run(self):
        _repeat(self.team, self.grower.grow, self.derivatives, self.units, 0, self.scores)


class RootHistogram(Grower):
    """A stump, most of whose cost is one histogram of every row."""

    n_leaves = 2


class Routing(Measured):
    """Binned rows down a grown tree, as for validation data."""

    def prepare(self, shape, threads):
        booster = _booster(shape, threads)
        self.team, self.tree = booster.training.objective.team, booster.grown[-1]
        self.router = Router(booster.training.features, booster.grower.max_leaves, self.team)
        self.scores = booster.training.scores[0].copy()

    def run(self):
        _repeat(self.team, self.router.add, self.tree, self.scores)


class RawScores(Measured):
    """Prediction from an encoded table, without the checks and the link."""

    def prepare(self, shape, threads):
        model = fitted_model(shape, threads)
        self.ensemble, self.table = model._ensemble, model._encode(workload(shape).X_test)
        self.team = team_for(threads)

    def run(self):
        self.ensemble.raw_scores(self.table, self.team)
