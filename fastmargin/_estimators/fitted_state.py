"""Check that the attributes read from a file belong together."""

from typing import Any

from sklearn.base import is_classifier

from fastmargin._data.schema import Schema
from fastmargin._model.costs import Costs
from fastmargin._model.ensemble import Ensemble
from fastmargin._model.storage.records import is_array, require
from fastmargin.losses import MarginLoss


def check_state(model: Any) -> None:
    """The schema, the ensemble and the loss have each been checked alone."""
    state = vars(model)
    if "_ensemble" not in state and "_schema" not in state:
        return
    schema, ensemble = state.get("_schema"), state.get("_ensemble")
    if not (isinstance(schema, Schema) and isinstance(ensemble, Ensemble)):
        raise ValueError("the schema or the ensemble is missing")
    require(
        schema.n_columns == ensemble.n_columns == state.get("n_features_in_"),
        "the schema and the trees differ in their number of columns",
    )
    if "n_iter_" in state:
        rounds, n_trees = state["n_iter_"], len(ensemble.trees)
        require(0 < rounds <= n_trees or rounds == n_trees == 0, "n_iter_ does not match the trees")
    model._check_loaded()
    if is_classifier(model):
        _check_classes(state, ensemble.n_outputs)
    else:
        require(isinstance(state.get("loss_", ""), str), "loss_ is not the name of a loss")


def _check_classes(state: dict[str, Any], n_outputs: int) -> None:
    classes: Any = state.get("classes_")
    require(
        is_array(classes, 1) and len(classes) in (n_outputs, max(n_outputs, 2)),
        "the classes do not match the scores",
    )
    require("loss_" not in state or isinstance(state["loss_"], MarginLoss), "loss_ is not a loss")
    costs = state.get("_costs")
    require(
        costs is None or (isinstance(costs, Costs) and len(costs.matrix) == len(classes)),
        "the costs do not match the classes",
    )
