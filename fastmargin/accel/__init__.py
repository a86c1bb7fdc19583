"""Run unchanged LightGBM and XGBoost code on fastmargin's engine. See docs/accel.md.

Nothing here imports a peer, or even NumPy, until the user's code imports that peer.
"""

from typing import Any

from fastmargin.accel._fallback import FallbackError
from fastmargin.accel._ledger import Report, report
from fastmargin.accel._switch import install, installed, is_installed, uninstall

__all__ = [
    "FallbackError",
    "Report",
    "install",
    "installed",
    "is_installed",
    "report",
    "uninstall",
]


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext fastmargin.accel`"""
    install()


def unload_ipython_extension(shell: Any) -> None:
    """`%unload_ext fastmargin.accel`"""
    uninstall()
