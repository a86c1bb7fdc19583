"""The sets of levels that each rule tries in a node, and the L2 that it adds to their gains."""

import numpy as np


def is_one_hot(size, settings):
    return size - 1 <= settings.max_categories_one_hot and settings.category_rule != "sklearn"


def strength(size):
    return np.clip((size - 10) / 54, 0, 1)


def damping(size, settings):
    if is_one_hot(size, settings) or settings.category_rule in ("xgboost", "sklearn"):
        return 0
    return 10 * strength(size) if settings.category_l2 is None else settings.category_l2


def sets_tried(column, size, pairs, settings, all_rows):
    gradients, hessians = (np.bincount(column, weights, size) for weights in pairs.T)
    counts, rule = np.bincount(column, minlength=size), settings.category_rule
    if is_one_hot(size, settings):
        singles = [[level] for level in range(rule == "lightgbm", size)]
        return singles + [[level, 0] for level in range(1, size) if rule == "xgboost"]
    search = {"native": native, "lightgbm": lightgbm, "xgboost": xgboost, "sklearn": sklearn}[rule]
    return list(search(gradients, hessians, counts, settings, all_rows))


def both_ends(levels, ratios):
    order = levels[np.argsort(ratios[levels].astype(np.float32), kind="stable")]
    return order, order[::-1]


def native(gradients, hessians, counts, settings, all_rows):
    average, scale = min(hessians.sum() / counts.sum(), 1), strength(len(counts))
    spacing = max(1, min(100, 5 * settings.min_samples_leaf, all_rows // 50))
    group = settings.min_samples_category or int(scale * spacing)
    rare = min(10, settings.min_samples_leaf, settings.min_samples_category or spacing)

    def is_a_group(levels):
        enough_rows = counts[levels].sum() >= max(group, 1)
        return enough_rows and hessians[levels].sum() >= (group - 0.5) * average

    common = np.flatnonzero((counts >= rare) & (hessians >= (int(scale * rare) - 0.5) * average))
    for order in both_ends(common, gradients / (hessians + settings.category_smoothing + 1e-9)):
        last = 0
        for stop in range(1, 1 + min(settings.max_categories_in_split, (len(order) + 1) // 2)):
            rest = np.setdiff1d(np.arange(len(counts)), order[:stop])
            if is_a_group(order[last:stop]) and is_a_group(rest):
                last = stop
                yield order[:stop]


def lightgbm(gradients, hessians, counts, settings, all_rows):
    rows = np.floor(hessians * (counts.sum() / hessians.sum()) + 0.5)
    common = 1 + np.flatnonzero(((rows >= settings.category_smoothing) & (counts > 0))[1:])
    group, least = settings.min_samples_category, settings.min_samples_leaf
    for order in both_ends(common, gradients / (hessians + settings.category_smoothing + 1e-9)):
        last = 0
        for stop in range(1, 1 + min(settings.max_categories_in_split, (len(order) + 1) // 2)):
            left = rows[order[:stop]].sum()
            if left < least or hessians[order[:stop]].sum() < settings.min_child_weight:
                continue
            if counts.sum() - left >= max(least, group) and rows[order[last:stop]].sum() >= group:
                last = stop
                yield order[:stop]


def xgboost(gradients, hessians, counts, settings, all_rows):
    excess = np.sign(gradients) * np.maximum(abs(gradients) - settings.l1_regularization, 0)
    steps = -excess / np.maximum(hessians + settings.l2_regularization, 1e-9)
    steps = np.clip(steps, -settings.max_step, settings.max_step)
    steps[hessians < settings.min_child_weight] = 0
    for order in both_ends(np.arange(1, len(counts)), steps):
        for stop in range(1, 1 + min(settings.max_categories_in_split, len(order) - 1)):
            yield order[:stop]


def sklearn(gradients, hessians, counts, settings, all_rows):
    common = np.flatnonzero(hessians * counts.sum() >= 10 * hessians.sum())
    for end, order in enumerate(both_ends(common, gradients / (hessians + 10))):
        for stop in range(1, 1 + (len(order) + 1) // 2 - end if len(order) > 1 else 0):
            yield order[:stop]
