"""From `n_jobs` to a team of threads."""

import functools
import os
import warnings

import joblib

from fastmargin._kernels.runtime.affinity import bound_cpus, move_to, running_on
from fastmargin._kernels.runtime.team import (
    Team,
    openmp_cpu_count,
    openmp_thread_limit,
    openmp_version,
    release_threads,
    share_cpus,
)

if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=release_threads)


@functools.cache
def _shared_cpus() -> set[int]:
    """Where OpenMP binds threads, ours move freely within its places, or they would share one."""
    cpus = bound_cpus()
    share_cpus(cpus)
    return cpus


def unpin_thread() -> None:
    """For a Python thread that we have started, which has its parent's place."""
    move_to(_shared_cpus())


@functools.cache
def usable_cpus(physical: bool) -> int:
    """The CPUs that the affinity mask and the container's quota leave us."""
    with running_on(_shared_cpus()):
        return joblib.cpu_count(only_physical_cores=physical)


def _thread_limit() -> int:
    """OpenMP's, unless that is only the size of the place that it was loaded in."""
    limit, n_cpus = openmp_thread_limit(), len(_shared_cpus())
    is_misled = limit == openmp_cpu_count() < n_cpus and not os.environ.get("OMP_NUM_THREADS")
    return n_cpus if is_misled else limit


def thread_count(n_jobs: int | None) -> int:
    """None is every physical core and -1 every CPU, both within OpenMP's limit.

    More threads than CPUs only wait for each other, so `n_jobs` is an upper bound.
    """
    if n_jobs != 0 and not openmp_version():
        if n_jobs not in (None, 1):
            message = f"n_jobs={n_jobs} runs on one thread: fastmargin was built without OpenMP."
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        return 1
    if n_jobs is None:
        return min(_thread_limit(), usable_cpus(True))
    if n_jobs < 0:
        return max(1, min(_thread_limit(), usable_cpus(False) + 1 + n_jobs))
    if n_jobs == 0:
        raise ValueError("n_jobs=0 has no meaning: use None, a positive number or -1.")
    return min(n_jobs, usable_cpus(False))


def team_for(n_jobs: int | None) -> Team:
    return Team(thread_count(n_jobs))
