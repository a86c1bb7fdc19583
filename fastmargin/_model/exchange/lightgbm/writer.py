"""Write a model in LightGBM's text format."""

import json
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

import numpy as np

from fastmargin._model.exchange import common
from fastmargin._model.exchange.common import BARE_LEAF, column_name, refusal
from fastmargin._model.exchange.lightgbm import conventions as lightgbm
from fastmargin._model.link import EXP, IDENTITY, SHARES, SIGMOIDS, SORTED
from fastmargin._model.model import Model
from fastmargin._model.trees import LEAF, Trees
from fastmargin.losses import Logistic

_MOST_OWN_CODE = 1 << 17  # a set takes a bit for every code up to its largest
_RAW_SCORES_HINT = "Pass raw_score=True to export the raw scores, or use to_onnx"


def to_lightgbm_text(model: Model) -> str:
    common.refuse_encoded_quantities(model, "LightGBM")
    _refuse_misread_inputs(model)
    objective, rate = _objective(model)
    codes, frame_categories = _categories(model)
    blocks = [
        f"Tree={index}\n{_lines(_tree_fields(tree, rate, base, codes, model))}\n\n"
        for index, (tree, base) in enumerate(_in_rounds(model))
    ]
    names, n_columns = model.schema.names, model.schema.n_columns
    header = {
        "version": "v4",
        "num_class": model.n_outputs,
        "num_tree_per_iteration": model.n_outputs,
        "label_index": 0,
        "max_feature_idx": n_columns - 1,
        **({"objective": objective} if objective else {}),
        "feature_names": lightgbm.lightgbm_names(names or lightgbm.default_names(n_columns)),
        "feature_infos": _feature_infos(model, codes),
        "tree_sizes": [len(block) for block in blocks],
    }
    # Some readers split every line at its equals signs.
    categories = json.dumps(frame_categories).replace("=", r"\u003d")
    ending = f"end of trees\n\npandas_categorical:{categories}\n"
    return f"tree\n{_lines(header)}\n{''.join(blocks)}{ending}"


def _refuse_misread_inputs(model: Model) -> None:
    trees = model.ensemble.trees
    size = np.abs(trees.threshold)
    for j in trees.column[(trees.column != LEAF) & (size > 0) & (size < lightgbm.ZERO)]:
        raise refusal(
            "LightGBM",
            f"{column_name(model, j)} is split at a value smaller than 1e-35, and LightGBM reads "
            "such values as zero. Rescale the column, or use to_onnx",
        )
    if model.ensemble.absent_is_missing and not common.zero_is_missing(model):
        raise refusal("LightGBM", "it takes absent sparse entries as missing, not as zero")


def _objective(model: Model) -> tuple[str | None, float]:
    """LightGBM's objective, and a factor for the leaves: some readers ignore `sigmoid:`."""
    n_outputs = model.n_outputs
    if model.link.kind in (IDENTITY, SHARES):
        return ("regression" if n_outputs == 1 else None), 1.0
    if model.link.kind == EXP:
        return model.link.loss, 1.0
    if model.link.kind == SORTED:
        reason = "LightGBM cannot sort several quantiles to keep them from crossing"
        raise refusal("LightGBM", f"{reason}. {_RAW_SCORES_HINT}")
    rate = model.link.sigmoid_rate
    if rate is None or (n_outputs > 1 and not isinstance(model.link.loss, Logistic)):
        reason = f"LightGBM has no link like that of the {model.link.loss.name} loss"
        raise refusal("LightGBM", f"{reason}. {_RAW_SCORES_HINT}")
    if model.link.kind == SIGMOIDS:
        return f"multiclassova num_class:{n_outputs} sigmoid:1", rate
    return ("binary sigmoid:1" if n_outputs == 1 else f"multiclass num_class:{n_outputs}"), rate


def _categories(model: Model) -> tuple[dict[int, np.ndarray], Any]:
    """LightGBM's code for each of ours, and the labels by which it codes a pandas frame.

    Small whole numbers are their own codes, so that an array and a frame mean the same.
    """
    schema, used = model.schema, set(common.used_columns(model))
    codes: dict[int, np.ndarray] = {}
    lists: list[Any] = []
    needs_frame = schema.names is not None
    for j, labels in schema.labels_by_column.items():
        if all(isinstance(label, int) and 0 <= label < _MOST_OWN_CODE for label in labels):
            codes[j] = np.array(labels, np.int64)
            is_boolean = all(isinstance(label, bool) for label in labels)
            lists.append([False, True] if is_boolean else list(range(max(labels) + 1)))
            continue
        codes[j], needs_frame = np.arange(len(labels)), True
        if j in used:
            _refuse_labels(model, j)
        lists.append([label for label in labels if isinstance(label, str | int | float)])
    imported = model.peer_inputs and model.peer_inputs.frame_categories
    return codes, (lists if needs_frame and lists else imported)


def _refuse_labels(model: Model, column: int) -> None:
    labels = model.schema.labels_by_column[column]
    for label in labels:
        if not isinstance(label, str | int | float):
            raise refusal(
                "LightGBM",
                f"{column_name(model, column)} has the category {label!r}, and the format holds "
                "only strings and numbers",
            )
    if model.schema.names is None and not any(isinstance(label, str) for label in labels):
        raise refusal(
            "LightGBM",
            f"LightGBM would take the categories in {column_name(model, column)} of an array as "
            f"codes, but they are not all whole numbers from 0 to {_MOST_OWN_CODE - 1:,}",
        )


