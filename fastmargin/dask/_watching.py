"""Wait for tasks that Dask would wait on for ever if their worker were gone."""

import contextlib
import time
from concurrent.futures import CancelledError
from typing import Any

from distributed import Client, Future, KilledWorker, wait

from fastmargin.dask._cluster import Abandoned

_POLL_SECONDS = 0.5
_PATIENCE_SECONDS = 10.0


class Watch:
    """Made when a fit begins, to notice the workers that leave from then on."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self._seen = set(client.nthreads())

    def finish(self, futures: list[Future]) -> None:
        """Raise the error of any. Dask recomputes what is lost, unless no worker may."""
        pending, last_busy = futures, time.monotonic()
        while pending := _still_pending(pending, "ALL_COMPLETED"):
            if not (gone := self._gone()) or any(self.client.processing().values()):
                last_busy = time.monotonic()
            elif time.monotonic() - last_busy > _PATIENCE_SECONDS:
                raise _death_of(gone)
        for future in futures:
            if future.status != "finished":
                self._result(future)

    def outcome(self, tasks: dict[str, Future]) -> Any:
        """The first worker's result, or the error that began a failure rather than its echoes."""
        self._seen |= set(tasks)
        results: dict[str, Any] = {}
        echo, deadline = None, float("inf")
        while (pending := tasks.keys() - results) and time.monotonic() < deadline:
            if gone := self._gone() & pending:
                raise _death_of(gone)
            _still_pending([tasks[address] for address in pending], "FIRST_COMPLETED")
            results |= {each: self._result(tasks[each]) for each in pending if tasks[each].done()}
            echoes = [result for result in results.values() if isinstance(result, Abandoned)]
            if echoes and echo is None:
                echo, deadline = echoes[0], time.monotonic() + _PATIENCE_SECONDS
        if echo is not None:
            raise RuntimeError(f"A Dask worker died or could not be reached. {echo}")
        return results[next(iter(tasks))]

    def _result(self, future: Future) -> Any:
        if future.status == "error" and not isinstance(future.exception(), KilledWorker):
            future.result()
        try:
            return future.result(2 * _PATIENCE_SECONDS)
        except (CancelledError, KilledWorker, TimeoutError) as error:
            if gone := self._gone():
                raise _death_of(gone) from error
            raise RuntimeError(
                "The fit or its data was cancelled, or a Dask worker died with that data."
            ) from error

    def _gone(self) -> set[str]:
        alive = set(self.client.nthreads())
        self._seen |= alive
        return self._seen - alive


def _still_pending(futures: list[Future], until: str) -> list[Future]:
    with contextlib.suppress(TimeoutError, CancelledError):
        wait(futures, _POLL_SECONDS, until)
    return [future for future in futures if not future.done()]


def _death_of(addresses: set[str]) -> RuntimeError:
    return RuntimeError(
        f"The Dask worker at {', '.join(sorted(addresses))} died or left during the fit. Its log "
        "may say why, such as lack of memory. Fit again to use the workers that remain."
    )
