"""Answer the calls of LightGBM's C interface that concern a data set."""

import time
from dataclasses import dataclass
from typing import Any

from fastmargin.accel import _mode
from fastmargin.accel._fallback import on_peer_after
from fastmargin.accel._ledger import record
from fastmargin.accel._lightgbm import library
from fastmargin.accel._lightgbm.datasets import (
    CREATORS,
    StandInDataset,
    call_on_whole,
    stand_in_for,
)
from fastmargin.accel._lightgbm.library import attach, call, owner_of, plain

_ON_HOLLOW = {
    f"LGBM_Dataset{name}" for name in ("GetField", "GetFeatureNames", "GetNumData", "GetNumFeature")
}
_SETTERS = {f"LGBM_DatasetSetField{source}" for source in ("", "FromArrow", "FromArrowStream")}
_CHANGERS = {"LGBM_DatasetAddFeaturesFrom", "LGBM_DatasetPushRows", "LGBM_DatasetPushRowsByCSR"}


@dataclass
class PeerDataset:
    """One that only LightGBM's engine can train on."""

    reason: str
    former: StandInDataset | None = None  # which owns the real one


def answer(name: str, args: tuple) -> None:
    handle, dataset = args[0], owner_of(args[0])
    if name in CREATORS and _mode.current is not None:
        _create(name, args)
    elif name == "LGBM_DatasetFree":
        library.free(name, handle, getattr(dataset, "former", dataset) is not None)
    elif not isinstance(dataset, StandInDataset):
        _on_peer(name, args, getattr(dataset, "reason", ""))
    elif name == "LGBM_DatasetGetSubset":
        _stand_behind(args[-1], dataset.subset(*args[1:-1]))
    elif name in _CHANGERS:
        _on_peer(name, args)
        reason = "Columns or rows were added to the Dataset."
        attach(handle, PeerDataset(reason, dataset), dataset.whole)
    elif name in _SETTERS:
        call(name, *args)
        dataset.field_changed(plain(args[1]).decode())
    elif name == "LGBM_DatasetSetFeatureNames":
        call(name, *args)
        dataset.names_changed(list(args[1]))
    elif name in _ON_HOLLOW:
        call(name, *args)
    else:
        _on_peer(name, args)


def _create(name: str, args: tuple) -> None:
    *source, parameters, like, out = args
    reference, start = owner_of(like), time.perf_counter()
    if like is not None and not isinstance(reference, StandInDataset):
        _on_peer(name, args, getattr(reference, "reason", ""))
        return
    try:
        dataset = stand_in_for(name, tuple(source), parameters, reference)
    except Exception as error:
        reason = str(error)
        on_peer_after(error, lambda: _on_peer(name, args, reason))
    else:
        reason = ""
        _stand_behind(out, dataset)
    record("lightgbm.Dataset", time.perf_counter() - start, reason)


def _stand_behind(out: Any, dataset: StandInDataset) -> None:
    attach(library.target(out), dataset, dataset.hollow)
    library.stand_ins.add(dataset)


def _on_peer(name: str, args: tuple, reason: str = "") -> None:
    """A data set that comes of the call inherits the `reason`."""
    call_on_whole(name, args)
    if reason and (name in CREATORS or name == "LGBM_DatasetGetSubset"):
        attach(library.target(args[-1]), PeerDataset(reason))
