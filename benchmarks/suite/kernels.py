"""Each kernel alone, on the inputs that a fit gives it."""

import functools

import numpy as np

from fastmargin._data.binning import apply_bins, learn_bins
from fastmargin._data.dataset import Dataset
from fastmargin._data.reader import EncodedData, RawData
from fastmargin._estimators.boosting.plan import BoosterPlan
from fastmargin._estimators.tree_estimator import model_of
from fastmargin._kernels.runtime.team import Team
from fastmargin._kernels.runtime.threads import team_for
from fastmargin._training.scores import ScoreUpdater
from fastmargin._training.session import Session
from fastmargin._training.settings import TreeSettings

from .common import Measured, fitted_model, new_model, workload

_CALLS = 10  # the threads stand by over many calls, as they do in a fit
_MAX_BINS = 255


@functools.cache
def _encoded(shape: str) -> EncodedData:
    given = workload(shape)
    return BoosterPlan(new_model(shape, 1)).reader().read(RawData(given.X_train, given.y_train))


@functools.cache
def _session(shape: str, threads: int, n_leaves: int = 31) -> Session:
    """Three rounds into a fit, when the derivatives differ from row to row."""
    data, team = _encoded(shape), team_for(threads)
    objective = BoosterPlan(new_model(shape, threads)).objective(data)
    train = Dataset.build(data, _MAX_BINS, team)
    session = Session(train, objective, TreeSettings(max_leaf_nodes=n_leaves), team)
    for _ in range(3):
        session.step()
    return session


def _repeat(team: Team, function, *arguments) -> None:
    def calls() -> None:
        for _ in range(_CALLS):
            function(*arguments)

    team.hold(calls)


class BinEdges(Measured):
    def prepare(self, shape, threads):
        self.data, self.team = _encoded(shape), team_for(threads)

    def run(self):
        return learn_bins(self.data.table, self.data.schema.n_levels, _MAX_BINS, self.team)


class BinCodes(BinEdges):
    def prepare(self, shape, threads):
        super().prepare(shape, threads)
        self.bins = super().run()

    def run(self):
        apply_bins(self.data.table, self.bins, self.team)


class Derivatives(Measured):
    def prepare(self, shape, threads):
        self.session = _session(shape, threads)

    def run(self):
        session, rows = self.session, self.session.training
        _repeat(
            session.team, rows.objective.derivatives, rows.targets, rows.scores, session.derivatives
        )


class Grower(Measured):
    n_leaves = 31

    def prepare(self, shape, threads):
        session = _session(shape, threads, self.n_leaves)
        rows, self.team, self.grower = session.training, session.team, session.kind.grower
        self.scores, self.derivatives = rows.scores.copy(), np.empty_like(session.derivatives)
        self.units = rows.objective.derivatives(rows.targets, rows.scores, self.derivatives)

    def run(self):
        _repeat(self.team, self.grower.grow, self.derivatives, self.units, 0, self.scores)


class RootHistogram(Grower):
    """A stump, most of whose cost is one histogram of every row."""

    n_leaves = 2


class Routing(Grower):
    """Binned rows down a grown tree, as for validation data."""

    def prepare(self, shape, threads):
        super().prepare(shape, threads)
        session = _session(shape, threads, self.n_leaves)
        grow = functools.partial(self.grower.grow, self.derivatives, self.units, 0, None)
        self.tree = self.team.hold(grow)[0]
        self.updater = ScoreUpdater(session.train, session.base_scores, self.team)

    def run(self):
        _repeat(self.team, self.updater.add, [self.tree], [0], self.updater.scores)


class RawScores(Measured):
    """Prediction from an encoded table, without the checks and the link."""

    def prepare(self, shape, threads):
        model = model_of(fitted_model(shape, threads))
        self.ensemble, self.table = model.ensemble, model.encode(workload(shape).X_test)
        self.team = team_for(threads)

    def run(self):
        self.ensemble.raw_scores(self.table, self.team)
