"""Replay a grown tree split by split, with the steps, bounds and gains that its settings define."""

import itertools

import numpy as np

from reference import level_sets, splits
from reference.grower_problems import members_of


class Replay:
    def __init__(self, problem, tree, settings):
        self.problem, self.settings = problem, settings
        self.nodes, self.members = members_of(problem, tree)
        self.leaves, self.bounds = {0}, {0: (-np.inf, np.inf)}
        self.steps = {0: splits.step_and_score(*problem.pairs.sum(axis=0), settings)[0]}
        # The bins of each feature that reach a node, with any set of levels left whole.
        self.boxes = {0: [set(range(size)) for size in problem.bins.sizes]}

    def trend(self, feature):
        return 0 if self.settings.monotone is None else int(self.settings.monotone[feature])

    def step_and_score(self, node, rows, damping=0):
        """Of some of the node's rows, as a child of it."""
        settings, pairs = self.settings, self.problem.pairs
        smoothing = settings.path_smoothing
        gradient, hessian = pairs[rows].sum(axis=0)
        step, n_rows = splits.step_and_score(gradient, hessian + damping, settings)[0], len(rows)
        if settings.counts_by_hessian:
            n_rows = hessian / pairs[self.members[node], 1].mean()
        step = step + (self.steps[node] - step) * smoothing / (n_rows + smoothing)
        step = min(max(step, self.bounds[node][0]), self.bounds[node][1])
        penalty = settings.l1_regularization * abs(step)
        curvature = hessian + damping + settings.l2_regularization
        return step, -2 * (gradient * step + penalty) - curvature * step**2

    def damping(self, feature):
        size = self.problem.bins.sizes[feature]
        return self.problem.is_categorical[feature] * level_sets.damping(size, self.settings)

    def factor(self, node, feature):
        factors, penalty = self.settings.feature_gain_factors, self.settings.monotonic_penalty
        factor, depth = 1 if factors is None else factors[feature], int(self.nodes["depth"][node])
        if not self.trend(feature):
            return factor
        lost = penalty / 2**depth if penalty <= 1 else 2.0 ** (penalty - 1 - depth)
        return factor * max(1 - lost, 1e-15)

    def gain(self, node, feature, goes_left, trend=0):
        rows, settings = self.members[node], self.settings
        sides = rows[goes_left], rows[~goes_left]
        if splits.gain(self.problem.pairs[rows], goes_left, settings) == -np.inf:
            return 0
        left, right = (self.step_and_score(node, side, self.damping(feature)) for side in sides)
        gain = left[1] + right[1] - self.step_and_score(node, rows)[1]
        is_allowed = trend * (right[0] - left[0]) >= 0 and gain > settings.min_split_gain
        return gain * self.factor(node, feature) * is_allowed

    def best_gain(self, node):
        problem, rows, best = self.problem, self.members[node], 0
        for feature, column in enumerate(problem.codes[:, rows]):
            if problem.is_categorical[feature]:
                size, pairs = problem.bins.sizes[feature], problem.pairs[rows]
                sets = level_sets.sets_tried(column, size, pairs, self.settings, len(problem.pairs))
                tried = [np.isin(column, levels) for levels in sets]
            else:
                tried = [column <= code for code in np.unique(column)]
                tried += [below & (column > 0) for below in tried]
            gains = [self.gain(node, feature, left, self.trend(feature)) for left in tried]
            best = max([best, *gains])
        return best

    def split(self, node):
        """Take the tree's own split of this leaf, and return its gain."""
        left, rule = int(self.nodes["left"][node]), self.nodes["rule"][node]
        feature, children = rule["feature"], (left, left + 1)
        for child in children:
            rows, self.bounds[child] = self.members[child], self.bounds[node]
            self.steps[child] = self.step_and_score(node, rows, self.damping(feature))[0]
            self.boxes[child] = box = list(self.boxes[node])
            if not rule["n_levels"]:
                below = set(range(not rule["missing_left"], rule["last_left_bin"] + 1))
                box[feature] = box[feature] & below if child == left else box[feature] - below
        self.leaves ^= {node, *children}
        if self.settings.monotonic_method == "intermediate":
            for low, high in itertools.permutations(self.leaves, 2):
                if {low, high} & set(children) and self.touches_from_below(low, high):
                    self.order(low, high, self.steps[high], self.steps[low])
        elif self.trend(feature):
            low, high = sorted(children[:: self.trend(feature)], key=self.steps.get)
            self.order(low, high, *[(self.steps[low] + self.steps[high]) / 2] * 2)
        return self.gain(node, feature, np.isin(self.members[node], self.members[left]))

    def order(self, low, high, ceiling, floor):
        self.bounds[low] = self.bounds[low][0], min(self.bounds[low][1], ceiling)
        self.bounds[high] = max(self.bounds[high][0], floor), self.bounds[high][1]

    def touches_from_below(self, low, high):
        a, b = low, high
        while self.nodes["parent"][a] != self.nodes["parent"][b]:
            a, b = min(a, b), self.nodes["parent"][max(a, b)]
        feature = self.nodes["rule"]["feature"][self.nodes["parent"][a]]
        moved = list(self.boxes[low])
        moved[feature] = {code + self.trend(feature) for code in moved[feature] - {0}} - {0}
        overlaps = all(mine & theirs for mine, theirs in zip(moved, self.boxes[high], strict=True))
        return bool(self.trend(feature)) and overlaps
