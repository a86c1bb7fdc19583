"""The best split of some rows, by trying every one."""

import numpy as np

from fastmargin._kernels.boosting.grown import records


def step_and_score(gradient, hessian, settings):
    excess = np.sign(gradient) * max(abs(gradient) - settings.l1_regularization, 0)
    curvature = hessian + settings.l2_regularization
    step = np.clip(-excess / curvature, -settings.max_step, settings.max_step)
    penalty = settings.l1_regularization * abs(step)
    return step, -2 * (gradient * step + penalty) - curvature * step**2


def gain(pairs, goes_left, settings):
    sides = pairs[goes_left], pairs[~goes_left]
    for side in sides:
        if len(side) < settings.min_samples_leaf or side[:, 1].sum() < settings.min_child_weight:
            return -np.inf
    left, right, whole = (step_and_score(*p.sum(axis=0), settings)[1] for p in (*sides, pairs))
    return left + right - whole


def best_gain(codes, is_categorical, pairs, settings):
    """Thresholds with the missing bin 0 on either side; each level against the others."""
    best = -np.inf
    for column, categorical in zip(codes, is_categorical, strict=True):
        for code in np.unique(column):
            below = column <= code
            for goes_left in [column == code] if categorical else [below, below & (column > 0)]:
                best = max(best, gain(pairs, goes_left, settings))
    return best


def sets_of(tree):
    """The sets of levels, which lie after the tree's nodes."""
    return np.frombuffer(tree, np.uint16, offset=records(tree).nbytes)


def levels_of(rule, sets):
    return sets[rule["first_level"] :][: rule["n_levels"]]


def goes_left(rule, codes, sets):
    column = codes[rule["feature"]]
    levels = levels_of(rule, sets)
    present = np.isin(column, levels) if len(levels) else column <= rule["last_left_bin"]
    return np.where(column == 0, bool(rule["missing_left"]), present)


def rows_of_nodes(nodes, codes, rows, sets=None):
    """The rows that reach each node."""
    members = {0: rows}
    for index, node in enumerate(nodes):
        if node["left"]:
            left = goes_left(node["rule"], codes[:, members[index]], sets)
            members[node["left"]] = members[index][left]
            members[node["left"] + 1] = members[index][~left]
    return [members[index] for index in range(len(nodes))]
