"""From a booster's parameters to a Dataset, a Session and the Model that it keeps."""

import copy
import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fastmargin import _parameters as rules
from fastmargin._data.batches.codes import require_room_to_boost
from fastmargin._data.batches.table import BatchedTable, in_memory
from fastmargin._data.bin_settings import BinSettings
from fastmargin._data.dataset import Dataset
from fastmargin._data.reader import EncodedData, RawData, Reader
from fastmargin._data.sharding import hold_out, hold_out_groups, total_count
from fastmargin._estimators.boosted import refuse_costs_of_labels
from fastmargin._estimators.boosting.metrics import chosen_metrics
from fastmargin._estimators.datasets import binning_of, warn_of_own_binning
from fastmargin._estimators.tree_estimator import model_of
from fastmargin._kernels.runtime.cluster import LOCAL, Cluster
from fastmargin._kernels.runtime.team import Team
from fastmargin._kernels.runtime.threads import team_for
from fastmargin._model.category_codes import with_more_levels
from fastmargin._model.costs import Costs, check_costs
from fastmargin._model.model import Model
from fastmargin._objectives.base import Objective
from fastmargin._objectives.targets import WeightedTargets
from fastmargin._objectives.typical_row import typical_weight
from fastmargin._training import parameters as boosting
from fastmargin._training.additive.start import FEWEST_LEVELS
from fastmargin._training.monitoring import Callback, Monitor, Patience
from fastmargin._training.refit import rates_of_trees, refit_leaves
from fastmargin._training.rounds.kinds import make_round
from fastmargin._training.rounds.settings import RoundSettings
from fastmargin._training.session import Session, continued
from fastmargin._training.settings import START_RULES, TreeSettings

RULES: rules.Rules = {
    **boosting.RULES,
    "early_stopping": [rules.Choice("auto"), rules.BOOLEAN],
    "validation_fraction": [rules.Real(0, 1, "()")],
    "n_iter_no_change": [rules.Integer(1)],
    "tol": [rules.NON_NEGATIVE],
    "metric": [rules.NONE, rules.Instance(str, "a name"), rules.CALLABLE, rules.LIST],
    "warm_start": [rules.BOOLEAN],
    "n_jobs": rules.N_JOBS,
    "verbose": rules.VERBOSE,
}


