"""Choose the solver for a loss and a penalty, and fit one machine or one for each class."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastmargin._training.convex.design import Design, Solution
from fastmargin._training.convex.gram import Gram, solve_dual
from fastmargin._training.convex.hinge import SupportVectorProblem, hard_margin
from fastmargin._training.convex.newton import L1, L2, minimise
from fastmargin._training.convex.risks import MarginRisk, SoftmaxRisk
from fastmargin.losses import Hinge, Logistic, MarginLoss, Squared


@dataclass(frozen=True)
class Task:
    """All that defines a fit but the features. Every row's share is above 0, and they sum to 1."""

    codes: np.ndarray
    n_classes: int
    shares: np.ndarray
    loss: MarginLoss
    alpha: float
    tol: float
    max_iter: int

    @property
    def is_softmax(self) -> bool:
        return self.n_classes > 2 and isinstance(self.loss, Logistic)

    def signs(self) -> list[np.ndarray]:
        return signs_of(self.codes, self.n_classes)


def signs_of(codes: np.ndarray, n_classes: int) -> list[np.ndarray]:
    """The labels of each machine: one for two classes, otherwise each class against the rest."""
    return [2.0 * (codes == k) - 1 for k in ([1] if n_classes == 2 else range(n_classes))]


def fit_linear(X: Any, task: Task, l1: bool = False, intercept: bool = True) -> list[Solution]:
    """One solution for each machine, or one in all for the softmax."""
    centre = np.zeros(X.shape[1])
    if intercept and not sp.issparse(X):
        # The intercept is free, so centring changes nothing but the problem's conditioning.
        centre = task.shares @ X
        X = X - centre
    design = Design(X, intercept)
    if isinstance(task.loss, Logistic) and task.is_softmax:
        risk = SoftmaxRisk(task.loss.margin_width, task.codes, task.shares)
        start = np.zeros((task.n_classes, design.width))
        penalty = L1(task.alpha) if l1 else L2(task.alpha)
        solutions = [minimise(design, risk, penalty, start, task.tol, task.max_iter)]
    else:
        solutions = [fit_machine(design, signs, task, l1) for signs in task.signs()]
    for solution in solutions:
        solution.coef[:, -1] -= solution.coef[:, :-1] @ centre
        if task.is_softmax:  # which ignores a constant added to every score
            solution.coef[:, -1] -= solution.coef[:, -1].mean()
    return solutions


def fit_machine(design: Design, signs: np.ndarray, task: Task, l1: bool) -> Solution:
    start = np.zeros((1, design.width))
    if not isinstance(task.loss, Hinge):
        penalty = L1(task.alpha) if l1 else L2(task.alpha)
        risk = MarginRisk(task.loss, signs, task.shares)
        if isinstance(task.loss, Squared) and not l1 and task.alpha > 0 and _is_narrow(design):
            # One exact step ends at the least of a quadratic.
            return replace(minimise(design, risk, L2(task.alpha, True), start, 0, 1), gap=0.0)
        return minimise(design, risk, penalty, start, task.tol, task.max_iter)
    if design.has_intercept and signs.max() < 0:  # the class has no weight
        start[0, -1] = -1
        return Solution(start, 0.0, 0.0, 0, np.zeros(len(signs)))
    if task.alpha == 0:
        return hard_margin(design, signs, l1, task.tol, task.max_iter)
    if not l1 and (solution := _fit_on_gram(design, signs, task)):
        return solution
    problem = SupportVectorProblem(design, signs, task.shares, task.alpha)
    return problem.solve_l1() if l1 else problem.solve_l2(task.tol, task.max_iter)


def _fit_on_gram(design: Design, signs: np.ndarray, task: Task) -> Solution | None:
    """With few rows of many dense features, the rows' inner products are the smaller problem."""
    X = design.X
    if sp.issparse(X) or not design.has_intercept or X.shape[1] < 256 or len(X) > 4096:
        return None
    gram = Gram(lambda rows, columns: X[rows] @ X[columns].T, len(X), None)
    found = solve_dual(gram, signs, task.shares, task.alpha, task.tol, task.max_iter)
    if found is None:
        return None
    coef = found[0].coef
    return replace(found[0], coef=np.hstack([coef[:, :-1] @ X, coef[:, -1:]]))


def _is_narrow(design: Design) -> bool:
    return not sp.issparse(design.X) and design.width <= min(4200, design.X.shape[0] + 1)
