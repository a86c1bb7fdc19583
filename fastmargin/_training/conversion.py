"""From grown trees, in features and bins, to Trees, in columns and values."""

import numpy as np

from fastmargin._data.binned import MISSING_BIN, Bins
from fastmargin._kernels.growth.grown import NODE
from fastmargin._model.trees import LEAF, Trees


def to_trees(grown: list[bytearray], bins: Bins, n_outputs: int) -> Trees:
    """The trees of whole rounds, each round holding one for every output."""
    nodes = np.frombuffer(b"".join(grown), NODE)
    rules, left = nodes["rule"], nodes["left"].copy()
    inner = np.flatnonzero(left)
    features = rules["feature"][inner]
    column = np.full(len(nodes), LEAF, np.int32)
    column[inner] = bins.columns[features]
    threshold = np.zeros(len(nodes))
    edges = bins.upper_edges[bins.offsets[features] + rules["last_left_bin"][inner]]
    threshold[inner] = np.where(bins.is_categorical[features], np.nan, edges)
    level_starts, levels = _level_sets(rules)
    return Trees(
        starts=np.cumsum([0, *map(len, grown)], dtype=np.int64) // NODE.itemsize,
        outputs=np.arange(len(grown), dtype=np.int32) % n_outputs,
        column=column,
        threshold=threshold,
        missing_left=rules["missing_left"].astype(bool),
        left=left,
        right=left + (left > 0),
        value=nodes["value"].reshape(-1, 1).copy(),
        gain=nodes["gain"].copy(),
        count=nodes["count"].copy(),
        weight=nodes["weight"].copy(),
        level_starts=level_starts,
        levels=levels,
    )


def _level_sets(rules: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sizes = rules["n_levels"].astype(np.int64)
    with_sets = np.flatnonzero(sizes)
    sets = rules["levels"][with_sets].astype(np.int32)
    sets[np.arange(sets.shape[1]) >= sizes[with_sets, None]] = MISSING_BIN
    sets.sort(axis=1)
    is_level = sets != MISSING_BIN
    sizes[with_sets] = is_level.sum(axis=1)
    return np.concatenate([[0], np.cumsum(sizes)]), sets[is_level] - 1