class BoosterPlan:
    """What the parameters ask of the core. A search and a Dask worker ask the same."""

    def __init__(self, booster: Any) -> None:
        self.booster, self.reader, self.objective = booster, booster._reader, booster._objective

    def check(self, has_validation: bool) -> None:
        """Refuse bad parameters, and warn of those that can have no effect."""
        rules.check_parameters(self.booster, RULES)
        self.booster._check_parameters()
        self._warn_of_idle_parameters(has_validation)

    def fit(
        self,
        training: RawData,
        validation: Mapping[str, RawData],
        callbacks: Sequence[Callback],
        cluster: Cluster = LOCAL,
    ) -> None:
        """Fit the booster in place. Of several validation sets, the last decides when to stop."""
        booster, earlier = self.booster, self._earlier_model()
        reader = self.reader() if earlier is None else self._reader_for(earlier)
        binning = binning_of(training, booster)
        declared = binning.pop("categorical_features", reader.categorical_features)
        self._tree_parameters |= binning
        reader = replace(
            reader, categorical_features=declared, cluster=cluster, extends_schema=True
        )
        for each in validation.values():
            warn_of_own_binning(each, self._tree_parameters | {"categorical_features": declared})
        team = team_for(booster.n_jobs)
        data = reader.read(training)
        if earlier is not None:
            earlier = with_more_levels(earlier, data.schema)
        others = {name: reader.after(data).read(each) for name, each in validation.items()}
        objective, costs = self.objective(data), self.costs(data.classes)
        if earlier is not None:
            _check_same_problem(data, objective, earlier, "With warm_start")
        settings = self.settings(data, team)
        rounds = self.rounds(data, settings)
        if data.schema.n_levels.max(initial=0) < FEWEST_LEVELS:
            when = f"unless a categorical column has {FEWEST_LEVELS} levels or more"
            booster._warn_if_set(["target_statistics"], when)
        if earlier is not None and not earlier.opening_trees:
            booster._warn_if_set(["linear_start"], "on a warm start from a model without one")
        monitor = self.monitor(objective, data.classes, bool(others), callbacks)
        if earlier is not None:
            monitor.history = copy.deepcopy(booster.history_)

        def scored(each: EncodedData) -> EncodedData:
            if earlier is not None and rounds.boosting == "dart":
                each = replace(each, earlier_table=in_memory(each.table, "DART's warm start"))
            return continued(each, earlier, team)

        def train() -> Model:
            rows = Dataset.build(scored(data), self.bin_settings(), team)
            if isinstance(data.table, BatchedTable):
                require_room_to_boost(rows.codes, rows.bins, objective.n_outputs)
            held = {name: rows.like(scored(each), team) for name, each in others.items()}
            if monitor.patience is not None and not held:
                rows, held["validation"] = self._split(rows, settings.seed)
            session = Session(
                rows,
                objective,
                settings,
                team,
                kind_of_round=make_round(rounds),
                earlier=earlier,
                groups=rows.targets.groups,
            )
            # Scoring the training rows takes time, so it is done only for a reader.
            is_read = booster.metric is not None or ((callbacks or booster.verbose) and not held)
            watched = {"training": session.training} if is_read else {}
            watched |= {name: session.watch(each) for name, each in held.items()}
            return session.model(monitor.run(session, watched, booster.n_estimators))

        model = team.hold(train)
        model.ensemble.prepare()
        self.adopt(model, costs, settings.seed).history_ = monitor.history

    def refit_leaves(self, raw: RawData, decay: float) -> Any:
        """A copy of the booster, with the same splits and new leaf values."""
        booster, model = self.booster, model_of(self.booster)
        rules.check_value("decay", decay, [rules.Real(0, 1, "[]")])
        rules.check_parameters(booster, RULES)
        data, team = self._reader_for(model).read(raw), team_for(booster.n_jobs)
        _check_same_problem(data, objective := self.objective(data), model, "To refit the leaves")
        settings = self.settings(data, team)
        if settings.monotone is not None:
            raise ValueError("New leaf values could break monotonic_cst. Fit the model again.")
        if model.opening_trees:
            raise ValueError(
                "refit_leaves cannot follow linear_start or target_statistics, whose effects are "
                "fitted together. Fit the model again."
            )
        rates = rates_of_trees(model, settings)
        rows = in_memory(data.table, "refit_leaves"), WeightedTargets(data.targets, team)
        refitted = copy.copy(booster)
        refitted._adopt(refit_leaves(model, *rows, objective, settings, decay=decay, rates=rates))
        refitted.history_ = {}
        return refitted

    def adopt(self, model: Model, costs: Costs | None, seed: Any) -> Any:
        """The booster, fitted with this model."""
        parameters = {"fastmargin": self._tree_parameters | {"random_state": seed}}
        self.booster._adopt(replace(model, costs=costs, parameters=parameters))
        return self.booster

    def costs(self, classes: np.ndarray | None) -> Costs | None:
        matrix = getattr(self.booster, "cost_matrix", None)
        if classes is None:
            refuse_costs_of_labels(matrix)
        return None if matrix is None else check_costs(matrix, classes)

    def bin_settings(self) -> BinSettings:
        return BinSettings.from_parameters(self._tree_parameters)

    def settings(self, data: EncodedData, team: Team) -> TreeSettings:
        parameters = dict(self._tree_parameters)
        if isinstance(self.booster.l2_regularization, str):
            targets = WeightedTargets(data.targets, team, data.cluster)
            parameters["l2_regularization"] = typical_weight(targets)
        settings = TreeSettings.from_parameters(parameters, data.schema)
        if settings.monotone is not None and data.classes is not None and len(data.classes) > 2:
            raise ValueError("monotonic_cst has no meaning with more than two classes.")
        return settings

    def rounds(self, data: EncodedData | Model, trees: TreeSettings) -> RoundSettings:
        rounds = RoundSettings.from_parameters(self._tree_parameters, data.classes)
        for when, names in rounds.idle_parameters(trees).items():
            self.booster._warn_if_set(names, when)
        return rounds

    def repeat_warnings(self, model: Model) -> None:
        """Those of `rounds`, for a model that was fitted where the user could not see them."""
        parameters = self._tree_parameters | {"l2_regularization": 0.0}
        self.rounds(model, TreeSettings.from_parameters(parameters, model.schema))

    def monitor(
        self,
        objective: Objective,
        classes: np.ndarray | None,
        has_validation: bool,
        callbacks: Sequence[Callback] = (),
    ) -> Monitor:
        booster, stops = self.booster, self._stops_early(has_validation)
        metric = booster._default_metric() if booster.metric is None else booster.metric
        metrics = chosen_metrics(metric, objective, classes, booster._metric)
        if callable(booster.loss) and booster.metric is None:
            if stops or has_validation:
                raise ValueError("A custom loss needs a metric to score validation data.")
            metrics = []
        patience = Patience(booster.n_iter_no_change, booster.tol) if stops else None
        return Monitor(metrics, patience, callbacks, bool(booster.verbose))

    @functools.cached_property
    def _tree_parameters(self) -> dict[str, Any]:
        starts = [name for name in START_RULES if hasattr(self.booster, name)]
        return {name: getattr(self.booster, name) for name in (*boosting.RULES, *starts)}

    def _earlier_model(self) -> Model | None:
        booster = self.booster
        if not (booster.warm_start and booster.__sklearn_is_fitted__()):
            return None
        earlier: Model = booster._model
        if booster.n_estimators < earlier.n_rounds:
            raise ValueError(
                f"With warm_start, n_estimators={booster.n_estimators} must be at least the "
                f"{earlier.n_rounds} rounds already fitted."
            )
        return earlier

    def _reader_for(self, model: Model) -> Reader:
        reader = replace(self.reader(), schema=model.schema, classes=model.classes)
        return replace(reader, absent_is_missing=model.ensemble.absent_is_missing)

    def _stops_early(self, has_validation: bool) -> bool:
        wish = self.booster.early_stopping
        return has_validation if wish == "auto" else bool(wish)

    def _warn_of_idle_parameters(self, has_validation: bool) -> None:
        warn, stops = self.booster._warn_if_set, self._stops_early(has_validation)
        if not stops:
            warn(["n_iter_no_change", "tol"], "without early stopping")
        if not stops or has_validation:
            warn(["validation_fraction"], "unless the fit holds rows out itself")
        if self.booster.monotonic_cst is None:
            warn(["monotonic_method", "monotonic_penalty"], "without monotonic_cst")
        if self.booster.max_features == self.booster.max_features_per_tree == 1:
            warn(["feature_weights"], "unless max_features or max_features_per_tree is below 1")
        if not self.booster.linear_leaves:
            warn(["linear_l2"], "without linear_leaves")

    def _split(self, rows: Dataset, seed: int) -> tuple[Dataset, Dataset]:
        fraction = self.booster.validation_fraction
        if (groups := rows.targets.groups) is not None:
            held = hold_out_groups(groups, fraction, seed, rows.cluster)
        else:
            strata = np.zeros(rows.n_rows, np.uint8) if rows.classes is None else rows.targets.y
            held = hold_out(strata, rows.row_ids, fraction, seed, rows.cluster)
        if not total_count(int(held.sum()), rows.cluster):
            raise ValueError(
                f"validation_fraction={fraction} of these few samples leaves none "
                "to stop on. Raise it, or set early_stopping=False."
            )
        return rows.take(np.flatnonzero(~held)), rows.take(np.flatnonzero(held))


def _check_same_problem(
    data: EncodedData, objective: Objective, model: Model, purpose: str
) -> None:
    if (data.classes is None) != (model.classes is None):
        before = "several labels" if model.classes is None else "one column of classes"
        raise ValueError(f"{purpose}, y must stay as it was: {before}.")
    if objective.link != model.link:
        raise ValueError(f"{purpose}, the loss must stay as it was: {model.link.loss!r}.")
    if (now := objective.n_outputs) != model.n_outputs:
        raise ValueError(
            f"{purpose}, y and the loss must stay as they were: the model has {model.n_outputs} "
            f"outputs, and these give {now}."
        )
