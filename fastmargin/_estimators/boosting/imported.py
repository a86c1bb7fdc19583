"""Models trained elsewhere, as estimators that predict, explain and export like our own."""

from typing import Any, NoReturn

from fastmargin._estimators.boosted import BoostedClassifier, BoostedEstimator, BoostedRegressor
from fastmargin._estimators.boosting.classifier import FastMarginClassifier
from fastmargin._estimators.boosting.regressor import FastMarginRegressor
from fastmargin._model.atomic import FilePath
from fastmargin._model.exchange.lightgbm.reader import read_lightgbm
from fastmargin._model.model import Model
from fastmargin._parameters import N_JOBS, check_value


class _Imported(BoostedEstimator):
    """As in LightGBM, an array holds category codes and a frame holds labels."""

    def __init__(self, *, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, **options: Any) -> NoReturn:
        """An imported model has no training parameters, so this raises a TypeError."""
        raise TypeError(
            "A model imported from LightGBM cannot be fitted. To boost on from it, give its raw "
            "scores as the offset of a FastMarginClassifier or FastMarginRegressor."
        )


class ImportedClassifier(_Imported, BoostedClassifier):
    """A LightGBM classifier, made by `from_lightgbm`. Its classes are 0, 1, 2 and so on."""


class ImportedRegressor(_Imported, BoostedRegressor):
    """A LightGBM regressor or a model with a custom objective, made by `from_lightgbm`."""


def from_lightgbm(
    model: FilePath, *, n_jobs: int | None = None
) -> ImportedClassifier | ImportedRegressor:
    """A fitted estimator that predicts what a LightGBM model does.

    Parameters
    ----------
    model : str or path
        The text of `Booster.model_to_string`, or the path of a file from `Booster.save_model`.
        It need not be trusted: anything damaged or unsupported raises a ValueError that says why.
    n_jobs : int, optional
        The threads to predict with.
    """
    check_value("n_jobs", n_jobs, N_JOBS)
    return estimator_for(read_lightgbm(model), n_jobs)


def estimator_for(model: Model, n_jobs: int | None) -> Any:
    """A fitted estimator around a model from elsewhere, with the parameters that it records."""
    classifies = model.classes is not None
    estimator: Any
    if model.peer_inputs is not None:
        estimator = ImportedClassifier() if classifies else ImportedRegressor()
    else:
        kind = FastMarginClassifier if classifies else FastMarginRegressor
        estimator = kind(**model.parameters.get("fastmargin", {}))
        estimator.history_ = {}
    estimator.n_jobs = n_jobs
    estimator._adopt(model)
    return estimator