def _in_rounds(model: Model) -> Iterator[tuple[Trees, float]]:
    """A tree for each output in turn, and the base score to add to those of the first round."""
    ensemble = model.ensemble
    by_output: list[list[Trees]] = [[] for _ in range(ensemble.n_outputs)]
    for tree in common.single_output_trees(ensemble.trees):
        by_output[tree.outputs[0]].append(tree)
    rounds = list(zip_longest(*by_output, fillvalue=BARE_LEAF))
    for index, trees in enumerate(rounds or [(BARE_LEAF,) * ensemble.n_outputs]):
        yield from zip(trees, ensemble.base_scores * (index == 0), strict=True)


def _tree_fields(
    tree: Trees, rate: float, base: float, codes: dict[int, np.ndarray], model: Model
) -> dict[str, Any]:
    is_leaf = tree.column == LEAF
    inner, leaves = np.flatnonzero(~is_leaf), np.flatnonzero(is_leaf)
    place = np.where(is_leaf, -np.cumsum(is_leaf), np.cumsum(~is_leaf) - 1)
    value = _without_subnormals((tree.value[:, 0] + base) * rate)
    if not np.isfinite(value[leaves]).all():
        raise refusal("LightGBM", "a leaf's value overflows once the margin width is folded in")

    has_set = tree.is_set_split()
    sets = [_bit_set(tree, node, codes) for node in np.flatnonzero(has_set).tolist()]
    swapped = has_set & tree.missing_left
    missing = np.where(
        np.isin(tree.column, common.zero_is_missing(model)),
        lightgbm.MISSING_ZERO,
        lightgbm.MISSING_NAN,
    )
    decision = missing + np.where(
        has_set, lightgbm.CATEGORICAL, lightgbm.DEFAULT_LEFT * tree.missing_left
    )
    fields = {
        "num_leaves": len(leaves),
        "num_cat": len(sets),
        "split_feature": tree.column[inner],
        "split_gain": _within_float32(tree.gain[inner]),
        "threshold": np.where(has_set, np.cumsum(has_set) - 1, tree.threshold)[inner],
        "decision_type": decision[inner],
        "left_child": place[np.where(swapped, tree.right, tree.left)[inner]],
        "right_child": place[np.where(swapped, tree.left, tree.right)[inner]],
        "leaf_value": value[leaves],
        "leaf_weight": _within_float32(tree.weight[leaves]),
        "leaf_count": tree.count[leaves],
        "internal_value": np.nan_to_num(value[inner]),
        "internal_weight": _within_float32(tree.weight[inner]),
        "internal_count": tree.count[inner],
    }
    if sets:
        fields["cat_boundaries"] = np.cumsum([0, *map(len, sets)])
        fields["cat_threshold"] = np.concatenate(sets)
    return fields | {"is_linear": 0, "shrinkage": 1}


def _bit_set(tree: Trees, node: int, codes: dict[int, np.ndarray]) -> np.ndarray:
    """LightGBM sends missing and unseen values right, so the set is of the side that lacks them."""
    members = tree.levels_of(node)
    if (own := codes.get(int(tree.column[node]))) is not None:
        members = own[np.isin(np.arange(len(own)), members, invert=bool(tree.missing_left[node]))]
    elif tree.missing_left[node]:
        raise refusal("LightGBM", "a split on unlabelled categories sends missing values left")
    words = np.zeros(members.max(initial=0) // 32 + 1, np.int64)
    np.add.at(words, members // 32, np.int64(1) << members % 32)
    return words


def _feature_infos(model: Model, codes: dict[int, np.ndarray]) -> list[str]:
    """A categorical column's codes; for a numeric one, the range of its thresholds."""
    trees = model.ensemble.trees
    infos = ["none"] * model.schema.n_columns
    order = np.argsort(trees.column, kind="stable")
    columns, starts = np.unique(trees.column[order], return_index=True)
    for j, nodes in zip(columns.tolist(), np.split(order, starts)[1:], strict=True):
        if j == LEAF:
            continue
        thresholds = trees.threshold[nodes]
        if np.isnan(thresholds).any():
            known = codes.get(j, np.unique(np.concatenate([trees.levels_of(n) for n in nodes])))
            infos[j] = ":".join(map(str, [-1, *known.tolist()]))
        else:
            infos[j] = "[{!r}:{!r}]".format(
                *np.clip([thresholds.min(), thresholds.max()], -1e300, 1e300).tolist()
            )
    return infos


def _without_subnormals(values: np.ndarray, dtype: type = np.float64) -> np.ndarray:
    """treelite takes a number that underflows for an error."""
    return np.where(np.abs(values) < 2 * float(np.finfo(dtype).tiny), 0.0, values)


def _within_float32(values: np.ndarray) -> np.ndarray:
    return _without_subnormals(np.nan_to_num(values).clip(-1e38, 1e38), np.float32)


def _lines(fields: dict[str, Any]) -> str:
    return "".join(f"{key}={_words(value)}\n" for key, value in fields.items())


def _words(value: Any) -> str:
    items = value.tolist() if isinstance(value, np.ndarray) else value
    return " ".join(map(str, items)) if isinstance(items, list) else str(items)
