"""The base of LightGBM's estimators."""

from typing import Any, Self

import numpy as np

from fastmargin._data.schema import count_rows
from fastmargin._data.targets import as_values
from fastmargin._parameters import all_or_nothing, seed_from
from fastmargin.compat._shared.inputs import weighted_by_class
from fastmargin.compat._shared.options import as_list, item_for_set
from fastmargin.compat.lightgbm._dataset.dataset import Dataset
from fastmargin.compat.lightgbm._estimators.arguments import eval_pairs, on_datasets
from fastmargin.compat.lightgbm._estimators.attributes import FittedAttributes
from fastmargin.compat.lightgbm._log import warn
from fastmargin.compat.lightgbm._names import OF_PREDICTIONS
from fastmargin.compat.lightgbm._parameters import spellings, with_default, with_value
from fastmargin.compat.lightgbm._training.rounds import earlier_booster
from fastmargin.compat.lightgbm._training.train import train
from fastmargin.compat.lightgbm.callback import log_evaluation, record_evaluation


class LGBMModel(FittedAttributes):
    """Takes LightGBM's parameters, under any of their aliases."""

    n_estimators: int
    class_weight: Any
    n_jobs: int | None

    def __init__(
        self,
        *,
        boosting_type: str = "gbdt",
        num_leaves: int = 31,
        max_depth: int = -1,
        learning_rate: float = 0.1,
        n_estimators: int = 100,
        subsample_for_bin: int = 200_000,
        objective: Any = None,
        class_weight: Any = None,
        min_split_gain: float = 0.0,
        min_child_weight: float = 1e-3,
        min_child_samples: int = 20,
        subsample: float = 1.0,
        subsample_freq: int = 0,
        colsample_bytree: float = 1.0,
        reg_alpha: float = 0.0,
        reg_lambda: float = 0.0,
        random_state: Any = None,
        n_jobs: int | None = None,
        importance_type: str = "split",
        **kwargs: Any,
    ) -> None:
        self._keep_arguments(locals())

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        init_score: Any = None,
        group: Any = None,
        eval_set: Any = None,
        eval_names: Any = None,
        eval_sample_weight: Any = None,
        eval_class_weight: Any = None,
        eval_init_score: Any = None,
        eval_group: Any = None,
        eval_metric: Any = None,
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
        """Grow the trees. The last two arguments are those of LightGBM 3."""
        return self._fit(locals())

    def predict(
        self,
        X: Any,
        raw_score: bool = False,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        pred_leaf: bool = False,
        pred_contrib: bool = False,
        validate_features: bool = False,
        **kwargs: Any,
    ) -> Any:
        """Predictions, raw scores, leaves or SHAP values, by default up to the best iteration."""
        booster = self.booster_
        if self.n_jobs not in (None, booster._n_jobs):
            kwargs = with_default(kwargs, "num_threads", self.n_jobs)
        for name in OF_PREDICTIONS.keys() & self._keywords:
            kwargs = with_default(kwargs, name, getattr(self, name))
        shape: Any = getattr(X, "shape", ())
        if len(shape) == 2 and shape[1] != booster.num_feature():
            raise ValueError(
                f"X has {shape[1]} features, but {type(self).__name__} is expecting "
                f"{booster.num_feature()} features as input."
            )
        wanted = raw_score, pred_leaf, pred_contrib
        return booster.predict(
            X, start_iteration, num_iteration, *wanted, False, validate_features, **kwargs
        )

    def to_fastmargin(self) -> Any:
        """The same trees as one of fastmargin's own fitted estimators, to explain or export."""
        return self.booster_._native(self.n_iter_, getattr(self, "classes_", None))

    @all_or_nothing
    def _fit(self, given: dict[str, Any]) -> Self:
        X, y, init_score = given["X"], given["y"], given["init_score"]
        earlier = None if given["init_model"] is None else earlier_booster(given["init_model"])
        known = getattr(given["init_model"], "classes_", earlier and earlier._labels)
        labels, weight = self._learn_labels(
            y, count_rows(X), given["sample_weight"], earlier, known
        )
        train_set = Dataset(
            X, labels, weight=weight, group=given.get("group"), init_score=init_score
        )
        train_set.set_feature_name(given["feature_name"])
        train_set.set_categorical_feature(given["categorical_feature"])
        eval_metrics = as_list(given["eval_metric"])
        params = self._training_params([name for name in eval_metrics if not callable(name)], given)
        self.evals_result_: dict[str, Any] = {}
        ours = [record_evaluation(self.evals_result_), log_evaluation(int(given["verbose"] or 0))]
        self._Booster = train(
            params,
            train_set,
            self.n_estimators,
            self._valid_sets(given, train_set),
            given["eval_names"],
            [on_datasets(function) for function in eval_metrics if callable(function)],
            earlier,
            callbacks=as_list(given["callbacks"]) + ours,
        )
        self._Booster._labels, self.fitted_ = getattr(self, "classes_", None), True
        return self

    def _valid_sets(self, given: dict[str, Any], train_set: Dataset) -> list[Dataset]:
        pairs, sets = eval_pairs(given["eval_set"], given["eval_X"], given["eval_y"]), []
        if pairs and (groups := given.get("eval_group")) is not None and len(groups) != len(pairs):
            raise ValueError(
                f"Length of eval_group ({len(groups)}) not equal to length of eval_set "
                f"({len(pairs)}): it needs the sizes of the queries of each set."
            )
        for position, (X, y) in enumerate(pairs):
            weight, class_weight, init_score, group = (
                item_for_set(given.get(f"eval_{name}"), position, len(pairs), f"eval_{name}")
                for name in ("sample_weight", "class_weight", "init_score", "group")
            )
            if X is given["X"] and y is given["y"]:
                sets.append(train_set)
            else:
                labels, weight = self._read_labels(y, count_rows(X), weight, class_weight)
                sets.append(Dataset(X, labels, None, weight, group, init_score))
        return sets

    def _training_params(self, eval_metrics: list[str], given: dict[str, Any]) -> dict[str, Any]:
        params = self.get_params()
        for name in ("n_estimators", "class_weight", "importance_type"):
            params.pop(name, None)
        if given["early_stopping_rounds"] is not None:
            params = with_value(params, "early_stopping_round", given["early_stopping_rounds"])
        if isinstance(params["random_state"], np.random.RandomState | np.random.Generator):
            params["random_state"] = seed_from(params["random_state"]) % 2**31
        found, (usual, usual_metric) = spellings(params), self._usual_objective()
        name = found.get("objective", ["objective"])[-1]
        objective = self.objective_ = params[name] if "objective" in found else usual
        if name != "objective":
            warn(f"Found {name!r} in params. Will use it instead of 'objective' argument.")
        if "metric" in found:
            metrics = as_list(params[found["metric"][0]])
        else:
            metrics = [usual_metric if callable(objective) else objective]
        params = with_value(
            params, "metric", [m for m in eval_metrics if m not in metrics] + metrics
        )
        objective = on_datasets(objective) if callable(objective) else objective
        return with_value(params, "objective", objective)

    def _usual_objective(self) -> tuple[str, str]:
        return "regression", "l2"

    def _learn_labels(
        self, y: Any, n_rows: int, weight: Any, earlier: Any, known: Any
    ) -> tuple[np.ndarray, Any]:
        return self._read_labels(y, n_rows, weight, self.class_weight)

    def _read_labels(
        self, y: Any, n_rows: int, weight: Any, class_weight: Any
    ) -> tuple[np.ndarray, Any]:
        values = as_values(y, n_rows)
        if class_weight is None:
            return values, weight
        classes, codes = np.unique(values, return_inverse=True)
        return values, weighted_by_class(weight, class_weight, classes, codes)
