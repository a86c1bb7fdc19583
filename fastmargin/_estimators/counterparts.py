"""Which of our boosters would have fitted a model that a drop-in trained."""

from typing import Any

from fastmargin._estimators.boosting.booster import BaseBooster
from fastmargin._estimators.boosting.classifier import FastMarginClassifier
from fastmargin._estimators.boosting.regressor import FastMarginRegressor
from fastmargin._estimators.ranking.ranker import FastMarginRanker
from fastmargin._estimators.survival.estimator import FastMarginSurvival
from fastmargin._model.link import SIGMOIDS
from fastmargin._model.model import Model
from fastmargin.losses import Logistic


def booster_like(model: Model, classifies: bool) -> BaseBooster | None:
    """With the parameters that the model records, and no trees yet. None if none has its link."""
    kind, implied = _kind_of(model, classifies)
    if model.link.kind not in kind._links:
        return None
    booster, given = kind(), {**model.parameters.get("fastmargin", {}), **implied}
    booster.set_params(**{name: given[name] for name in given.keys() & booster.get_params()})
    booster.history_ = {}
    return booster


def _kind_of(model: Model, classifies: bool) -> tuple[type[BaseBooster], dict[str, Any]]:
    """The class, and the parameters that follow from the link."""
    loss, is_sigmoids = model.link.loss, model.link.kind == SIGMOIDS
    if classifies:
        apart = {"one_against_all": is_sigmoids and model.classes is not None}
        return FastMarginClassifier, apart | ({} if loss == Logistic() else {"loss": loss})
    if loss in ("cox", "aft"):
        return FastMarginSurvival, {"loss": loss}
    if isinstance(loss, str) and loss.startswith("rank_"):
        return FastMarginRanker, {"objective": loss.removeprefix("rank_")}
    return FastMarginRegressor, {"loss": "cross_entropy"} if is_sigmoids else {}
