"""The fit that XGBoost's estimators share, and its regressor."""

from typing import Any, Self

from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from fastmargin._parameters import all_or_nothing
from fastmargin.compat._shared.options import as_list, item_for_set
from fastmargin.compat.xgboost._estimators import functions
from fastmargin.compat.xgboost._estimators.fitted import Fitted
from fastmargin.compat.xgboost._matrix.matrix import BorrowedMatrix, DMatrix
from fastmargin.compat.xgboost._training.train import earlier_booster, train

# For each field of the training matrix, the arguments of `fit` that give it and those of eval sets.
_ARGUMENTS = {
    "weight": ("sample_weight", "sample_weight_eval_set"),
    "base_margin": ("base_margin", "base_margin_eval_set"),
    "group": ("group", "eval_group"),
    "qid": ("qid", "eval_qid"),
}


class XGBModel(Fitted):
    """Takes XGBoost's parameters. None is XGBoost's default."""

    _call_metric = staticmethod(functions.on_all_rows)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self._kind == "regressor"
        return tags

    @all_or_nothing
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        base_margin: Any = None,
        eval_set: Any = None,
        verbose: bool | int | None = True,
        xgb_model: Any = None,
        sample_weight_eval_set: Any = None,
        base_margin_eval_set: Any = None,
        feature_weights: Any = None,
        eval_metric: Any = None,
        early_stopping_rounds: int | None = None,
        callbacks: Any = None,
    ) -> Self:
        """Grow the trees. The last three arguments are those of XGBoost 1."""
        return self._fit(dict(locals()))

    def _fit(self, given: dict[str, Any]) -> Self:
        """From the arguments of `fit`, by name."""
        X, xgb_model, own = given["X"], given["xgb_model"], self.get_params()
        earlier = None if xgb_model is None else earlier_booster(xgb_model)
        known = getattr(xgb_model, "classes_", earlier and earlier._labels)
        fields = {field: given.get(name) for field, (name, _) in _ARGUMENTS.items()}
        dtrain = self._matrix(X, self._learn_labels(X, given["y"], earlier, known), fields)
        dtrain.set_info(feature_weights=_feature_weights(own, given))
        metrics = _checked_metrics(given["eval_metric"] or own["eval_metric"])
        history: dict[str, Any] = {}
        self._Booster = train(
            self._training_params() | {"eval_metric": [m for m in metrics if not callable(m)]},
            dtrain,
            self.get_num_boosting_rounds(),
            self._eval_matrices(given, dtrain, fields),
            functions.as_objective(self.objective) if callable(self.objective) else None,
            early_stopping_rounds=given["early_stopping_rounds"] or own["early_stopping_rounds"],
            evals_result=history,
            verbose_eval=given["verbose"],
            xgb_model=earlier,
            callbacks=as_list(given["callbacks"] or own["callbacks"]),
            custom_metric=functions.as_one_metric(metrics, self._call_metric),
        )
        self._Booster._labels = getattr(self, "classes_", None)
        self.__dict__.pop("evals_result_", None)
        if history:
            self.evals_result_ = history
        return self

    def _eval_matrices(
        self, given: dict[str, Any], dtrain: DMatrix, of_training: dict[str, Any]
    ) -> list[tuple[DMatrix, str]]:
        evals, pairs = [], list(given["eval_set"] or ())
        for k, (X, y) in enumerate(pairs):
            fields = {
                field: _item(given.get(name), k, len(pairs), name)
                for field, (_, name) in _ARGUMENTS.items()
            }
            is_same = X is given["X"] and y is given["y"]
            is_same = is_same and all(each is of_training[name] for name, each in fields.items())
            matrix = dtrain if is_same else self._matrix(X, self._labels(X, y), fields)
            evals.append((matrix, f"validation_{k}"))
        return evals

    def _matrix(self, X: Any, y: Any, fields: dict[str, Any]) -> DMatrix:
        return BorrowedMatrix(
            X, y, missing=self.missing, feature_types=self.feature_types, **fields
        )

    def _training_params(self) -> dict[str, Any]:
        return self.get_xgb_params()

    def _learn_labels(self, X: Any, y: Any, earlier: Any, known: Any) -> Any:
        return y

    def _labels(self, X: Any, y: Any) -> Any:
        return y


class XGBRegressor(RegressorMixin, XGBModel):
    """Takes the parameters of `xgboost.XGBRegressor`."""

    def __init__(self, *, objective: Any = "reg:squarederror", **kwargs: Any) -> None:
        super().__init__(objective=objective, **kwargs)


def _item(values: Any, position: int, n_sets: int, name: str) -> Any:
    if isinstance(values, list | tuple) and len(values) != n_sets:
        raise ValueError(f"{name} must be a list with one item for each of {n_sets} eval sets.")
    return item_for_set(values, position, n_sets, name)


def _feature_weights(own: dict[str, Any], given: dict[str, Any]) -> Any:
    offered = [each["feature_weights"] for each in (own, given)]
    if all(each is not None for each in offered):
        raise ValueError("fit was given feature_weights too. Use the one in constructor alone.")
    return offered[offered[0] is None]


def _checked_metrics(eval_metric: Any) -> list:
    for metric in (metrics := as_list(eval_metric)):
        if not (isinstance(metric, str) or callable(metric)):
            raise TypeError(
                f"Invalid type for the `eval_metric`: {metric!r} is neither a name nor a function."
            )
    return metrics
