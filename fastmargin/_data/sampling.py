"""A bounded sample of rows that does not depend on how they are spread over machines or batches."""

from collections.abc import Callable

import numpy as np

from fastmargin._data.reading.source import Source
from fastmargin._kernels.binning.samples import draw_rows
from fastmargin._kernels.runtime.cluster import Cluster

SAMPLE_ROWS = 200_000


def sample_rows(n_rows: int, row_ids: np.ndarray | None, cluster: Cluster) -> np.ndarray | None:
    """This machine's part of a sample of about SAMPLE_ROWS, or None if every row is in it."""
    total = sum(cluster.gather(n_rows))
    if total <= SAMPLE_ROWS:
        return None
    ids = None if row_ids is None else np.ascontiguousarray(row_ids, np.uint32)
    return draw_rows(n_rows, ids, _chance(total))


def _chance(total: int) -> int:
    """Of each row, in 2 ** 32."""
    return SAMPLE_ROWS * 2**32 // max(total, SAMPLE_ROWS)


class GrowingSample:
    """The rows of `sample_rows`, drawn before their total is known.

    A row's chance only falls as the total grows, so the final sample is among the rows held.
    """

    def __init__(self) -> None:
        self.n_seen = self._n_held = 0
        self._parts: list[tuple[np.ndarray, Source]] = []  # each with its rows' global numbers

    def add(
        self, n_rows: int, ids: np.ndarray | None, take: Callable[[np.ndarray], Source]
    ) -> None:
        """`take` copies some of the new rows. Without `ids` they are numbered on from the last."""
        first, self.n_seen = self.n_seen, self.n_seen + n_rows
        ids = np.arange(first, self.n_seen, dtype=np.uint32) if ids is None else ids
        ids = np.ascontiguousarray(ids, np.uint32)
        drawn = draw_rows(n_rows, ids, _chance(self.n_seen))
        if len(drawn) or not self._parts:
            self._parts.append((ids[drawn], take(drawn)))
        self._n_held += len(drawn)
        if self._n_held > 1.25 * SAMPLE_ROWS:
            self._thin(self.n_seen)

    def finish(self, cluster: Cluster) -> list[Source]:
        """Hand over this machine's part of the sample, in one piece or more."""
        self._thin(sum(cluster.gather(self.n_seen)))
        return [self._parts.pop(0)[1] for _ in range(len(self._parts))]

    def _thin(self, total: int) -> None:
        for k, (ids, source) in enumerate(self._parts):
            if len(drawn := draw_rows(len(ids), ids, _chance(total))) < len(ids):
                self._parts[k] = ids[drawn], source.take(drawn)
        self._parts = [part for part in self._parts if len(part[0])] or self._parts[:1]
        self._n_held = sum(len(ids) for ids, _ in self._parts)
