"""Count, number and divide rows in ways that no sharding among machines can change."""

import numpy as np

from fastmargin._kernels.runtime.cluster import LOCAL, Cluster

_BUCKET_BITS = 12


def total_count(n_rows: int, cluster: Cluster) -> int:
    return int(cluster.sum(np.array([n_rows]))[0])


def distinct(numbers: np.ndarray, cluster: Cluster) -> np.ndarray:
    """Those of all machines, in order."""
    return np.unique(np.concatenate(cluster.gather(np.unique(numbers))))


def renumber(ids: np.ndarray | None, kept: np.ndarray, cluster: Cluster) -> np.ndarray | None:
    """The global numbers that the kept rows would have if the others had never been there."""
    if ids is None:
        return None
    begins_run = np.diff(ids.astype(np.int64), prepend=-2) != 1
    run_of_row = (np.cumsum(begins_run) - 1)[kept]
    sizes = np.bincount(run_of_row, minlength=begins_run.sum())
    runs = np.concatenate(cluster.gather(np.column_stack([ids[begins_run], sizes])))
    runs = runs[np.argsort(runs[:, 0])]
    before = (np.cumsum(runs[:, 1]) - runs[:, 1])[np.searchsorted(runs[:, 0], ids[begins_run])]
    shift = before - (np.cumsum(sizes) - sizes)
    return (np.arange(len(kept)) + shift[run_of_row]).astype(np.uint32)


def hold_out(
    strata: np.ndarray, ids: np.ndarray | None, fraction: float, seed: int, cluster: Cluster
) -> np.ndarray:
    """Mark a random `fraction` of each stratum's rows, but never all of them.

    Rows are hashed into buckets, and a stratum gives up whole buckets, so only counts travel.
    """
    key = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    bits = (np.arange(len(strata)) if ids is None else ids).astype(np.uint64) + key
    for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        bits = (bits ^ (bits >> np.uint64(29))) * np.uint64(multiplier)
    buckets = (bits >> np.uint64(64 - _BUCKET_BITS)).astype(np.int64)
    cells = (strata.astype(np.int64) << _BUCKET_BITS) + buckets
    n_strata = int(cluster.max(np.array([strata.max(initial=0)]))[0]) + 1
    counts = cluster.sum(np.bincount(cells, minlength=n_strata << _BUCKET_BITS))
    running = counts.reshape(n_strata, -1).cumsum(axis=1)
    wanted = np.minimum(np.round(fraction * running[:, -1:]), running[:, -1:] - 1)
    return (running <= wanted).ravel()[cells]


def hold_out_groups(
    groups: np.ndarray, fraction: float, seed: int, cluster: Cluster = LOCAL
) -> np.ndarray:
    """Mark the rows of a random `fraction` of the groups: at least one, but never all."""
    present = distinct(groups, cluster)
    n_held = min(max(1, round(fraction * len(present))), len(present) - 1)
    # RandomState's stream is frozen, so the choice is the same under every NumPy.
    shuffled = np.random.RandomState(np.random.MT19937(seed)).permutation(present)
    return np.isin(groups, shuffled[:n_held])
