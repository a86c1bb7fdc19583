"""XGBoost's scikit-learn ranker."""

from typing import Any, Self

import numpy as np

from fastmargin._data.reading.frames import is_a
from fastmargin._parameters import all_or_nothing
from fastmargin.compat._shared.options import as_list
from fastmargin.compat.xgboost._estimators import functions
from fastmargin.compat.xgboost._estimators.fitted import IterationRange
from fastmargin.compat.xgboost._estimators.model import XGBModel
from fastmargin.compat.xgboost._matrix.matrix import DMatrix


class XGBRanker(XGBModel):
    """Takes the parameters of `xgboost.XGBRanker`. A frame's column "qid" is not a feature."""

    _kind = "ranker"
    _call_metric = staticmethod(functions.mean_over_queries)

    def __init__(self, *, objective: Any = "rank:ndcg", **kwargs: Any) -> None:
        super().__init__(objective=objective, **kwargs)
        self._check_objective()

    @all_or_nothing
    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        *,
        group: Any = None,
        qid: Any = None,
        sample_weight: Any = None,
        base_margin: Any = None,
        eval_set: Any = None,
        eval_group: Any = None,
        eval_qid: Any = None,
        verbose: bool | int | None = False,
        xgb_model: Any = None,
        sample_weight_eval_set: Any = None,
        base_margin_eval_set: Any = None,
        feature_weights: Any = None,
        eval_metric: Any = None,
        early_stopping_rounds: int | None = None,
        callbacks: Any = None,
    ) -> Self:
        """`group` lists the sizes of the queries, or `qid` each row's. A weight is a query's."""
        self._check_objective()
        return self._fit(dict(locals()))

    def predict(
        self,
        X: Any,
        *,
        output_margin: bool = False,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: IterationRange = None,
    ) -> np.ndarray:
        """Scores, which order the rows of a query."""
        return super().predict(
            _without_qid(X)[0],
            output_margin=output_margin,
            validate_features=validate_features,
            base_margin=base_margin,
            iteration_range=iteration_range,
        )

    def apply(self, X: Any, iteration_range: IterationRange = None) -> np.ndarray:
        """The node that each row ends at in each tree."""
        return super().apply(_without_qid(X)[0], iteration_range)

    def score(self, X: Any, y: Any) -> float:
        """The last metric, from all trees. Without a column "qid" the rows are one query."""
        X, qid = _without_qid(X)
        matrix = super()._matrix(X, y, {"qid": np.zeros(len(y)) if qid is None else qid})
        metric = functions.as_one_metric(as_list(vars(self)["eval_metric"]), self._call_metric)
        own, custom = self.get_booster()._figures([(matrix, "eval")], metric, True)
        if not (own or custom):
            raise ValueError("score needs an eval_metric, since the default one is disabled.")
        return (own + custom)[-1][-1]

    def _matrix(self, X: Any, y: Any, fields: dict[str, Any]) -> DMatrix:
        X, qid = _without_qid(X)
        if qid is not None and fields["qid"] is not None:
            raise ValueError("X has a column `qid`, and fit was given `qid` too: remove one.")
        fields = fields if qid is None else fields | {"qid": qid}
        if fields["group"] is None and fields["qid"] is None:
            raise ValueError("Either `group` or `qid` is required for ranking, for each set.")
        return super()._matrix(X, y, fields)

    def _check_objective(self) -> None:
        if not (isinstance(self.objective, str) and self.objective.startswith("rank:")):
            raise ValueError(
                f"XGBRanker needs one of the objectives for ranking; got {self.objective!r}. Use "
                "train for a custom one."
            )


def _without_qid(X: Any) -> tuple[Any, Any]:
    if is_a(X, "pandas", "DataFrame") and "qid" in X.columns:
        return X.drop(columns="qid"), X["qid"]
    if is_a(X, "polars", "DataFrame") and "qid" in X.columns:
        return X.drop("qid"), X["qid"]
    return X, None
