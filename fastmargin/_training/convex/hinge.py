"""Linear support vector machines, each solved to a duality gap."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
from scipy.optimize import linprog

from fastmargin._kernels.toolbox.coordinates import ascend_linear_dual
from fastmargin._training.convex.design import Design, Solution, relative_gap
from fastmargin._training.convex.newton import L2, minimise
from fastmargin._training.convex.risks import MarginRisk, RoundedHinge
from fastmargin.losses import SquaredHinge


@dataclass(frozen=True)
class SupportVectorProblem:
    """α Ω(w) + Σ shares · hinge. Duals are scaled to run from 0 to 1."""

    design: Design
    signs: np.ndarray
    shares: np.ndarray
    alpha: float

    def solve_l2(self, tol: float, max_iter: int) -> Solution:
        """Coordinate ascent starts fast and can then crawl, so Newton's method finishes."""
        solution = self._ascend(tol, max_iter)
        assert solution.duals is not None
        # A row's dual moves by its violation over the width, so small duals want a wide rounding.
        used = solution.duals[solution.duals > 0]
        penalty, width = L2(self.alpha), 0.3 / (used.mean() if len(used) else 1)
        while solution.gap > tol and solution.n_iter < max_iter:
            assert solution.duals is not None
            risk = RoundedHinge(self.signs, self.shares, solution.duals, width)
            inner_tol = 0.01 * min(width, 1) * min(solution.gap, 0.1)
            budget = min(50, max_iter - solution.n_iter)
            inner = minimise(self.design, risk, penalty, solution.coef, inner_tol, budget)
            duals = risk.duals(self.design.scores(inner.coef))
            solution = self._assess(inner.coef, duals, solution.n_iter + inner.n_iter)
            if inner.n_iter < 25:
                width = max(width / 4, 1e-5)
        return solution

    def solve_l1(self) -> Solution:
        """By the dual linear programme, whose constraints are as few as the features."""
        n_rows = len(self.signs)
        columns = sp.csr_matrix(self.design.X).T @ sp.diags(self.signs * self.shares * n_rows)
        # HiGHS's tolerances are absolute, so each feature's constraint is given a size of 1.
        sizes = abs(columns).max(axis=1).toarray().ravel()
        sizes[sizes == 0] = 1
        columns = sp.diags(1 / sizes) @ columns
        balance = self.signs * self.shares * n_rows * self.design.has_intercept
        limits = self.alpha * n_rows / sizes
        result = linprog(
            np.concatenate([-self.shares * n_rows, np.zeros(len(sizes))]),
            A_eq=sp.bmat([[columns, sp.identity(len(sizes))], [balance[None], None]]),
            b_eq=np.zeros(self.design.width),
            bounds=np.vstack([np.tile([0, 1], (n_rows, 1)), np.column_stack([-limits, limits])]),
            options={"presolve": False},
        )
        if not result.success:
            raise ValueError(f"The linear programme of the L1 hinge failed: {result.message}")
        coef = -result.eqlin.marginals[None] / np.append(sizes, 1)
        coef[0, :-1][np.abs(result.x[n_rows:]) < limits * (1 - 1e-9)] = 0
        objective = self.alpha * np.abs(coef[0, :-1]).sum() + self._risk(coef)
        gap = relative_gap(objective + result.fun / n_rows, objective)
        return Solution(coef, objective, gap, max(1, result.nit), result.x[:n_rows])

    def _ascend(self, tol: float, max_iter: int) -> Solution:
        X, n_rows = self.design.X, len(self.signs)
        if sp.issparse(X):
            rows = (X.data, X.indices.astype(np.int32, copy=False), X.indptr.astype(np.int64))
        else:
            rows = (X.ravel(), None, np.arange(n_rows + 1, dtype=np.int64) * X.shape[1])
        norms, bounds = self.design.norms, self.shares / (2 * self.alpha)
        stiffness = (0.05 * norms.mean() or 1.0) * self.design.has_intercept
        duals, coef = np.zeros(n_rows), np.zeros(self.design.width)
        problem = (*rows, norms, self.signs, bounds, duals, coef, stiffness)
        # With few features Newton's steps are cheap, and a rough start is all that they need.
        narrow = self.design.width <= 256
        visits, precision, gaps = max((3 if narrow else 20) * n_rows, 30_000), 0.1, [np.inf] * 2
        while True:
            n_iter = len(gaps) - 1
            if ascend_linear_dual(*problem, precision, visits, n_iter) < visits:
                precision /= 10
            solution = self._assess(coef[None].copy(), duals / bounds, n_iter)
            stalled = not solution.gap < (gaps[-1] / 8 if narrow else gaps[-2] / 4)
            if solution.gap <= tol or n_iter >= max_iter or stalled:
                break
            gaps.append(solution.gap)
        return solution

    def _risk(self, coef: np.ndarray) -> float:
        return self.shares @ np.maximum(0, 1 - self.signs * self.design.scores(coef)[0])

    def _assess(self, coef: np.ndarray, duals: np.ndarray, n_iter: int) -> Solution:
        objective = L2(self.alpha).value(coef) + self._risk(coef)
        feasible = duals * self.shares
        if self.design.has_intercept:  # the two classes' duals must have equal sums
            sides = (self.signs > 0).astype(np.intp)
            sums = np.bincount(sides, feasible, minlength=2)
            feasible *= (sums.min() / np.maximum(sums, 1e-300))[sides]
        pull = (feasible * self.signs) @ self.design.X
        bound = feasible.sum() - pull @ pull / (4 * self.alpha)
        return Solution(coef, objective, relative_gap(objective - bound, objective), n_iter, duals)


def hard_margin(design: Design, signs: np.ndarray, l1: bool, tol: float, max_iter: int) -> Solution:
    """The least Ω(w) with every margin at least 1."""
    shares = np.full(len(signs), 1 / len(signs))
    penalty = (lambda w: np.abs(w).sum()) if l1 else (lambda w: w @ w)
    # The duals of the hard problem sum to at most 2 Ω(w) for any separating w, so none of them
    # reaches its bound in the soft problem with this alpha, and the two have the same solution.
    alpha = 1 / (4 * len(signs) * max(penalty(_separate(design, signs, shares)), 1e-300))
    problem = SupportVectorProblem(design, signs, shares, alpha)
    solution = problem.solve_l1() if l1 else problem.solve_l2(tol, max_iter)
    least = (signs * design.scores(solution.coef)).min()
    coef = solution.coef / least if least > 0 else solution.coef
    return replace(solution, coef=coef, objective=penalty(coef[0, :-1]))


def _separate(design: Design, signs: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Weights that give every row a margin of 1 or more, whatever the features' units."""
    sizes = np.sqrt(design.squares(shares[None])[0, :-1])
    sizes[sizes == 0] = 1
    X = design.X @ sp.diags(1 / sizes) if sp.issparse(design.X) else design.X / sizes
    scaled, coef = Design(X, design.has_intercept), np.zeros((1, design.width))
    for alpha in (1e-2, 1e-5, 1e-8, 1e-11, 1e-14):
        risk = MarginRisk(SquaredHinge(), signs, shares)
        coef = minimise(scaled, risk, L2(alpha / len(signs)), coef, 1e-9, 200).coef
        margins = signs * scaled.scores(coef)
        if margins.min() > 0.5:
            return coef[0, :-1] / sizes / margins.min()
    raise ValueError(
        "A hard margin (the hinge with alpha=0) needs classes that can be separated, but the best "
        f"boundary found leaves {np.count_nonzero(margins <= 0)} rows on its wrong side. "
        "Set alpha above 0 for a soft margin."
    )
