"""Run one fit as one task on each worker that holds rows."""

import copy
import functools
import uuid
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
from distributed import Client, get_client, get_worker, secede, worker_client

from fastmargin._data.reader import RawData
from fastmargin._estimators.boosting.booster import BaseBooster
from fastmargin._estimators.boosting.plan import BoosterPlan
from fastmargin._kernels.runtime.cluster import Cluster
from fastmargin._training.monitoring import Callback, Progress
from fastmargin.dask._cluster import Abandoned, WorkerCluster
from fastmargin.dask._links import directory
from fastmargin.dask._placement import assemble, place
from fastmargin.dask._watching import Watch


def current_client() -> AbstractContextManager[Client]:
    """A task that calls `fit` gives up its thread meanwhile, since the fit's tasks may need it."""
    try:
        get_worker()
    except ValueError:
        client = get_client()
    else:
        return worker_client()
    if client.asynchronous:
        raise TypeError("fit needs a blocking Dask client, not one with asynchronous=True.")
    return nullcontext(client)


def train(
    client: Client,
    plan: BoosterPlan,
    raw: RawData,
    validation: Mapping[str, RawData],
    callbacks: Sequence[Callback],
) -> BaseBooster:
    """A fitted copy of the plan's local estimator."""
    watch = Watch(client)
    training = place(watch, raw)
    watched = {name: place(watch, each) for name, each in validation.items()}
    addresses = sorted({home for each in (training, *watched.values()) for home in each.homes})
    fit, tasks = _Fit(uuid.uuid4().hex, len(addresses), plan.booster, type(plan), callbacks), {}
    try:
        for rank, address in enumerate(addresses):
            shares = {name: each.share(address) for name, each in watched.items()}
            key = f"fastmargin-fit-{fit.name}-{rank}"
            tasks[address] = client.submit(
                fit.run, rank, training.share(address), shares, key=key, workers=[address]
            )
        return watch.outcome(tasks)
    finally:
        for task in tasks.values():
            task.release()
        client.set_metadata(directory(fit.name), {})


@dataclass(frozen=True)
class _Fit:
    name: str
    n_workers: int
    model: BaseBooster
    plan_type: type[BoosterPlan]
    callbacks: Sequence[Callback]

    def run(self, rank: int, training: dict[str, Any], watched: dict[str, dict[str, Any]]) -> Any:
        """The model from the first worker, None from the others, or why the fit was abandoned."""
        worker = get_worker()
        # Two fits would otherwise deadlock, each holding a thread that the other one needs.
        secede()
        model = copy.copy(self.model)
        n_jobs = worker.state.nthreads if model.n_jobs is None else model.n_jobs
        model.set_params(n_jobs=n_jobs, verbose=rank == 0 and model.verbose)
        try:
            with WorkerCluster(worker, self.name, rank, self.n_workers) as cluster:
                validation = {name: assemble(**share) for name, share in watched.items()}
                self.plan_type(model).fit(
                    assemble(**training), validation, self._callbacks(rank, cluster), cluster
                )
        except Abandoned as reason:
            return reason
        except Exception as error:
            error.add_note(f"On the Dask worker {worker.address}; a row number is among its rows.")
            raise
        return model if rank == 0 else None

    def _callbacks(self, rank: int, cluster: Cluster) -> list[Callback]:
        """Only the first worker calls the user's, so that all stop in the same round."""
        if not (self.callbacks or self.model.verbose):
            return []
        return [functools.partial(_agree_to_stop, () if rank else self.callbacks, cluster)]


def _agree_to_stop(callbacks: Sequence[Callback], cluster: Cluster, progress: Progress) -> bool:
    wishes = [bool(callback(progress)) for callback in callbacks]
    return bool(cluster.max(np.array([any(wishes)]))[0])
