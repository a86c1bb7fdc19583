"""The boosting algorithm of Masnadi-Shirazi and Vasconcelos (2010)."""

import warnings
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from fastmargin import _parameters as rules
from fastmargin._data.dataset import Dataset
from fastmargin._data.reader import RawData, Reader, score_count
from fastmargin._data.targets import Targets
from fastmargin._estimators.boosted import BoostedClassifier
from fastmargin._estimators.datasets import binning_of, unpacked
from fastmargin._estimators.search.cv_results import results_table
from fastmargin._estimators.search.folds import Split, make_splits
from fastmargin._estimators.tree_estimator import model_of
from fastmargin._kernels.runtime.threads import team_for
from fastmargin._kernels.toolbox.bin_steps import BinnedRows
from fastmargin._model.costs import check_costs
from fastmargin._model.ensemble import Ensemble
from fastmargin._model.link import MARGIN, Link
from fastmargin._model.model import Model
from fastmargin._objectives.classification import classification_objective
from fastmargin._training.histogram_boosting import HistogramBooster
from fastmargin._training.histogram_trees import histogram_trees
from fastmargin.losses import MarginLoss, get_loss

# The paper's a is 0.1, 0.2, ..., 0.9, 1, 2, ..., 10.
PAPER_WIDTHS = np.concatenate([10 / np.arange(1, 10), 1 / np.arange(1, 11)])

_RULES: rules.Rules = {
    "loss": [rules.Instance(str | MarginLoss, "a loss or its name")],
    "margin_width": [rules.Choice(None, "cv"), rules.POSITIVE],
    "n_estimators": [rules.Integer(1)],
    "learning_rate": [rules.POSITIVE],
    "max_bins": [rules.Integer(2, 65_535)],
    "n_jobs": rules.N_JOBS,
    "random_state": rules.RANDOM_STATE,
}


class ShapeFunction(NamedTuple):
    """What one column adds to the score. With many classes, scores have a last axis of classes."""

    edges: np.ndarray | None  # of a numeric column: scores[i] is for edges[i-1] < x <= edges[i]
    levels: tuple | None  # of a categorical column
    scores: np.ndarray
    missing: np.ndarray  # also for a level never seen


