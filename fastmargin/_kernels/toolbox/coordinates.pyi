from collections.abc import Callable

import numpy as np

def ascend_linear_dual(
    values: np.ndarray,
    columns: np.ndarray | None,
    starts: np.ndarray,
    norms: np.ndarray,
    signs: np.ndarray,
    bounds: np.ndarray,
    duals: np.ndarray,
    coef: np.ndarray,
    stiffness: float,
    precision: float,
    most_visits: int,
    key: int,
) -> int: ...
def ascend_kernel_dual(
    gram: np.ndarray,
    known: np.ndarray,
    fill_row: Callable[[int], None],
    diagonal: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    coef: np.ndarray,
    residuals: np.ndarray,
    precision: float,
    most_steps: int,
) -> int: ...
def descend_lasso(
    hessian: np.ndarray,
    penalties: np.ndarray,
    gradient: np.ndarray,
    coef: np.ndarray,
    precision: float,
    most_sweeps: int,
) -> None: ...
