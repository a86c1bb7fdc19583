"""Which rows the trees of a round see, and how much each counts."""

import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from fastmargin._kernels.runtime import paths
from fastmargin._kernels.sampling import draws
from fastmargin._training.plain_trees import TreeJob
from fastmargin._training.rounds.settings import RoundSettings

if TYPE_CHECKING:
    from fastmargin._training.session import Session

_ROW_STREAM = -2  # the trees' own streams count up from 0
_HESSIAN_SHARE = 0.1  # XGBoost's, in a row's squared size
_LEAST_CHANCE = 2.0**-20  # so that a draw of 24 bits meets it, and no weight overflows


class Sampler(ABC):
    def __init__(self, settings: RoundSettings, session: "Session") -> None:
        self.settings, self.kernels = settings, paths.fastest(draws)

    @abstractmethod
    def sample(self, job: TreeJob, session: "Session") -> TreeJob:
        """The job for some of the rows. Its arrays last until the next call."""


def make_sampler(settings: RoundSettings, session: "Session") -> Sampler | None:
    """None if the grower can draw the rows itself: a plain share of them, for each tree."""
    is_plain = settings.subsample_every == 1 and settings.class_shares is None
    if settings.takes_all_rows or (is_plain and settings.sampling == "uniform"):
        return None
    kinds = {"uniform": Bagging, "query": Bagging, "goss": Goss, "gradient": MinimalVariance}
    return kinds[settings.sampling](settings, session)


class Bagging(Sampler):
    """One bag serves every output for `subsample_every` rounds, and its rows keep their weights."""

    def __init__(self, settings: RoundSettings, session: "Session") -> None:
        super().__init__(settings, session)
        targets, shares = session.training.targets, settings.class_shares
        self.ids, self.strata = session.train.row_ids, None
        self.chances = np.array(shares or [settings.subsample], np.float32)
        self.rows, self.key = np.empty(targets.n_rows, np.uint8), -1
        if shares is not None:
            if targets.y.ndim != 1:
                raise ValueError("subsample by class has no meaning with several labels a row.")
            self.strata = (targets.y > 0).astype(np.int32) if len(shares) == 2 else targets.codes
        if settings.sampling == "query":
            if targets.groups is None:
                raise ValueError("Sampling by query needs a query for each row.")
            self.ids = targets.groups.astype(np.uint32)

    def sample(self, job: TreeJob, session: "Session") -> TreeJob:
        attempt, place = divmod(job.draw, session.trees_per_round)
        bag = attempt // self.settings.subsample_every
        if (key := draws.stream(session.settings.seed, _ROW_STREAM, bag, place)) != self.key:
            self.key = -1  # in case the draw is interrupted
            rows = self.ids, self.strata, self.chances, self.rows
            self.kernels.draw_rows(key, *rows, session.team)
            self.key = key
        return job._replace(rows=self.rows)


class BySize(Sampler):
    """A row's chance follows the size of its derivatives, which are then divided by it.

    Only the number of rows of each size decides the chances, so machines agree on them.
    """

    def __init__(self, settings: RoundSettings, session: "Session", n_samples: int = 1) -> None:
        super().__init__(settings, session)
        self.strata = np.empty(session.train.n_rows, np.int32)
        self.rows = np.empty((n_samples, session.train.n_rows), np.uint8)
        self.weighted = np.empty_like(session.derivatives)

    def sample(self, job: TreeJob, session: "Session") -> TreeJob:
        train, team, factors = session.train, session.team, self.factors(job, session)
        n_samples, width = len(self.rows), len(self.weighted) // len(self.rows)
        for k, rows in enumerate(self.rows):
            outputs = slice(k * width, (k + 1) * width)
            pairs = job.derivatives[outputs], self.weighted[outputs]
            counts = self.kernels.stratify(pairs[0], factors, self.strata, team)
            counts = train.cluster.sum(counts) if train.cluster.distributed else counts
            present, chances = counts.astype(bool).nonzero()[0], np.empty(len(counts), np.float32)
            sizes = draws.SIZES[present].astype(np.float64)
            chances[present] = np.maximum(self.chances(sizes, counts[present]), _LEAST_CHANCE)
            key = draws.stream(session.settings.seed, _ROW_STREAM, job.draw + k)
            self.kernels.draw_rows(key, train.row_ids, self.strata, chances, rows, team, *pairs)
        rows = self.rows[0] if n_samples == 1 else self.rows
        return job._replace(derivatives=self.weighted, rows=rows, is_reweighted=True)

    @abstractmethod
    def factors(self, job: TreeJob, session: "Session") -> tuple[float, float, float]:
        """Of g², |gh| and h² in a row's squared size."""

    @abstractmethod
    def chances(self, sizes: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """For rows of these increasing sizes."""


class Goss(BySize):
    """All rows with the largest |gh|, and an even share of the others, after 1 / rate rounds."""

    def sample(self, job: TreeJob, session: "Session") -> TreeJob:
        settings, rate = self.settings, session.learning_rate
        n_done = session.n_rounds - (0 if settings.counts_earlier_rounds else session.first_round)
        if settings.boosting != "forest" and (not rate or n_done + 1 <= 1 / rate):
            return job
        return super().sample(job, session)

    def factors(self, job: TreeJob, session: "Session") -> tuple[float, float, float]:
        return 0, 1, 0

    def chances(self, sizes: np.ndarray, counts: np.ndarray) -> np.ndarray:
        top, up_to = self.settings.top_share, counts.cumsum()
        share_on_top = np.minimum(np.maximum(up_to - (1 - top) * up_to[-1], 0) / counts, 1)
        return 1 - (1 - share_on_top) * ((1 - self.settings.subsample) / (1 - top))


class MinimalVariance(BySize):
    """A chance in proportion to √(g² + 0.1 h²), or 1. Each tree draws by its own derivatives."""

    def __init__(self, settings: RoundSettings, session: "Session") -> None:
        super().__init__(settings, session, session.trees_per_round // settings.parallel_trees)

    def factors(self, job: TreeJob, session: "Session") -> tuple[float, float, float]:
        hessian = job.units.hessian * session.objective.hessian_factor * math.sqrt(_HESSIAN_SHARE)
        larger = max(job.units.gradient, hessian)
        gradient, hessian = job.units.gradient / larger, hessian / larger
        return gradient * gradient, 0, hessian * hessian

    def chances(self, sizes: np.ndarray, counts: np.ndarray) -> np.ndarray:
        # With all larger rows certain, these slopes would draw the share. Too low a guess of
        # which rows are certain, or too high, gives a smaller slope than the right one.
        up_to = counts.cumsum()
        slopes = (up_to - (1 - self.settings.subsample) * up_to[-1]) / (sizes * counts).cumsum()
        return np.minimum(sizes * slopes.max(), 1)
