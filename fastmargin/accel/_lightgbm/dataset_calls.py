"""Answer the calls of LightGBM's C interface that concern a data set."""

import time
from dataclasses import dataclass
from typing import Any

from fastmargin.accel import _mode
from fastmargin.accel._fallback import on_peer_after
from fastmargin.accel._ledger import record
from fastmargin.accel._lightgbm import library
from fastmargin.accel._lightgbm.datasets import CREATORS, StandInDataset, stand_in_for, whole_of
from fastmargin.accel._lightgbm.library import attach, call, forward, owner_of, plain

_ON_HOLLOW = {
    f"LGBM_Dataset{name}"
    for name in ("GetField", "GetFeatureNames", "GetNumData", "GetNumFeature", "SetFeatureNames")
}
_SETTERS = {f"LGBM_DatasetSetField{source}" for source in ("", "FromArrow", "FromArrowStream")}
_CHANGERS = {"LGBM_DatasetAddFeaturesFrom", "LGBM_DatasetPushRows", "LGBM_DatasetPushRowsByCSR"}


@dataclass
class PeerDataset:
    """One that only LightGBM's engine can train on."""

    reason: str
    former: StandInDataset | None = None  # which owns the real one


def answer(name: str, args: tuple) -> int | None:
    handle, dataset = args[0], owner_of(args[0])
    if name in CREATORS and _mode.current is not None:
        return _create(name, args)
    if name == "LGBM_DatasetFree" and dataset is not None:
        attach(handle, None)
        if getattr(dataset, "former", dataset) is not None:
            handle.value = None
    if not isinstance(dataset, StandInDataset) or name == "LGBM_DatasetFree":
        return _on_peer(name, args, getattr(dataset, "reason", ""))
    if name == "LGBM_DatasetGetSubset":
        return _stand_behind(args[-1], dataset.subset(*args[1:-1]))
    if name in _CHANGERS:
        call(name, *map(whole_of, args))
        reason = "Columns or rows were added to the Dataset."
        return attach(handle, PeerDataset(reason, dataset), dataset.whole)
    if name not in _ON_HOLLOW and name not in _SETTERS:
        return _on_peer(name, args)
    call(name, *args)
    if name in _SETTERS:
        dataset.field_changed(plain(args[1]).decode())
    elif name == "LGBM_DatasetSetFeatureNames":
        dataset.names_changed(list(args[1]))
    return None


def _create(name: str, args: tuple) -> int | None:
    *source, parameters, like, out = args
    reference, start = owner_of(like), time.perf_counter()
    if like is not None and not isinstance(reference, StandInDataset):
        return _on_peer(name, args, getattr(reference, "reason", ""))
    try:
        dataset = stand_in_for(name, tuple(source), parameters, reference)
    except Exception as error:
        on_peer_after(error, lambda: call(name, *map(whole_of, args)))
        record("lightgbm.Dataset", time.perf_counter() - start, str(error))
        return attach(library.target(out), PeerDataset(str(error)))
    record("lightgbm.Dataset", time.perf_counter() - start)
    return _stand_behind(out, dataset)


def _stand_behind(out: Any, dataset: StandInDataset) -> None:
    attach(library.target(out), dataset, dataset.hollow)
    library.stand_ins.add(dataset)


def _on_peer(name: str, args: tuple, reason: str = "") -> int:
    """A data set that comes of the call inherits the `reason`."""
    status = forward(name, *map(whole_of, args))
    if reason and (name in CREATORS or name == "LGBM_DatasetGetSubset"):
        attach(library.target(args[-1]), PeerDataset(reason))
    return status
