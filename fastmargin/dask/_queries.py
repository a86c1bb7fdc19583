"""Number the queries of a data set, and choose one worker for all the rows of each."""

from typing import Any, NamedTuple

import numpy as np

from fastmargin._data.targets import as_groups
from fastmargin._estimators.ranking.inputs import query_codes
from fastmargin.dask._partitions import length


class Census(NamedTuple):
    """The queries of a block, in the order of their first rows."""

    labels: np.ndarray
    sizes: np.ndarray


class Routes(NamedTuple):
    """For each query of a block's census."""

    codes: np.ndarray  # its number in the whole data set
    homes: np.ndarray  # the block to whose worker it goes


def census(groups: Any, name: str) -> Census:
    codes = query_codes(groups, length(groups), name)
    _, first_rows, sizes = np.unique(codes, return_index=True, return_counts=True)
    return Census(as_groups(groups, len(codes))[first_rows], sizes)


def routes(censuses: list[Census]) -> list[Routes]:
    """A query goes to the worker of a random one of its rows, so each keeps about its share."""
    are_alike = len({each.labels.dtype for each in censuses}) == 1
    labels = np.concatenate([each.labels for each in censuses], dtype=None if are_alike else object)
    codes, counts = query_codes(labels, len(labels)), [len(each.sizes) for each in censuses]
    sizes = np.concatenate([each.sizes for each in censuses])
    arrivals = np.random.default_rng(0).exponential(1 / sizes)
    order = np.lexsort((arrivals, codes))
    earliest = order[np.diff(codes[order], prepend=-1) > 0]
    homes = np.repeat(np.arange(len(counts)), counts)[earliest]
    return [Routes(own, homes[own]) for own in np.split(codes, np.cumsum(counts)[:-1])]


def by_row(groups: Any, by_query: np.ndarray) -> np.ndarray:
    """From a value for each query of the block's census."""
    return by_query[query_codes(groups, length(groups))]
