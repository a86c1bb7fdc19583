"""Threads, memory, vector paths, exact sums, exp and log, and hashing. Imports no other folder."""

from fastmargin._kernels.runtime.affinity import bound_cpus, running_on

with running_on(bound_cpus()):  # OpenMP counts its CPUs once, when it is loaded
    from fastmargin._kernels.runtime import team  # noqa: F401
