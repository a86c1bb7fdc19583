"""Choose among boosted models by cross-validation, on data that is binned once."""

from fastmargin._training.selection.blend import Blend
from fastmargin._training.selection.race import Race, RaceRules
from fastmargin._training.selection.trials import Candidate, Fold, Trial
from fastmargin._training.selection.workers import Workers

__all__ = ["Blend", "Candidate", "Fold", "Race", "RaceRules", "Trial", "Workers"]
