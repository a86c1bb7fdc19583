"""Format 1 kept the parts of a Model as attributes of the estimator."""

from typing import Any

from fastmargin._model import link as links
from fastmargin._model.model import Model
from fastmargin._model.storage.records import RECORDS
from fastmargin.losses import MarginLoss


def upgraded(state: dict[str, Any]) -> dict[str, Any]:
    """An estimator's attributes, in any format, as they are now."""
    if "_ensemble" not in state:
        return state
    state = dict(state)
    ensemble, loss, classes = state.pop("_ensemble"), state.get("loss_"), state.get("classes_")
    inputs = None
    if "_frame_categories" in state:
        fields = {name: state.pop(f"_{name}") for name in ("zero_is_missing", "frame_categories")}
        inputs = RECORDS["peer inputs"].checked(fields)
    if isinstance(loss, MarginLoss):
        kind = links.SIGMOIDS if state.pop("_one_against_rest", False) else links.MARGIN
    elif classes is not None:
        kind = links.SHARES
    elif ensemble.n_outputs > 1:
        kind = links.SORTED if inputs is None else links.IDENTITY
    else:
        kind = links.EXP if loss in ("poisson", "gamma", "tweedie") else links.IDENTITY
    is_forest, n_rounds = "n_iter_" not in state, state.get("n_iter_", len(ensemble.trees))
    state["_model"] = Model(
        schema=state.pop("_schema", None),
        ensemble=ensemble,
        link=RECORDS["link"].checked({"kind": kind, "loss": loss}),
        trees_per_round=len(ensemble.trees) // n_rounds if n_rounds else ensemble.n_outputs,
        classes=classes,
        costs=state.pop("_costs", None),
        averaged=state.pop("_averaged", is_forest),
        peer_inputs=inputs,
    )
    return state
