"""Turn the accelerator on and off."""

import atexit
import contextlib
import importlib
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from types import ModuleType

from fastmargin.accel import _ledger, _mode, _workers
from fastmargin.accel._import_hook import ImportHook
from fastmargin.accel._mode import Mode
from fastmargin.accel._patches import Patches

# The first and the last release of each peer that the tests have run on.
TESTED = {"lightgbm": ((4, 0), (4, 7)), "xgboost": ((2, 1), (3, 4))}

_patches: dict[str, Patches] = {}  # by the name of the module that they change
_warned: set[str] = set()


def install(*, strict: bool = False, report: bool = False) -> None:
    """Train and predict on fastmargin's engine from now on, in this process and its workers.

    Parameters
    ----------
    strict : bool, default=False
        Raise a `FallbackError` where training would otherwise run on the peer.
    report : bool, default=False
        Print `report()` to the standard error when the process exits.
    """
    switch_to(Mode(bool(strict), bool(report)))


def uninstall() -> None:
    """Leave LightGBM and XGBoost as they were. Their models and data sets stay usable."""
    switch_to(None)


def is_installed() -> bool:
    """Whether the accelerator is on."""
    return _mode.current is not None


@contextlib.contextmanager
def installed(*, strict: bool = False, report: bool = False) -> Iterator[None]:
    """`install` for the length of a `with` block. It acts on every thread of the process."""
    before = _mode.current
    install(strict=strict, report=report)
    try:
        yield
    finally:
        switch_to(before)


def switch_to(mode: Mode | None) -> None:
    was_on, _mode.current = is_installed(), mode
    if mode is None:
        _remove_patches()
        return
    if mode.report:
        atexit.unregister(_ledger.print_summary)
        atexit.register(_ledger.print_summary)
    if not was_on:
        sys.meta_path.insert(0, _HOOK)
        for name in _PATCHERS:
            if sys.modules.get(name) is not None:
                _patch(importlib.import_module(name))  # which waits for another thread's import


def start_from_environment() -> None:
    """fastmargin_accel.pth calls this as Python starts, if the variable is set."""
    switch_to(_mode.parsed(os.environ[_mode.VARIABLE]))


def _patch(module: ModuleType) -> None:
    if is_installed() and module.__name__ not in _patches:
        _PATCHERS[module.__name__](module, _patches.setdefault(module.__name__, Patches()))


def _remove_patches() -> None:
    if _HOOK in sys.meta_path:
        sys.meta_path.remove(_HOOK)
    for name in list(_patches):
        if name in TESTED:
            _adapter(name).hand_back()
        _patches.pop(name).undo()


def _adapter(peer: str) -> ModuleType:
    return importlib.import_module(f"fastmargin.accel._{peer}")


def _patch_peer(peer: ModuleType, patches: Patches) -> None:
    name, version = peer.__name__, getattr(peer, "__version__", "")
    release, (first, last) = tuple(map(int, re.findall(r"\d+", version)[:2])), TESTED[name]
    is_supported = release >= first
    if not first <= release <= last and name not in _warned:
        _warned.add(name)
        outcome = "Check its results." if is_supported else "It is left as it is."
        tested = "{}.{} to {}.{}".format(*first, *last)
        warnings.warn(
            f"fastmargin.accel was tested with {name} {tested}, and this is "
            f"{version or 'an unknown version'}. {outcome}",
            stacklevel=2,
        )
    if is_supported:
        _adapter(name).patch(patches)


_PATCHERS: dict[str, Callable[[ModuleType, Patches], None]] = {
    **dict.fromkeys(TESTED, _patch_peer),
    **_workers.patchers(switch_to),
}
_HOOK = ImportHook(_PATCHERS, _patch)
