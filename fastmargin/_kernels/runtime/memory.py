"""Refuse an array that cannot fit, before the system kills the process over it."""

import contextlib
import math
import os
from pathlib import Path

SMALL_BYTES = 2**27  # which are not worth asking the system about
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_limit() -> float:
    """In bytes. Windows gives infinity: there the allocation itself fails."""
    limit = math.inf
    with contextlib.suppress(AttributeError, ValueError, OSError):
        limit = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            limit = min(limit, int(Path(path).read_text()))
    return limit


def require_memory(cells: int, purpose: str, advice: str) -> None:
    if 8 * cells > SMALL_BYTES and 8 * cells > (limit := memory_limit()):
        raise MemoryError(
            f"{purpose} needs {8 * cells / 2**30:,.1f} GiB, but there are only "
            f"{limit / 2**30:,.1f} GiB of memory. {advice}"
        )
