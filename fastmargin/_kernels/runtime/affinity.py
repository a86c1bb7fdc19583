"""The CPUs that we may use when OpenMP has pinned the calling thread to one place.

Under OMP_PROC_BIND and its kin, the first OpenMP runtime to be loaded pins the thread that loads
it. Later threads, and later runtimes such as those that wheels bring along, then see that place
alone. The first runtime still knows them all, and it took them from the process's own mask.
"""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager

_BINDINGS = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY")


def bound_cpus() -> set[int]:
    """The CPUs of all places if this thread is pinned to one of them, and otherwise none."""
    if not (hasattr(os, "sched_getaffinity") and any(map(os.environ.get, _BINDINGS))):
        return set()
    from threadpoolctl import ThreadpoolController

    runtimes = ThreadpoolController().select(user_api="openmp").lib_controllers
    places = [place for runtime in runtimes for place in _places(ctypes.CDLL(runtime.filepath))]
    return set().union(*places) if os.sched_getaffinity(0) in places else set()


def _places(runtime: ctypes.CDLL) -> Iterator[set[int]]:
    if hasattr(runtime, "omp_get_num_places"):  # from OpenMP 4.5
        for place in range(runtime.omp_get_num_places()):
            cpus = (ctypes.c_int * runtime.omp_get_place_num_procs(place))()
            runtime.omp_get_place_proc_ids(place, cpus)
            yield set(cpus)


def move_to(cpus: set[int]) -> None:
    """Let the calling thread run on these CPUs, if there are any."""
    if cpus:
        os.sched_setaffinity(0, cpus)


@contextmanager
def running_on(cpus: set[int]) -> Iterator[None]:
    before = os.sched_getaffinity(0) if cpus else set()
    move_to(cpus)
    try:
        yield
    finally:
        move_to(before)
