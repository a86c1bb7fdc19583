import numpy as np

from fastmargin._kernels.runtime.team import Team

def compiled_path() -> str: ...

class RiskSets:
    def __init__(
        self,
        last_step: np.ndarray,
        is_event: np.ndarray,
        in_risk_sets: np.ndarray | None,
        weight_scale: float,
    ) -> None: ...
    def derivatives(
        self, scores: np.ndarray, weight: np.ndarray | None, out: np.ndarray, team: Team
    ) -> None: ...
    def total(self, scores: np.ndarray, team: Team) -> np.ndarray: ...
