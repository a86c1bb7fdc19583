"""A small problem for each kind of objective, on which to run sessions."""

from dataclasses import replace

import numpy as np

from fastmargin._data.dataset import Dataset
from fastmargin._data.reader import RawData, Reader
from fastmargin._kernels.runtime.team import Team
from fastmargin._objectives.classification import classification_objective
from fastmargin._objectives.regression import regression_objective
from fastmargin._training.rounds.kinds import make_round
from fastmargin._training.session import Session, boost, continued
from fastmargin._training.settings import TreeSettings
from fastmargin.losses import Logistic

# One output, several outputs at once, and several whose leaves are renewed in turn.
OBJECTIVES = {
    "mean": regression_objective(),
    "classes": classification_objective(Logistic(), 3),
    "quantiles": regression_objective("quantile", (0.3, 0.7)),
}
SETTINGS = TreeSettings(learning_rate=0.3, max_leaf_nodes=4, min_samples_leaf=2)


class Problem:
    def __init__(self, name, earlier=None):
        self.objective, self.team, self.earlier = OBJECTIVES[name], Team(1), earlier
        rng = np.random.default_rng(0)
        self.X, self.X_val = rng.normal(size=(2, 500, 3))
        y, y_val = (X[:, 0] + X[:, 1] * X[:, 2] for X in (self.X, self.X_val))
        if name == "classes":
            y, y_val = np.digitize([y, y_val], [-0.5, 0.5])
        reader = Reader(name == "classes", self.objective.n_outputs)
        data = reader.read(RawData(self.X, y))
        others = reader.after(data).read(RawData(self.X_val, y_val))
        self.train = Dataset.build(self._continued(data), 64, self.team)
        self.validation = self.train.like(self._continued(others), self.team)

    def session(self, n_rounds=0, settings=SETTINGS, rounds=None, **options):
        if rounds is not None:
            options["kind_of_round"] = make_round(rounds)
        parts = self.train, self.objective, settings, self.team
        return run(Session(*parts, earlier=self.earlier, **options), n_rounds)

    def _continued(self, data):
        return continued(replace(data, earlier_table=data.table), self.earlier, self.team)


def run(session, n_rounds):
    boost([session], n_rounds, lambda done: False)
    return session
