"""A LightGBM booster's trees as ours, so that LightGBM can judge our answers."""

import numpy as np

from fastmargin._model.ensemble import Ensemble
from fastmargin._model.trees import Trees
from reference.trees import one_tree


def from_lightgbm(booster):
    model = booster.dump_model()
    n_outputs = model["num_tree_per_iteration"]
    parts = [
        one_tree(flatten(tree["tree_structure"]), index % n_outputs)
        for index, tree in enumerate(model["tree_info"])
    ]
    return Ensemble(Trees.concatenate(parts), np.zeros(n_outputs), booster.num_feature())


def flatten(root):
    queue, nodes = [root], []
    for source in queue:
        if "leaf_value" in source:
            nodes.append({"value": source["leaf_value"], "count": source.get("leaf_count", 1)})
            continue
        node = {"column": source["split_feature"], "count": source["internal_count"]}
        node.update(left=len(queue), right=len(queue) + 1, gain=source["split_gain"])
        if source["decision_type"] == "==":
            node["levels"] = [int(code) for code in source["threshold"].split("||")]
        else:
            node["threshold"] = source["threshold"]
            learned = source["missing_type"] == "NaN"
            node["missing_left"] = source["default_left"] if learned else source["threshold"] >= 0
        queue += [source["left_child"], source["right_child"]]
        nodes.append(node)
    return nodes
