"""Wait for tasks that Dask would wait on for ever if their worker were gone."""

import contextlib
import time
from concurrent.futures import CancelledError
from typing import Any

from distributed import Client, Future, KilledWorker, wait

from fastmargin.dask._cluster import Abandoned

_POLL_SECONDS = 0.5
_PATIENCE_SECONDS = 10.0


def gather_unless_stalled(client: Client, futures: dict[str, list[Future]]) -> dict[str, list]:
    """Dask recomputes what a dead worker held, unless no worker is left that may."""
    pending = [future for each in futures.values() for future in each]
    seen, last_busy = set(client.nthreads()), time.monotonic()
    while pending := _still_pending(pending, "ALL_COMPLETED"):
        alive = set(client.nthreads())
        seen |= alive
        if seen == alive or any(client.processing().values()):
            last_busy = time.monotonic()
        elif time.monotonic() - last_busy > _PATIENCE_SECONDS:
            raise _died(sorted(seen - alive))
    try:
        return client.gather(futures)
    except CancelledError as error:
        raise RuntimeError(
            "Some of the data is lost: a Dask worker died, or it was cancelled."
        ) from error


def outcome(client: Client, tasks: dict[str, Future]) -> Any:
    """The first worker's result, or the error that began a failure rather than its echoes."""
    pending, results = list(tasks.values()), {}
    echo, deadline = None, float("inf")
    while pending and time.monotonic() < deadline:
        pending = _still_pending(pending, "FIRST_COMPLETED")
        for address, task in tasks.items():
            if address not in results and task.done():
                results[address] = _result(client, task, tasks)
            if echo is None and isinstance(results.get(address), Abandoned):
                echo, deadline = results[address], time.monotonic() + _PATIENCE_SECONDS
        _check_alive(client, [address for address in tasks if address not in results])
    if echo is not None:
        raise RuntimeError(f"A Dask worker died or became unreachable during the fit. {echo}")
    return results[next(iter(tasks))]


def _still_pending(futures: list[Future], until: str) -> list[Future]:
    with contextlib.suppress(TimeoutError, CancelledError):
        wait(futures, _POLL_SECONDS, until)
    return [future for future in futures if not future.done()]


def _result(client: Client, task: Future, tasks: dict[str, Future]) -> Any:
    try:
        return task.result(2 * _PATIENCE_SECONDS)
    except (CancelledError, KilledWorker, TimeoutError) as error:
        if task.status == "error" and not isinstance(error, KilledWorker):
            raise
        _check_alive(client, list(tasks))
        raise RuntimeError("The fit was cancelled, or a Dask worker died with its data.") from error


def _check_alive(client: Client, addresses: list[str]) -> None:
    if addresses and (dead := sorted(set(addresses) - set(client.nthreads()))):
        raise _died(dead)


def _died(addresses: list[str]) -> RuntimeError:
    return RuntimeError(
        f"The Dask worker at {', '.join(addresses)} died or left during the fit. Its log may say "
        "why; the commonest cause is lack of memory. Fit again to use the workers that remain."
    )
