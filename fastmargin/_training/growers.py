"""The kernel that grows trees, with its threads, its memory and the width of its cells."""

from typing import Any

import numpy as np

from fastmargin._data.binned import Bins
from fastmargin._data.dataset import Dataset
from fastmargin._kernels.boosting import grower
from fastmargin._kernels.boosting.histogram.row_layout import RowLayout
from fastmargin._kernels.runtime import paths
from fastmargin._kernels.tree.features import Features
from fastmargin._objectives.base import Objective
from fastmargin._objectives.targets import WeightedTargets
from fastmargin._training import thread_layout
from fastmargin._training.settings import TreeSettings

HISTOGRAM_BYTES = 512 * 2**20  # past this, a leaf's children are counted instead of subtracted
MOST_SUM = 2**31 - 1  # of a histogram; a node with more is counted in 64 bits
ROW_UNITS = 4096  # the precision that rows keep, however many there are
_LEVEL_RULES = ("native", "lightgbm", "xgboost", "sklearn")  # as the kernels number them
_MOST_INT32 = 2**31 - 1
_LEAST_RUNS = 8192


def make_grower(
    train: Dataset,
    features: Features,
    targets: WeightedTargets,
    objective: Objective,
    settings: TreeSettings,
) -> grower.Grower:
    """For the threads that the team has now. Make and use it inside `team.hold`."""
    team, cluster, bins, sizes = targets.team, train.cluster, train.bins, train.bins.sizes
    n_leaves = settings.most_grown_leaves(targets.all_rows)
    trees_at_once = 1 if objective.renews_leaves else objective.n_outputs
    shares = settings.subsample * settings.split_subsample, settings.max_features_per_tree
    layout = thread_layout.choose_layout(
        train.codes, bins, n_leaves, trees_at_once, team.active, cluster.distributed, *shares
    )
    one_histogram = 12 * (int(sizes.sum()) + 8 * len(sizes) + 1) * layout.n_grids
    monotone, groups = settings.monotone, settings.interactions
    factors = settings.feature_gain_factors
    return paths.fastest(grower).Grower(
        RowLayout(features, layout.block_ends, team),
        kernel_settings(targets, objective, settings),
        team,
        cluster,
        n_grids=layout.n_grids,
        n_shards=layout.n_shards,
        n_slots=min(n_leaves * (1 + cluster.distributed), max(2, HISTOGRAM_BYTES // one_histogram)),
        least_kept=layout.least_kept,
        most_gathered=layout.most_gathered,
        most_trees=trees_at_once,
        scan_costs=layout.scan_costs,
        monotone=None if monotone is None else monotone[bins.columns],
        groups=None if groups is None else groups.take(bins.columns, axis=1).view(np.uint8),
        row_ids=train.row_ids,
        feature_weights=feature_weights(settings, bins),
        gain_factors=None if factors is None else factors[bins.columns],
    )


def feature_weights(settings: TreeSettings, bins: Bins) -> np.ndarray | None:
    """As the kernels draw by them: one for each binned column, and none above 1."""
    if settings.feature_weights is None:
        return None
    weights = settings.feature_weights[bins.columns]
    return weights / (weights.max(initial=0) or 1)


def kernel_settings(
    targets: WeightedTargets, objective: Objective, settings: TreeSettings
) -> dict[str, Any]:
    """The fields of the kernels' `Settings`."""
    n_rows, factor = targets.all_rows, objective.hessian_factor
    n_leaves = settings.most_leaves(n_rows)
    # The step G / (factor H + l2) is G / (H + l2 / factor), shrunk by the factor.
    return {
        "learning_rate": settings.learning_rate / factor,
        "l1": settings.l1_regularization,
        "l2": settings.l2_regularization / factor,
        "min_child_weight": settings.min_child_weight / factor,
        "min_split_gain": settings.min_split_gain * factor,
        "max_step": settings.max_step * factor,
        "row_curvature": (settings.row_curvature or 0) / factor or objective.row_curvature(targets),
        "unit_curvature": 1 / factor,
        "subsample": settings.subsample,
        "split_subsample": settings.split_subsample,
        "run_bits": _run_bits(n_rows * settings.split_subsample),
        "tree_share": settings.max_features_per_tree,
        "level_share": settings.max_features_per_level,
        "split_share": settings.max_features,
        "seed": settings.seed,
        "total_rows": n_rows,
        "most_sum": MOST_SUM,
        "row_units": ROW_UNITS,
        "max_leaves": settings.most_grown_leaves(n_rows),
        "kept_leaves": n_leaves,
        "max_depth": settings.max_depth or n_leaves,
        "min_count": settings.min_samples_leaf,
        "count_bits": _count_bits(targets),
        "counts_by_hessian": settings.counts_by_hessian,
        "depthwise": settings.depthwise,
        "is_order_free": settings.is_order_free(n_rows),
        "splits_ahead": targets.cluster.distributed,
        "random_cuts": settings.random_cuts,
        "cut_seed": int(settings.cut_seed) % 2**64,
        "path_smoothing": settings.path_smoothing,
        "bounds_by_neighbours": settings.monotonic_method == "intermediate",
        "monotone_penalty": settings.monotonic_penalty,
        "level_rule": _LEVEL_RULES.index(settings.category_rule),
        "level_smoothing": settings.category_smoothing,
        "level_l2": -1 if settings.category_l2 is None else settings.category_l2,
        "level_group": min(int(settings.min_samples_category or 0), _MOST_INT32),
        "most_levels": min(int(settings.max_categories_in_split), _MOST_INT32),
        "one_hot_levels": min(int(settings.max_categories_one_hot), _MOST_INT32),
    }


def _run_bits(n_sampled: float) -> int:
    """Rows are drawn in runs of up to 64. Neighbours may be alike, so there must be many runs."""
    return min(6, max(0, int(n_sampled // _LEAST_RUNS).bit_length() - 1))


def _count_bits(targets: WeightedTargets) -> int:
    """Fewer bits of count leave more for the derivatives, and cost more drains.

    Light rows among far heavier ones need those bits, or their Hessians would be mostly noise.
    """
    weight, bits = targets.weight, 12
    if weight is not None:
        extremes = np.array([weight.max(initial=0), -weight.min(initial=np.inf)])
        heaviest, minus_lightest = targets.cluster.max(extremes)
        spread = np.frexp(heaviest)[1] - np.frexp(minus_lightest)[1]
        bits = 12 if spread <= 12 else 10 if spread <= 16 else 8
    return max(4, min(bits, targets.all_rows.bit_length()))
