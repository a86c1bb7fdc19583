"""The boosted classifier and regressor that choose their own settings."""

from collections.abc import Sequence
from typing import Any, ClassVar

from sklearn.utils import Tags

from fastmargin import _parameters as rules
from fastmargin._estimators.boosted import BoostedClassifier, BoostedRegressor
from fastmargin._estimators.boosting.booster import BaseBooster
from fastmargin._estimators.boosting.classifier import FastMarginClassifier
from fastmargin._estimators.boosting.regressor import FastMarginRegressor
from fastmargin._estimators.docstrings import with_parts
from fastmargin._estimators.search.base import BaseSearch
from fastmargin._estimators.search.candidates import Params, other_margins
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
    n_iter_ : int
        The rounds kept. Without `refit`, a round holds the trees of every fold.
    loss_, feature_importances_, n_features_in_, feature_names_in_
        As in the estimator."""


@with_parts(parameters=_PARAMETERS, attributes=ATTRIBUTES)
class FastMarginClassifierCV(BoostedClassifier, BaseSearch):
    """Boosted trees whose size, number, margin and loss are chosen by cross-validation.

    With no arguments it chooses the size and the number of trees, then tries other margins and
    losses on the winner. Candidates are compared by log loss, or by error rate if one of them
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

    def _refinements(self, base: BaseBooster) -> list[Params]:
        return other_margins(base)


@with_parts(parameters=_PARAMETERS, attributes=ATTRIBUTES)
class FastMarginRegressorCV(BoostedRegressor, BaseSearch):
    """Boosted trees whose size and number are chosen by cross-validation.

    Candidates are compared by their loss, or by squared error if they do not share a built-in one.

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
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        rules.keep_arguments(self, locals())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _default_metric(self, boosters: Sequence[BaseBooster]) -> str:
        first, *others = [(each.loss, each.huber_delta, each.tweedie_power) for each in boosters]
        return "mse" if callable(first[0]) or any(each != first for each in others) else "loss"
