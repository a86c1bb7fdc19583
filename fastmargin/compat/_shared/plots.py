"""The plots that the peers' scripts end with."""

from collections.abc import Callable, Mapping
from typing import Any

from fastmargin._extras import require
from fastmargin._model.display import literal


def axes(ax: Any, figsize: Any = None, dpi: Any = None) -> Any:
    if ax is not None:
        return ax
    return require("matplotlib.pyplot", "plot").subplots(figsize=figsize, dpi=dpi)[1]


def importance_bars(
    ax: Any,
    importances: Mapping[str, float],
    most: int | None,
    write: Callable[[float], str] | None,
    **style: Any,
) -> None:
    """The most important column is at the top."""
    if not importances:
        raise ValueError("The model has no splits, so there are no importances to plot.")
    names = sorted(importances, key=importances.__getitem__)[-(most or len(importances)) :]
    values = [importances[name] for name in names]
    bars = ax.barh(range(len(names)), values, tick_label=list(map(literal, names)), **style)
    if write is not None:
        ax.bar_label(bars, list(map(write, values)), padding=2)
    ax.margins(x=0.1)


def finish(ax: Any, grid: bool, **settings: Any) -> Any:
    ax.set(**{name: value for name, value in settings.items() if value is not None})
    ax.grid(grid)
    return ax
