"""Our trees as the fields of LightGBM's, from which its text and its dumps are written."""

from typing import NamedTuple

import numpy as np

from fastmargin._model.ensemble import Ensemble
from fastmargin._model.exchange import common
from fastmargin._model.exchange.common import BARE_LEAF, offsets, refusal, runs
from fastmargin._model.exchange.lightgbm import conventions as lightgbm
from fastmargin._model.exchange.lightgbm.categories import bit_sets
from fastmargin._model.exchange.lightgbm.linear import linear_fields
from fastmargin._model.exchange.lightgbm.objectives import objective_line
from fastmargin._model.exchange.lightgbm.parameters import typed
from fastmargin._model.model import Model
from fastmargin._model.trees import LEAF, Trees


class Field(NamedTuple):
    values: np.ndarray  # tree after tree
    counts: np.ndarray  # how many each tree has


def is_averaged(model: Model) -> bool:
    """Our own forests go as sums, since LightGBM averages neither raw scores nor SHAP values."""
    return model.averaged and lightgbm.PARAMETERS in model.parameters


def is_linear(model: Model) -> bool:
    """Then every tree must say so, since LightGBM's refit reads the terms of them all."""
    asked = model.parameters.get(lightgbm.PARAMETERS, {}).get("linear_tree") is True
    return asked or model.ensemble.trees.has_linear_leaves


def tree_fields(model: Model, codes: dict[int, np.ndarray], first_round: int) -> dict[str, Field]:
    """By their keys, in LightGBM's order. `codes` are from `category_codes`."""
    trees = _in_rounds(model.ensemble, may_be_empty=lightgbm.PARAMETERS in model.parameters)
    trees = _as_written(model, trees)
    one, tree = np.ones(len(trees), np.int64), trees.tree_of_nodes()
    is_leaf, has_set = trees.column == LEAF, trees.is_set_split()
    inner, leaves = np.flatnonzero(~is_leaf), np.flatnonzero(is_leaf)
    n_leaves, n_sets = (np.diff(offsets(kind)[trees.starts]) for kind in (is_leaf, has_set))
    n_inner, roots = n_leaves - 1, trees.starts[tree]

    def rank(kind: np.ndarray) -> np.ndarray:
        before = offsets(kind)
        return before[:-1] - before[roots]

    place = np.where(is_leaf, ~rank(is_leaf), rank(~is_leaf))
    left, right = (place[roots[inner] + side[inner]] for side in (trees.left, trees.right))
    swapped = (has_set & trees.missing_left)[inner]
    zero_is_missing = np.isin(trees.column[inner], common.zero_is_missing(model))
    decision = np.where(zero_is_missing, lightgbm.MISSING_ZERO, lightgbm.MISSING_NAN)
    decision += np.where(has_set, lightgbm.CATEGORICAL, lightgbm.DEFAULT_LEFT * trees.missing_left)[
        inner
    ]
    value, weight = _without_subnormals(trees.value[:, 0]), _within_float32(trees.weight)
    if not np.isfinite(value[leaves]).all():
        raise refusal("LightGBM", "a leaf's value overflows once the margin width is folded in")
    terms = linear_fields(trees) if is_linear(model) else {}
    return {
        "Tree": Field(np.arange(len(trees)), one),
        "num_leaves": Field(n_leaves, one),
        "num_cat": Field(n_sets, one),
        "split_feature": Field(trees.column[inner], n_inner),
        "split_gain": Field(_within_float32(trees.gain[inner]), n_inner),
        "threshold": Field(np.where(has_set, rank(has_set), trees.threshold)[inner], n_inner),
        "decision_type": Field(decision, n_inner),
        "left_child": Field(np.where(swapped, right, left), n_inner),
        "right_child": Field(np.where(swapped, left, right), n_inner),
        "leaf_value": Field(value[leaves], n_leaves),
        "leaf_weight": Field(weight[leaves], n_leaves),
        "leaf_count": Field(trees.count[leaves], n_leaves),
        "internal_value": Field(np.nan_to_num(value[inner]), n_inner),
        "internal_weight": Field(weight[inner], n_inner),
        "internal_count": Field(trees.count[inner], n_inner),
        **_set_fields(*bit_sets(trees, codes), n_sets),
        "is_linear": Field(bool(terms) * one, one),
        **{key: Field(*each) for key, each in terms.items()},
        "shrinkage": Field(shrinkage(model, len(trees), first_round), one),
    }


def _in_rounds(ensemble: Ensemble, may_be_empty: bool) -> Trees:
    """A tree for each output in turn, with bare leaves where an output has run out."""
    trees, n_outputs = common.single_output_trees(ensemble.trees), ensemble.n_outputs
    totals = np.bincount(trees.outputs, minlength=n_outputs)
    n_rounds = max(totals.max(), int(ensemble.base_scores.any() or not may_be_empty))
    chosen = np.full((n_outputs, n_rounds), len(trees))
    chosen[np.arange(n_rounds) < totals[:, np.newaxis]] = np.argsort(trees.outputs, kind="stable")
    if chosen.size > len(trees):
        trees = Trees.concatenate([trees, BARE_LEAF])
    return trees.take(chosen.T.ravel())


def with_start(trees: Trees, base_scores: np.ndarray, is_forest: bool) -> Trees:
    """LightGBM's first round holds the base scores. In a forest, every round has its share."""
    amounts = np.zeros((len(trees) // len(base_scores), len(base_scores)))
    if is_forest:
        amounts[:] = base_scores / max(1, len(amounts))
    else:
        amounts[:1] = base_scores
    return trees.shifted(amounts.ravel())


def _as_written(model: Model, trees: Trees) -> Trees:
    _, factor = objective_line(model)
    factor *= len(trees) // model.n_outputs if is_averaged(model) else 1
    return with_start(trees, model.ensemble.base_scores, is_averaged(model)).scaled(factor)


def _set_fields(words: np.ndarray, sizes: np.ndarray, n_sets: np.ndarray) -> dict[str, Field]:
    word_starts, set_starts = offsets(sizes), offsets(n_sets)
    n_bounds, first_words = n_sets + (n_sets > 0), word_starts[set_starts]
    bounds = word_starts[runs(set_starts[:-1], n_bounds)] - np.repeat(first_words[:-1], n_bounds)
    return {
        "cat_boundaries": Field(bounds, n_bounds),
        "cat_threshold": Field(words, np.diff(first_words)),
    }


def shrinkage(model: Model, n_trees: int, first_round: int) -> np.ndarray:
    """Only LightGBM's refit reads this. It is 1 in a tree that a starting score was added to."""
    known = model.parameters.get(lightgbm.SHRINKAGE, {}).get("trees", [])
    if len(known := known[first_round * model.n_outputs :][:n_trees]) == n_trees:
        return np.array(known, np.float64)
    parameters = typed(model.parameters.get(lightgbm.PARAMETERS, {}))
    rates = np.full(n_trees, 1.0 if model.averaged else parameters.get("learning_rate", 1.0))
    has_start = parameters.get("boost_from_average") and parameters.get("objective") != "custom"
    if has_start and not first_round:
        rates[: model.n_outputs] = 1
    return rates


def _without_subnormals(values: np.ndarray, dtype: type = np.float64) -> np.ndarray:
    """treelite takes a number that underflows for an error."""
    return np.where(np.abs(values) < 2 * float(np.finfo(dtype).tiny), 0.0, values)


def _within_float32(values: np.ndarray) -> np.ndarray:
    return _without_subnormals(np.nan_to_num(values).clip(-1e38, 1e38), np.float32)
