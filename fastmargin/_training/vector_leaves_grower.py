"""The kernel that grows trees with vector leaves: its threads, its memory and what it refuses.

No choice of threads or memory can change the model.
"""

import math
from typing import NamedTuple

import numpy as np

from fastmargin._data.binned import Bins, SparseCodes
from fastmargin._data.dataset import Dataset
from fastmargin._kernels.runtime import paths
from fastmargin._kernels.tree.features import Features
from fastmargin._kernels.vector_leaves import grower
from fastmargin._objectives.base import Objective
from fastmargin._objectives.targets import WeightedTargets
from fastmargin._parameters import ParameterError
from fastmargin._training import growers
from fastmargin._training.settings import TreeSettings

# Costs are in the time that it takes to add one row to one feature's histogram.
_THREAD = 1500  # the least work at a split that repays one more thread
_ROW = 3  # listing and totalling a counted row, which every thread that holds it does
_BIN = 3  # scoring a bin, or fetching it from another thread
_STORE = (1, 4)  # keeping a bin for subtraction, in the cache and in memory
_CACHE_BYTES = 2**20
_SHARED_BYTES = 16 * 2**20  # the largest histogram that each thread may have a copy of
_MOST_LEVELS = 32  # that the kernel has room for in a set
_SAMPLE = 256  # rows, to find a feature's usual bin from


class Layout(NamedTuple):
    block_ends: list[int]  # each thread scans the features up to its own
    shares_rows: bool  # whether it counts a share of the rows, and not just those features
    least_kept: int  # the rows from which a node's histogram is kept, for subtraction
    n_slots: int  # for such histograms


def make_vector_grower(
    train: Dataset,
    features: Features,
    targets: WeightedTargets,
    objective: Objective,
    settings: TreeSettings,
) -> grower.VectorGrower:
    """For the threads that the team has now. Make and use it inside `team.hold`."""
    _refuse_unsuitable(settings, train.bins)
    bins, n_leaves = train.bins, settings.most_leaves(targets.all_rows)
    usual_bins, adds = _usual_bins(train)
    layout = choose_layout(train, adds, n_leaves, objective.n_outputs, targets.team.active)
    groups, factors = settings.interactions, settings.feature_gain_factors
    return paths.fastest(grower).VectorGrower(
        features,
        growers.kernel_settings(targets, objective, settings),
        targets.team,
        train.cluster,
        n_outputs=objective.n_outputs,
        **layout._asdict(),
        usual_bins=usual_bins,
        groups=None if groups is None else groups.take(bins.columns, axis=1).view(np.uint8),
        row_ids=train.row_ids,
        feature_weights=growers.feature_weights(settings, bins),
        gain_factors=None if factors is None else factors[bins.columns],
    )


def choose_layout(
    train: Dataset, adds: np.ndarray, n_leaves: int, n_outputs: int, n_threads: int
) -> Layout:
    sizes, lanes = train.bins.sizes, 2 * n_outputs + 9
    n_bins = int(sizes.sum()) + 8 * len(sizes)
    one_histogram = 4 * lanes * (n_bins + 1)
    n_slots = min(n_leaves, growers.HISTOGRAM_BYTES // one_histogram)
    counted = train.n_rows * math.log2(2 * n_leaves) / n_leaves  # at an average split
    loads = counted * adds + _BIN * np.minimum(sizes, counted * adds + 8)
    shares_rows, least_kept = True, 0  # so that all machines keep the same histograms
    if not train.cluster.distributed:
        n_threads = max(1, min(n_threads, int(loads.sum() * lanes / 16 / _THREAD)))
        by_feature = max(loads.sum() / n_threads, loads.max(initial=0)) + _ROW * counted
        by_row = (loads.sum() + _ROW * counted) / n_threads + 2 * _BIN * n_bins
        shares_rows = bool(by_row < by_feature and one_histogram < _SHARED_BYTES)
        n_threads = n_threads if shares_rows else max(1, min(n_threads, len(sizes)))
        store = _STORE[one_histogram > _CACHE_BYTES * n_threads]
        least_kept = int(min(2 * store * n_bins / (adds.sum() + _ROW), train.n_rows + 1))
        n_slots = min(n_slots, train.n_rows // max(least_kept, 1))
    shares = loads.sum() * np.arange(1, n_threads) / n_threads
    ends = np.searchsorted(loads.cumsum() - loads / 2, shares).tolist()
    return Layout([*ends, len(sizes)], shares_rows, least_kept, n_slots)


def _refuse_unsuitable(settings: TreeSettings, bins: Bins) -> None:
    most_levels = (bins.sizes[bins.is_categorical.astype(bool)].max(initial=0) + 1) // 2
    # XGBoost has no sets with vector leaves, so its limit is only a limit, and the rule is ours.
    wants_long_sets = settings.category_rule == "native" and (
        min(settings.max_categories_in_split, most_levels) > _MOST_LEVELS
    )
    refusals = {
        "monotonic_cst": (
            settings.monotone is not None and settings.monotone.any(),
            "a shared split may raise one output and lower another",
        ),
        "path_smoothing": (settings.path_smoothing, "their steps are not smoothed"),
        "split_subsample": (settings.split_subsample < 1, "their search counts every row"),
        "random_cuts": (settings.random_cuts, "their search tries every cut"),
        "max_categories_in_split": (wants_long_sets, f"a set holds at most {_MOST_LEVELS} levels"),
        "LightGBM's or scikit-learn's rule for splits": (
            settings.counts_by_hessian or settings.category_rule in ("lightgbm", "sklearn"),
            "it is defined for one output",
        ),
    }
    for name, (is_used, reason) in refusals.items():
        if is_used:
            raise ParameterError(
                f"{name} does not work with vector_leaves, since {reason}. "
                "Grow a tree for each output instead."
            )


def _usual_bins(train: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """For each feature, a bin that is worth skipping or -1, and the cost of counting a row."""
    usual = np.full(len(train.bins.sizes), -1, np.int32)
    if isinstance(train.codes, SparseCodes):
        return usual, 3 * np.diff(train.codes.starts) / max(train.n_rows, 1)
    adds = np.ones(len(usual))
    for feature, codes in enumerate(train.codes.codes if train.n_rows else []):
        counts = np.bincount(codes[:: 1 + len(codes) // _SAMPLE])
        if (share := counts.max() / counts.sum()) > 0.25:
            usual[feature], adds[feature] = counts.argmax(), 1.25 - share
    return usual, adds
