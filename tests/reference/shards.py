"""A cluster of threads, to run code on shards of the rows as separate machines would."""

import copy
import threading
from concurrent.futures import ThreadPoolExecutor

from fastmargin._kernels.runtime.cluster import Cluster


class _Machine(Cluster):
    distributed = True

    def __init__(self, rank, items, barrier):
        self.rank, self.items, self.barrier = rank, items, barrier

    def gather(self, item):
        self.items[self.rank] = copy.deepcopy(item)
        self.barrier.wait()
        items = list(self.items)
        self.barrier.wait()
        return items


def on_shards(function, bounds):
    """Each machine's `function(rows, cluster)`, where the slices `rows` lie between the bounds."""
    size = len(bounds) - 1
    items, barrier = [None] * size, threading.Barrier(size, timeout=90)

    def run(rank):
        try:
            return function(slice(*bounds[rank : rank + 2]), _Machine(rank, items, barrier))
        except BaseException:
            barrier.abort()
            raise

    with ThreadPoolExecutor(size) as pool:
        return list(pool.map(run, range(size)))
