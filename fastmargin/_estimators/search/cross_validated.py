"""The boosted classifier and regressor that choose their own settings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import Tags

from fastmargin import _parameters as rules
from fastmargin._data.reader import EncodedData
from fastmargin._estimators.boosted import BoostedClassifier, BoostedRegressor
from fastmargin._estimators.boosting.booster import BaseBooster
from fastmargin._estimators.boosting.classifier import FastMarginClassifier
from fastmargin._estimators.boosting.regressor import FastMarginRegressor
from fastmargin._estimators.docstrings import with_parts
from fastmargin._estimators.search.base import BaseSearch
from fastmargin._estimators.search.candidates import Lineup, other_margins
from fastmargin._estimators.search.folded_data import FoldedData
from fastmargin._estimators.search.intervals import errors_to_keep, intervals
from fastmargin._estimators.tree_estimator import model_of
from fastmargin.losses import get_loss

_PARAMETERS = """param_grid : mapping or list of mappings, optional
        Your own candidates, as in `GridSearchCV`. With an `estimator` too, that is used as it is.
        Otherwise the parameters that it leaves at their defaults get thorough settings: short
        steps, sampled features and up to 3,000 rounds.
    cv : int, splitter or list of (train, test), default=5
        A number of folds shuffles the rows, and spreads each class evenly unless there are groups.
    scoring : str or callable, optional
        A scikit-learn scorer that ranks the candidates. None ranks them by the metric that
        chooses their rounds: the estimator's `metric`, or else the one named above.
    refit : bool, default=False
        Predict with the winner fitted on all rows, not with the mean score of its fold models.
    prune : bool, default=True
        Drop a candidate once it is too far behind, or too slow to catch up.
    blend : bool or "auto", default="auto"
        Predict with a weighted mean of the candidates' scores. False keeps the winner alone, which
        predicts faster. "auto" blends the built-in candidates, unless `refit` is set.
    time_budget : float, optional
        Seconds for the search, which then ends with the best model so far. Without `param_grid`,
        it tries further settings until then. The result depends on the machine's speed.
    n_jobs : int or None, default=None
        The most threads: None is the physical cores, -1 all CPUs. It never changes the result.
    random_state : int, generator or None, default=None
        Seeds the folds and the boosters. None is the estimator's seed.
    verbose : bool, default=False
        Show a progress bar."""

ATTRIBUTES = """best_params_ : dict
        Every setting that the search chose for the winner, `n_estimators` included.
    best_score_, best_index_, n_splits_, best_estimator_
        As in `GridSearchCV`. The last needs `refit=True`.
    cv_results_ : dict
        As in `GridSearchCV`. A candidate marked in "dropped" has the scores that it had reached,
        and NaN for its other folds and its mean.
    blend_weights_ : array
        Each candidate's weight in the model, in the order of `cv_results_`.
    blend_score_ : float
        The model's mean score over the folds, where `best_score_` is that of the winner alone.
    oof_prediction_ : array
        For each row, the prediction of the models that did not train on it: a classifier's are
        probabilities. It is NaN for a row that no fold held out, and in the first of ordered folds.
    n_iter_ : int
        The winner's rounds. Without `refit`, each holds trees of every fold and member.
    loss_, feature_importances_, n_features_in_, feature_names_in_
        As in the estimator."""


@with_parts(parameters=_PARAMETERS, attributes=ATTRIBUTES)
class FastMarginClassifierCV(BoostedClassifier, BaseSearch):
    """Boosted trees whose size, number, margin and loss are chosen by cross-validation.

    With no arguments it blends a few unlike kinds of tree, and then tries other margins and losses
    on the best of them. Candidates are compared by log loss, or by error rate if one of them
    gives no probabilities.

    Parameters
    ----------
    estimator : FastMarginClassifier, optional
        What all candidates share, such as class weights or constraints. A tree size, loss or
        width that is set here is not searched.
    {parameters}
    cost_matrix : array or frame of shape (classes, actions), optional
        Makes `predict` choose the action of least expected cost. None is the estimator's.

    Attributes
    ----------
    classes_ : array
    {attributes}
    """

    _booster_class = FastMarginClassifier
    _metric_of_scorer: ClassVar = {"neg_log_loss": "log_loss"}

    def __init__(
        self,
        estimator: FastMarginClassifier | None = None,
        param_grid: Any = None,
        *,
        cv: Any = 5,
        scoring: Any = None,
        refit: bool = False,
        prune: bool = True,
        blend: bool | str = "auto",
        time_budget: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | int = False,
        cost_matrix: Any = None,
    ) -> None:
        rules.keep_arguments(self, locals())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _base(self) -> BaseBooster:
        base = super()._base()
        return base if self.cost_matrix is None else base.set_params(cost_matrix=self.cost_matrix)

    def _default_metric(self, boosters: Sequence[BaseBooster]) -> str:
        losses = [get_loss(each.loss) for each in boosters if not callable(each.loss)]
        return "log_loss" if all(loss.has_probabilities for loss in losses) else "error_rate"

    def _lineup(self, asked: BaseBooster, folded: FoldedData, data: EncodedData) -> Lineup:
        return replace(super()._lineup(asked, folded, data), margins=other_margins(asked))


@with_parts(parameters=_PARAMETERS, attributes=ATTRIBUTES)
class FastMarginRegressorCV(BoostedRegressor, BaseSearch):
    """Boosted trees whose size and number are chosen by cross-validation.

    With no arguments it blends a few unlike kinds of tree. Candidates are compared by their loss,
    or by squared error if they do not share a built-in one.

    Parameters
    ----------
    estimator : FastMarginRegressor, optional
        What all candidates share, such as the loss. A tree size that is set here is not searched.
    {parameters}

    Attributes
    ----------
    {attributes}
    """

    _booster_class = FastMarginRegressor
    _metric_of_scorer: ClassVar = {
        "neg_mean_squared_error": "mse",
        "neg_root_mean_squared_error": "rmse",
        "neg_mean_absolute_error": "mae",
    }

    def __init__(
        self,
        estimator: FastMarginRegressor | None = None,
        param_grid: Any = None,
        *,
        cv: Any = 5,
        scoring: Any = None,
        refit: bool = False,
        prune: bool = True,
        blend: bool | str = "auto",
        time_budget: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        rules.keep_arguments(self, locals())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def predict_interval(self, X: Any, coverage: float = 0.9, *, offset: Any = None) -> np.ndarray:
        """Bounds that hold a new row's target with the chance `coverage`.

        They come from the out-of-fold errors of rows with similar predictions. The shape is
        (rows, 2), or (rows, targets, 2): the lower bound, then the upper.
        """
        rules.check_value("coverage", coverage, [rules.Real(0, 1, "()")])
        link = model_of(self).link
        if (errors := getattr(self, "_errors", None)) is None:
            raise ValueError(
                "predict_interval needs the out-of-fold errors of one prediction for each target. "
                "Several quantiles have none, and nor has a model that an earlier release fitted."
            )
        return intervals(self.predict(X, offset=offset), errors, coverage, link)

    def _keep_predictions(self, predictions: np.ndarray, data: EncodedData) -> None:
        super()._keep_predictions(predictions, data)
        self._errors = errors_to_keep(predictions, data)

    def _default_metric(self, boosters: Sequence[BaseBooster]) -> str:
        first, *others = [(each.loss, each.huber_delta, each.tweedie_power) for each in boosters]
        return "mse" if callable(first[0]) or any(each != first for each in others) else "loss"
