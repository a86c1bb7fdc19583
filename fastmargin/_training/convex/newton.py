"""Newton's method for a differentiable risk with an L2 or L1 penalty."""

import itertools

import numpy as np
import scipy.sparse as sp
from scipy.linalg import lapack

from fastmargin._kernels.runtime.memory import require_memory
from fastmargin._kernels.toolbox.coordinates import descend_lasso
from fastmargin._training.convex.design import Design, Solution, relative_gap
from fastmargin._training.convex.risks import Curvature, Risk

_LARGEST_FACTORED = 4200  # unknowns; a Hessian of 140 MB
_DAMPING = 1e-12


class L2:
    """α‖w‖². Steps come from conjugate gradients, until factoring proves to be cheaper."""

    def __init__(self, alpha: float, factor: bool = False) -> None:
        self.alpha = alpha
        self.factor = factor

    def value(self, coef: np.ndarray) -> float:
        return self.alpha * np.vdot(coef[:, :-1], coef[:, :-1])

    def step(
        self,
        design: Design,
        curvature: Curvature,
        gradient: np.ndarray,
        coef: np.ndarray,
        gap: float,
    ) -> tuple[np.ndarray, float]:
        """Newton's step, and the decrease that the objective's slope promises for it."""
        ridge = np.full(coef.shape, 2 * self.alpha)
        ridge[:, -1] = 0
        gradient = gradient + ridge * coef
        curved = curvature.diagonal[0] > 0
        if curvature.coupling is None and 2 * np.count_nonzero(curved) < len(curved):
            design, curvature = design.rows(curved), Curvature(curvature.diagonal[:, curved])
        if not curved.any() and curvature.coupling is None:
            ridge[:, -1] = 1  # nothing else bounds the intercept's step
        step = None
        may_factor = coef.size <= _LARGEST_FACTORED
        if not (may_factor and (self.factor or coef.size <= 128)):
            most_steps = _steps_worth_a_factoring(design, coef.size) if may_factor else 2000
            precision = min(0.1, max(gap, 1e-12) ** 0.5)
            step, finished = _conjugate_gradients(
                design, curvature, ridge, -gradient, precision, most_steps
            )
            if may_factor and not finished:
                self.factor, step = True, None
        if step is None:
            step = _solve(_hessian([design] * len(coef), curvature), ridge, -gradient)
        return step, -np.vdot(gradient, step)


class L1:
    """α‖w‖₁. Steps come from coordinate descent over the weights that are or may be in use."""

    def __init__(self, alpha: float) -> None:
        self.alpha = alpha

    def value(self, coef: np.ndarray) -> float:
        return self.alpha * np.abs(coef[:, :-1]).sum()

    def step(
        self,
        design: Design,
        curvature: Curvature,
        gradient: np.ndarray,
        coef: np.ndarray,
        gap: float,
    ) -> tuple[np.ndarray, float]:
        working = self._working_set(gradient, coef)
        size = int(working.sum())
        require_memory(2 * size**2, f"An L1 fit of {size:,} weights", "Raise alpha.")
        parts = [Design(design.X[:, used[:-1]], design.has_intercept) for used in working]
        hessian = _hessian(parts, curvature)
        np.fill_diagonal(hessian, _damped(hessian.diagonal()))
        penalties = np.full(coef.shape, self.alpha)
        penalties[:, -1] = 0
        moved = coef[working]
        descend_lasso(hessian, penalties[working], gradient[working], moved, 1e-7, 10_000)
        step = np.zeros_like(coef)
        step[working] = moved - coef[working]
        return step, self.value(coef) - self.value(coef + step) - np.vdot(gradient, step)

    def _working_set(self, gradient: np.ndarray, coef: np.ndarray) -> np.ndarray:
        """The weights in use, and at most as many again of those that most want to be."""
        working = coef != 0
        working[:, -1] = True
        pull = np.where(working, 0, np.abs(gradient)).ravel()
        joining = np.argsort(-pull, kind="stable")[: max(100, np.count_nonzero(working))]
        working.flat[joining[pull[joining] > self.alpha]] = True
        return working


