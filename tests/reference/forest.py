"""What each node of a forest's tree should be, by trying every cut in plain NumPy."""

import numpy as np

MASK = 2**64 - 1
ROWS, FEATURES = 0, 1


def derive_key(key, counter):
    bits = (key + (counter + 1) * 0x9E3779B97F4A7C15) & MASK
    bits = ((bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9) & MASK
    bits = ((bits ^ (bits >> 27)) * 0x94D049BB133111EB) & MASK
    return bits ^ (bits >> 31)


def random_below(key, counter, limit):
    return ((derive_key(key, counter) >> 32) * limit) >> 32


def stream_key(seed, tree, stream):
    return derive_key(derive_key(derive_key(0, seed), tree), stream)


def draws(seed, tree, n_rows, n_draws):
    key = stream_key(seed, tree, ROWS)
    return np.bincount([random_below(key, i, n_rows) for i in range(n_draws)], minlength=n_rows)


def feature_order(node_key, n_features):
    key, order = derive_key(node_key, 2), list(range(n_features))
    for i in range(n_features):
        other = i + random_below(key, i, n_features - i)
        order[i], order[other] = order[other], order[i]
    return order


def impurity(Y, weight):
    """The weighted sum of squares, which for one-hot classes is weight times Gini impurity."""
    return weight @ ((Y - weight @ Y / weight.sum()) ** 2).sum(axis=1)


def gain(Y, weight, left):
    return impurity(Y, weight) - sum(impurity(Y[side], weight[side]) for side in (left, ~left))


def numeric_sides(x):
    for value in np.unique(x[~np.isnan(x)]):
        yield x <= value
        yield ~(x > value)


def level_sides(x, Y, weight):
    """Cuts of the levels, in 256 groups by the smoothed mean of the most telling column of Y."""
    level = np.unique(np.nan_to_num(x, nan=-1), return_inverse=True)[1]
    members = np.eye(level.max() + 1)[level].T * weight
    excess, weights = members @ (Y - weight @ Y / weight.sum()), members.sum(axis=1)
    telling = np.argmax((excess**2).T @ (1 / weights))
    leaning = excess[:, telling] / (weights + 10 * weight.mean())
    group = np.arange(len(leaning))  # where no level tells anything
    if np.ptp(leaning) > 1e-12:
        group = np.floor((leaning - leaning.min()) / np.ptp(leaning) * 255.5)
    return [group[level] <= each for each in np.unique(group)]


def best_gain(X, categorical, Y, weight, order, max_features, is_legal):
    """The gain of the split that a node should make, or None if it has none."""
    best_merit, best = -np.inf, None
    for n_drawn, feature in enumerate(order):
        if n_drawn >= max_features and best_merit >= -1e-12:
            break
        x, handicap = X[:, feature], 0
        sides = level_sides(x, Y, weight) if categorical[feature] else numeric_sides(x)
        if categorical[feature]:
            handicap = impurity(Y, weight) * (len(np.unique(x)) - 2) / (len(x) - 1)
        for left in sides:
            if is_legal(weight[left]) and is_legal(weight[~left]):
                found = gain(Y, weight, left)
                if found - handicap > best_merit:
                    best_merit, best = found - handicap, found
    return best


def goes_left(trees, node, X):
    x = X[:, trees.column[node]]
    levels = trees.levels[trees.level_starts[node] : trees.level_starts[node + 1]]
    left = np.isin(x, levels) if np.isnan(trees.threshold[node]) else x <= trees.threshold[node]
    return np.where(np.isnan(x), trees.missing_left[node], left)
