"""Carry the mode to the workers of multiprocessing and joblib."""

from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from fastmargin.accel import _ledger, _mode
from fastmargin.accel._mode import Mode
from fastmargin.accel._patches import Patches

Switch = Callable[[Mode | None], None]


class _Follow:
    """Unpickling this switches the accelerator as it was where it was pickled."""

    def __init__(self, switch: Switch) -> None:
        self._switch = switch

    def __reduce__(self) -> tuple[Any, ...]:
        return _follow, (self._switch, _mode.current, _ledger.workers_folder)


def _follow(switch: Switch, mode: Mode | None, folder: Path) -> None:
    _ledger.workers_folder = folder
    switch(mode)


def _built_after(_: None, build: Callable[..., Any], arguments: tuple) -> Any:
    return build(*arguments)


def patchers(switch: Switch) -> dict[str, Callable[[ModuleType, Patches], None]]:
    """By the name of the module that each one changes."""

    def prepare(original: Callable[..., dict], *args: Any, **kwargs: Any) -> dict:
        return original(*args, **kwargs) | {"fastmargin_accel": _Follow(switch)}

    def reduce_batch(original: Callable[..., tuple], batch: Any) -> tuple:
        return _built_after, (_Follow(switch), *original(batch))

    def patch_spawn(spawn: ModuleType, patches: Patches) -> None:
        patches.wrap(spawn, "get_preparation_data", prepare)

    def patch_joblib(joblib: ModuleType, patches: Patches) -> None:
        # joblib keeps its workers, so they must hear of `uninstall` too, and this patch stays.
        if not hasattr(joblib.parallel.BatchedCalls.__reduce__, "__wrapped__"):
            Patches().wrap(joblib.parallel.BatchedCalls, "__reduce__", reduce_batch)

    return {"multiprocessing.spawn": patch_spawn, "joblib": patch_joblib}