def minimise(
    design: Design, risk: Risk, penalty: L2 | L1, coef: np.ndarray, tol: float, max_iter: int
) -> Solution:
    """From `coef`, until a step promises less than the share `tol` of the objective."""
    scores = design.scores(coef)
    objective = risk.value(scores) + penalty.value(coef)
    gap, n_iter = 1.0, 0
    while n_iter < max_iter:
        n_iter += 1
        slopes, curvature = risk.derivatives(scores)
        step, promise = penalty.step(design, curvature, design.pull_back(slopes), coef, gap)
        gap = relative_gap(promise, objective)
        change, length = design.scores(step), 1.0
        for _ in range(60):
            trial_coef, trial_scores = coef + length * step, scores + length * change
            trial = risk.value(trial_scores) + penalty.value(trial_coef)
            if trial <= objective - 0.1 * length * promise + 1e-14 * abs(objective):
                break
            # To the least of the parabola through what is known, within bounds.
            bend = 2 * (trial - objective + length * promise)
            length *= min(0.5, max(0.1, length * promise / bend))
        else:
            break
        coef, scores, objective = trial_coef, trial_scores, trial
        if gap <= tol:
            break
    return Solution(coef, objective, gap, n_iter)


def _steps_worth_a_factoring(design: Design, size: int) -> int:
    """Matrix products run at the CPU's speed, but products with a vector at the memory's."""
    n_rows = design.X.shape[0]
    entries = 3 * design.X.nnz if sp.issparse(design.X) else design.X.size
    factoring = size**2 * (n_rows + size / 3) / 30
    return int(min(2000, 5 + factoring / (entries * (size / design.width) ** 0.5 + 30_000)))


def _hessian(designs: list[Design], curvature: Curvature) -> np.ndarray:
    """Over the columns of each output's design in turn."""
    own = curvature.own()
    if curvature.coupling is None:
        return designs[0].gram(own[0])
    ends = np.cumsum([design.width for design in designs])
    hessian = np.zeros((ends[-1], ends[-1]))
    n_rows, rows_per_block = own.shape[1], max(256, 2**21 // ends[-1])
    for start in range(0, n_rows, rows_per_block):
        rows = slice(start, start + rows_per_block)
        pairs = zip(designs, curvature.coupling, strict=True)
        block = np.hstack([design.dense(rows) * factor[rows, None] for design, factor in pairs])
        hessian -= block.T @ block
    for design, weights, (start, end) in zip(
        designs, own, itertools.pairwise([0, *ends]), strict=True
    ):
        hessian[start:end, start:end] = design.gram(weights)
    return hessian


def _damped(diagonal: np.ndarray, damping: float = _DAMPING) -> np.ndarray:
    return np.where(diagonal > 0, diagonal * (1 + damping) + 1e-150, 1.0)


def _solve(hessian: np.ndarray, ridge: np.ndarray, target: np.ndarray) -> np.ndarray:
    """By Cholesky, with as little damping as rounding and singular directions allow."""
    diagonal = hessian.diagonal() + ridge.ravel()
    for damping in (_DAMPING, 1e-9, 1e-6, 1e-3, 1.0):
        np.fill_diagonal(hessian, _damped(diagonal, damping))
        _, solution, failed = lapack.dposv(hessian.T, target.ravel(), lower=True)
        if not failed:
            return solution.reshape(target.shape)
    return target / _damped(diagonal).reshape(target.shape)


def _conjugate_gradients(
    design: Design,
    curvature: Curvature,
    ridge: np.ndarray,
    target: np.ndarray,
    precision: float,
    most_steps: int,
) -> tuple[np.ndarray, bool]:
    """Solve for the step, and say whether the residual fell to `precision` of the target."""
    # The full diagonal would scatter the many eigenvalues that equal the ridge in wide problems.
    scale = _damped(ridge + 0.01 * design.squares(curvature.own()))
    solution, residual = np.zeros_like(target), target.copy()
    direction = residual / scale
    size = np.vdot(residual, direction)
    goal = precision**2 * size
    for _ in range(most_steps):
        if size <= goal:
            break
        product = design.pull_back(curvature.times(design.scores(direction))) + ridge * direction
        length = size / (np.vdot(direction, product + 1e-12 * scale * direction))
        solution += length * direction
        residual -= length * product
        scaled = residual / scale
        size, previous = np.vdot(residual, scaled), size
        direction = scaled + size / previous * direction
    return solution, bool(size <= goal)
