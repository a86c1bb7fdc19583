"""XGBoost's random forests: one round of `n_estimators` trees."""

from typing import Any, Self

from fastmargin.compat._shared.options import refuse
from fastmargin.compat.xgboost._estimators.classifier import XGBClassifier
from fastmargin.compat.xgboost._estimators.model import XGBModel, XGBRegressor


class OneRound(XGBModel):
    def __init__(
        self,
        *,
        learning_rate: float = 1.0,
        subsample: float = 0.8,
        colsample_bynode: float = 0.8,
        reg_lambda: float = 1e-5,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            learning_rate=learning_rate,
            subsample=subsample,
            colsample_bynode=colsample_bynode,
            reg_lambda=reg_lambda,
            **kwargs,
        )
        _refuse_rounds(kwargs)

    def get_xgb_params(self) -> dict[str, Any]:
        return super().get_xgb_params() | {"num_parallel_tree": super().get_num_boosting_rounds()}

    def get_num_boosting_rounds(self) -> int:
        return 1

    def _fit(self, given: dict[str, Any]) -> Self:
        _refuse_rounds(self.get_params())
        _refuse_rounds(given)
        return super()._fit(given)


class XGBRFClassifier(OneRound, XGBClassifier):
    """Takes the parameters of `xgboost.XGBRFClassifier`."""


class XGBRFRegressor(OneRound, XGBRegressor):
    """Takes the parameters of `xgboost.XGBRFRegressor`."""


def _refuse_rounds(params: dict[str, Any]) -> None:
    if any(params.get(name) is not None for name in ("early_stopping_rounds", "callbacks")):
        refuse(
            "what acts between rounds in a forest, which is one round",
            "So `early_stopping_rounds` and `callbacks` are not implemented.",
        )
