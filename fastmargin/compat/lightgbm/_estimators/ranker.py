"""LightGBM's ranker."""

from typing import Any, Self

from fastmargin.compat.lightgbm._estimators.model import LGBMModel
from fastmargin.compat.lightgbm._log import warn
from fastmargin.compat.lightgbm._parameters import spellings


class LGBMRanker(LGBMModel):
    """Takes the parameters of `lightgbm.LGBMRanker`, under any of their aliases."""

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        init_score: Any = None,
        group: Any = None,
        eval_set: Any = None,
        eval_names: Any = None,
        eval_sample_weight: Any = None,
        eval_init_score: Any = None,
        eval_group: Any = None,
        eval_metric: Any = None,
        eval_at: Any = (1, 2, 3, 4, 5),
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        callbacks: Any = None,
        init_model: Any = None,
        *,
        eval_X: Any = None,
        eval_y: Any = None,
        early_stopping_rounds: int | None = None,
        verbose: bool | int = False,
    ) -> Self:
        """Grow the trees. `group` holds the size of each query, whose rows lie together."""
        if group is None:
            raise ValueError("Should set group for ranking task: the size of each query, in order.")
        if eval_group is None and any(each is not None for each in (eval_set, eval_X, eval_y)):
            raise ValueError(
                "eval_group cannot be None if any of eval_set, eval_X, or eval_y are provided."
            )
        return self._fit(locals())

    def _training_params(self, eval_metrics: list[str], given: dict[str, Any]) -> dict[str, Any]:
        params = super()._training_params(eval_metrics, given)
        if names := spellings(params).get("eval_at"):
            warn(f"Found {names[0]!r} in params. Will use it instead of 'eval_at' argument.")
            return params
        return params | {"eval_at": given["eval_at"]}

    def _usual_objective(self) -> tuple[str, str]:
        return "lambdarank", "ndcg"
