"""The trees in the layouts of LightGBM's `dump_model` and `trees_to_dataframe`."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from fastmargin._kernels.text.bit_sets import set_members
from fastmargin._model.exchange.lightgbm import conventions
from fastmargin._model.exchange.lightgbm.categories import category_codes
from fastmargin._model.exchange.lightgbm.header import header_fields, importances
from fastmargin._model.exchange.lightgbm.layout import tree_fields
from fastmargin._model.model import Model

Entry = dict[str, Any]

_LARGEST = 1e300  # stands for infinity
_TOTALS = ("value", "weight", "count")


def as_dictionary(
    model: Model, importance_type: str, first_round: int, hook: Callable[[Entry], Any] | None
) -> Any:
    """`hook` replaces each dictionary, the inner ones first, as in `json.loads`."""
    hook = hook or (lambda entry: entry)
    codes, frame_categories = category_codes(model)
    header = header_fields(model, codes)
    names = header["feature_names"]
    infos = zip(names, header["feature_infos"], strict=True)
    ranges = hook({name: hook(_range(info)) for name, info in infos if info != "none"})
    trees = []
    for index, tree in enumerate(_trees(model, codes, first_round), first_round * model.n_outputs):
        trees.append(hook({"tree_index": index, **_tree_info(tree, hook)}))
    totals = hook(importances(model, names, importance_type))
    rest = {"feature_infos": ranges, "tree_info": trees, "feature_importances": totals}
    dump = hook({"name": "tree", **header, **rest})
    dump["pandas_categorical"] = frame_categories and list(map(list, frame_categories))
    return dump


def as_rows(model: Model, names: list[str]) -> Iterator[Entry]:
    for index, tree in enumerate(_trees(model, category_codes(model)[0], 0)):
        waiting: list[tuple[int, int, str | None]] = [
            (0 if tree["num_leaves"][0] > 1 else ~0, 1, None)
        ]
        while waiting:
            node, depth, parent = waiting.pop()
            is_leaf = node < 0
            entry = _leaf(tree, ~node) if is_leaf else _split(tree, node)
            children = [] if is_leaf else [tree["left_child"][node], tree["right_child"][node]]
            own, *below = (
                f"{index}-L{~k}" if k < 0 else f"{index}-S{k}" for k in (node, *children)
            )
            waiting += [(child, depth + 1, own) for child in reversed(children)]
            direction = "left" if entry.get("default_left") else "right"
            yield {
                "tree_index": index,
                "node_depth": depth,
                "node_index": own,
                "left_child": None if is_leaf else below[0],
                "right_child": None if is_leaf else below[1],
                "parent_index": parent,
                "split_feature": None if is_leaf else names[entry["split_feature"]],
                "split_gain": entry.get("split_gain"),
                "threshold": entry.get("threshold"),
                "decision_type": entry.get("decision_type"),
                "missing_direction": None if is_leaf else direction,
                "missing_type": entry.get("missing_type"),
                **{key: entry[f"{'leaf' if is_leaf else 'internal'}_{key}"] for key in _TOTALS},
                **({"weight": None, "count": None} if is_leaf and parent is None else {}),
            }


def _range(info: str) -> Entry:
    words = info.strip("[]").split(":")
    if info.startswith("["):
        low, high = (min(max(float(word), -_LARGEST), _LARGEST) for word in words)
        return {"min_value": low, "max_value": high, "values": []}
    codes = list(map(int, words))
    return {"min_value": min(codes), "max_value": max(codes), "values": codes}


def _trees(model: Model, codes: dict, first_round: int) -> Iterator[dict[str, list]]:
    """Each tree's fields, with its sets as lists of codes."""
    fields = tree_fields(model, codes, first_round)
    steps = np.diff(fields.pop("cat_boundaries").values)  # which fall where a tree ends
    sizes, members = set_members(fields.pop("cat_threshold").values, steps[steps > 0])
    words = map(str, members.tolist())
    sets = ("||".join(islice(words, size)) for size in sizes.tolist())
    streams = [
        (key, iter(each.values.tolist()), each.counts.tolist()) for key, each in fields.items()
    ]
    for index in range(len(fields["Tree"].values)):
        tree = {key: list(islice(values, counts[index])) for key, values, counts in streams}
        for key in tree.keys() & {"leaf_features", "leaf_coeff"}:
            terms = iter(tree[key])
            tree[key] = [list(islice(terms, size)) for size in tree["num_features"]]
        yield tree | {"sets": list(islice(sets, tree["num_cat"][0]))}


def _tree_info(tree: dict[str, list], hook: Callable[[Entry], Any]) -> Entry:
    n_leaves = tree["num_leaves"][0]
    built = {~k: hook(_leaf(tree, k)) for k in range(n_leaves)}
    for k in reversed(range(n_leaves - 1)):  # a child comes after its parent
        children = {side: built[tree[side][k]] for side in ("left_child", "right_child")}
        built[k] = hook(_split(tree, k) | children)
    sizes = {key: tree[key][0] for key in ("num_leaves", "num_cat", "shrinkage")}
    return sizes | {"tree_structure": built[0 if n_leaves > 1 else ~0]}


def _leaf(tree: dict[str, list], k: int) -> Entry:
    keys = [f"leaf_{key}" for key in (*_TOTALS, "const", "features", "coeff")]
    return {"leaf_index": k, **{key: tree[key][k] for key in keys if key in tree}}


def _split(tree: dict[str, list], k: int) -> Entry:
    decision, threshold = tree["decision_type"][k], tree["threshold"][k]
    has_set = decision & conventions.CATEGORICAL
    bounded = min(max(threshold, -_LARGEST), _LARGEST)
    return {
        "split_index": k,
        "split_feature": tree["split_feature"][k],
        "split_gain": tree["split_gain"][k],
        "threshold": tree["sets"][int(threshold)] if has_set else bounded,
        "decision_type": "==" if has_set else "<=",
        "default_left": bool(decision & conventions.DEFAULT_LEFT),
        "missing_type": "Zero" if decision & conventions.MISSING_ZERO else "NaN",
        **{f"internal_{key}": tree[f"internal_{key}"][k] for key in _TOTALS},
    }