class HistogramBoostClassifier(BoostedClassifier):
    """Gradient boosting over one-feature histograms, which makes an additive model.

    Each round takes the mean negative gradient of each bin, on every feature, and adds the
    feature that cuts the squared error most.

    Parameters
    ----------
    loss : str or MarginLoss, default="logistic"
        The paper's are "logistic" (LogitBoost's loss at width 1), "boosting" and "exponential"
        (AdaBoost's, which has no width).
    margin_width : float or "cv", optional
        The paper's 1/a. "cv" chooses among its 19 values, from 0.1 to 10, by cross-validated log
        loss. None keeps the loss's own, which is 1 for a name.
    n_estimators : int, default=50
        The rounds. With many classes, each adds one histogram for each class.
    learning_rate : float, default=1.0
        The factor on every step.
    max_bins : int, default=8
        The most quantile bins of a numeric column, besides one for missing values.
    categorical_features : "auto", names, positions or a mask, default="auto"
        Category and text columns are always categorical. This names further ones.
    class_weight : mapping or "balanced", optional
        Factors on the sample weights.
    cost_matrix : array or frame of shape (classes, actions), optional
        Makes `predict` choose the action of least expected cost.
    cv : int, splitter or list of (train, test), default=5
        The folds of `margin_width="cv"`. A number shuffles the rows and spreads each class evenly.
    n_jobs : int or None, default=None
        The most threads: None is the physical cores, -1 all CPUs. It never changes the model.
    random_state : int, generator or None, default=None
        Seeds the folds. None is a fixed seed.

    Attributes
    ----------
    margin_width_ : float
        The width that was fitted.
    cv_results_ : dict
        With `margin_width="cv"`: as in `GridSearchCV`, where the score is minus the log loss,
        and "mean_test_error_rate".
    classes_, loss_, n_iter_, feature_importances_, n_features_in_, feature_names_in_
        As in `FastMarginClassifier`.
    """

    def __init__(
        self,
        *,
        loss: Any = "logistic",
        margin_width: float | str | None = None,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        max_bins: int = 8,
        categorical_features: Any = "auto",
        class_weight: Any = None,
        cost_matrix: Any = None,
        cv: Any = 5,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        rules.keep_arguments(self, locals())

    @rules.all_or_nothing
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Fit the histograms. `groups` is for the folds of `margin_width="cv"`."""
        raw = unpacked(RawData(X, y, sample_weight, groups=groups), takes=["groups"])
        loss, binning = self._checked_loss(raw.groups), vars(self) | binning_of(raw, self)
        raw = raw if self.margin_width == "cv" else replace(raw, groups=None)
        data = Reader(
            classifies=True,
            categorical_features=binning["categorical_features"],
            class_weight=self.class_weight,
        ).read(raw)
        classes, team = np.asarray(data.classes), team_for(self.n_jobs)
        costs = None if self.cost_matrix is None else check_costs(self.cost_matrix, classes)
        rows = Dataset.build(data, binning["max_bins"], team)
        objective = classification_objective(get_loss(loss, 1), score_count(classes), newton=False)
        booster = HistogramBooster(
            rows.bins, objective, self.n_estimators, self.learning_rate, team
        )
        self.__dict__.pop("cv_results_", None)
        self.margin_width_ = getattr(loss, "margin_width", 1.0)
        if self.margin_width == "cv":
            splits = make_splits(self.cv, raw, data, rules.seed_from(self.random_state))
            self._choose_width(booster, rows, splits)
        link, ensemble = (
            Link(MARGIN, get_loss(loss, self.margin_width_)),
            self._boost(booster, rows),
        )
        self._adopt(Model(data.schema, ensemble, link, ensemble.n_outputs, classes, costs))
        return self

    def shape_function(self, column: Any) -> ShapeFunction:
        """What a column, by name or position, adds to `decision_function` in all rounds together.

        Returns a named tuple: the upper `edges` of a numeric column's bins or the `levels` of a
        categorical one, their `scores`, and the score for a `missing` value.
        """
        ensemble, schema = model_of(self).ensemble, self._model.schema
        (position,) = schema.positions([column], "column")
        levels, trees = schema.labels_by_column.get(position), ensemble.trees
        edges = None
        if levels is None:
            edges = np.union1d(trees.threshold[trees.column == position], [np.inf])
        probes = np.append(np.arange(len(levels or ())) if edges is None else edges, np.nan)
        table = [probes] * ensemble.n_columns
        scores, team = np.zeros((len(probes), ensemble.n_outputs)), team_for(1)
        for tree in np.flatnonzero(trees.column[trees.starts[:-1]] == position).tolist():
            ensemble.add_scores(scores, table, team, tree, tree + 1)
        scores = scores[:, 0] if ensemble.n_outputs == 1 else scores
        return ShapeFunction(edges, levels, scores[:-1], scores[-1])

    def _checked_loss(self, groups: Any) -> MarginLoss:
        rules.check_parameters(self, _RULES)
        chooses = self.margin_width == "cv"
        loss = get_loss(self.loss, None if chooses else self.margin_width)
        if chooses and not hasattr(loss, "margin_width"):
            raise ValueError(f'The {loss.name} loss has no width for margin_width="cv" to choose.')
        if not chooses and (groups is not None or not rules.Integer(5, 5).allows(self.cv)):
            warnings.warn('cv and groups have no effect unless margin_width="cv".', stacklevel=4)
        if self.cost_matrix is not None and not loss.has_probabilities:
            raise ValueError(f"cost_matrix needs probabilities, which the {loss.name} loss lacks.")
        return loss

    def _choose_width(self, booster: HistogramBooster, rows: Dataset, splits: list[Split]) -> None:
        figures = [booster.validate(rows.take(a), rows.take(b), PAPER_WIDTHS) for a, b in splits]
        log_losses, error_rates = np.transpose(figures)
        params = [{"margin_width": width} for width in PAPER_WIDTHS.tolist()]
        self.cv_results_ = results_table(params, -log_losses)
        self.cv_results_["mean_test_error_rate"] = error_rates.mean(axis=1)
        self.margin_width_ = params[self.cv_results_["rank_test_score"].argmin()]["margin_width"]

    def _boost(self, booster: HistogramBooster, rows: Dataset) -> Ensemble:
        width = self.margin_width_
        model, binned = booster.fit(rows, np.array([width])), BinnedRows(rows.codes, rows.bins)
        trees = histogram_trees(
            model.features[:, :, 0],
            model.steps[:, :, 0] * width,
            booster.bins,
            counts=booster.bin_weights(binned, replace(rows, targets=Targets(rows.targets.y))),
            weights=booster.bin_weights(binned, rows),
        )
        return Ensemble(trees, model.base_scores * width, rows.schema.n_columns)
