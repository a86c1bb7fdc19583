"""Which calls ran where, for how long, and why."""

import atexit
import contextlib
import json
import os
import shutil
import sys
import tempfile
import threading
import time
import traceback
import uuid
from pathlib import Path
from typing import NamedTuple

OURS = "fastmargin"
_MOST_ENTRIES = 1000  # reasons may quote the user's values, which have no end
_SECONDS_BETWEEN_NOTES = 1.0


class Entry(NamedTuple):
    """The calls of one kind that ran on one engine for one reason."""

    call: str  # such as "lightgbm.train"
    engine: str  # "fastmargin", "lightgbm" or "xgboost"
    reason: str  # why the peer ran them
    calls: int
    rounds: int
    seconds: float


class Report(tuple[Entry, ...]):
    """Named tuples of `call`, `engine`, `reason`, `calls`, `rounds` and `seconds`, as a table."""

    __module__ = "fastmargin.accel"

    def __repr__(self) -> str:
        if not self:
            return "fastmargin.accel: LightGBM and XGBoost have not trained or predicted."
        width = max(len(entry.call) for entry in self)
        lines = [f"{'call':{width}}  {'ran on':10} {'calls':>7} {'rounds':>7} {'seconds':>9}  why"]
        for call, engine, reason, calls, rounds, seconds in self:
            line = f"{call:{width}}  {engine:10} {calls:7} {rounds or '':7} {seconds:9.3f}"
            lines.append(f"{line}  {reason}".rstrip())
        return "\n".join(lines)


Kind = tuple[str, str, str]  # the call, the engine and the reason
Totals = dict[Kind, tuple[int, int, float]]
_totals: Totals = {}
_lock = threading.RLock()  # a finalizer may record while its own thread does
_own_name = uuid.uuid4().hex
_next_note = 0.0
# Where workers leave their totals. It is named after the process that reports, and the first
# worker with something to tell makes it.
workers_folder = Path(tempfile.gettempdir(), f"fastmargin-accel-{_own_name}")


def record(call: str, seconds: float, reason: str = "", calls: int = 1, rounds: int = 0) -> None:
    """A call with a reason ran on the peer whose name it starts with."""
    kind = call, call.partition(".")[0] if reason else OURS, reason
    with _lock:
        is_new = kind not in _totals
        if is_new and reason and len(_totals) >= _MOST_ENTRIES:
            kind = *kind[:2], "other reasons"
        _add(_totals, kind, calls, rounds, seconds)
    if is_new or time.monotonic() >= _next_note:
        leave_note()


def calling_function(peer: str, default: str) -> str:
    """The name of the peer's outermost `train`, `cv` or `fit` that is running in this thread."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        is_peers = frame.f_globals.get("__name__", "").startswith(f"{peer}.")
        if is_peers and frame.f_code.co_name in ("train", "cv", "fit", "refit"):
            default = frame.f_code.co_qualname
    return f"{peer}.{default}"


def report() -> Report:
    """Which calls ran on which engine, for how long, and why any ran on the peer.

    It counts from the start of the process, and includes its workers on this machine.
    """
    with _lock:
        totals = dict(_totals)
    for file in [] if _is_worker() else workers_folder.glob("*.json"):
        for call, engine, reason, *amounts in json.loads(file.read_bytes()):
            _add(totals, (call, engine, reason), *amounts)
    return Report(Entry(*kind, *total) for kind, total in sorted(totals.items()))


def print_summary() -> None:
    if not _is_worker():
        print(report(), file=sys.stderr)


def leave_note() -> None:
    """A worker may end without notice, so it tells as it goes. A full disk must not fail it."""
    global _next_note
    _next_note = time.monotonic() + _SECONDS_BETWEEN_NOTES
    if _is_worker() and _totals:
        with _lock, contextlib.suppress(OSError):
            workers_folder.mkdir(0o700, exist_ok=True)
            draft = workers_folder / _own_name
            draft.write_text(json.dumps([[*kind, *total] for kind, total in _totals.items()]))
            draft.replace(draft.with_suffix(".json"))


def _add(totals: Totals, kind: Kind, calls: int, rounds: int, seconds: float) -> None:
    before = totals.get(kind, (0, 0, 0.0))
    totals[kind] = before[0] + calls, before[1] + rounds, before[2] + seconds


def _is_worker() -> bool:
    return not workers_folder.name.endswith(_own_name)


def _start_afresh() -> None:
    global _lock, _own_name
    _lock, _own_name = threading.RLock(), uuid.uuid4().hex
    _totals.clear()


@atexit.register
def _remove_notes() -> None:
    if not _is_worker():
        shutil.rmtree(workers_folder, ignore_errors=True)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)
