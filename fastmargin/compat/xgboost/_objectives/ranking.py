"""XGBoost's objectives for ranking."""

from typing import Any

import numpy as np

from fastmargin._model.exchange.xgboost.objectives import ALL_PAIRS, PROPENSITIES
from fastmargin._objectives.ranking.objectives import LambdaRank
from fastmargin._objectives.ranking.position_bias import ClickPropensities
from fastmargin._objectives.targets import WeightedTargets
from fastmargin.compat._shared.options import unsigned_seed
from fastmargin.compat._shared.recipe import Loss
from fastmargin.compat.xgboost._parameters import Settings

TOP = 32  # the ranks that count, unless a number is given
_MOST_GRADE = 31


def lambdarank(settings: Settings, swap: str, y: np.ndarray) -> Loss:
    s, learned = settings, settings.get("propensities", {})
    if swap == "ndcg":
        check_grades(s, y.max())
    start = tuple(zip(*(learned.get(name, ()) for name in PROPENSITIES), strict=False))
    bias = ClickPropensities(s["lambdarank_bias_norm"], start)
    objective = LambdaRank(
        swap=swap,
        gains=gains_of(s),
        truncation=truncation_of(s),
        sampled_pairs=0 if truncation_of(s) else _pair_count(s) or 1,
        hessian_factor=2.0,
        unit_mean_weight=True,
        by_score_gap=bool(s["lambdarank_score_normalization"]),
        normalize=bool(s["lambdarank_normalization"]),
        position_bias=bias if s["lambdarank_unbiased"] else None,
        seed=unsigned_seed(s["random_state"]),
    )
    return Loss(objective)


def truncation_of(settings: Settings) -> int | None:
    return (_pair_count(settings) or TOP) if settings["lambdarank_pair_method"] == "topk" else None


def gains_of(settings: Settings) -> str:
    return "exponential" if settings["ndcg_exp_gain"] else "linear"


def check_grades(settings: Settings, greatest: float) -> None:
    if settings["ndcg_exp_gain"] and greatest > _MOST_GRADE:
        raise ValueError(
            f"Exponential gains take grades up to {_MOST_GRADE}, but a label is {greatest:g}. "
            "Set `ndcg_exp_gain` to False to use the labels as gains."
        )


def learned_propensities(objective: Any, targets: WeightedTargets) -> dict[str, list[float]]:
    """By the names that they have in a file; nothing unless the objective learns them."""
    if not isinstance(bias := getattr(objective, "position_bias", None), ClickPropensities):
        return {}
    values = bias.values(targets, objective.truncation)
    # XGBoost has a value for each rank that counts, even if no query is that long.
    unseen = (objective.truncation or 0) - len(values)
    values = np.pad(values, ((0, unseen if 0 < unseen < 1 << 20 else 0), (0, 0)))
    return dict(zip(PROPENSITIES, values.T.tolist(), strict=True))


def _pair_count(settings: Settings) -> int | None:
    count = settings["lambdarank_num_pair_per_sample"]
    return None if count == ALL_PAIRS else count
