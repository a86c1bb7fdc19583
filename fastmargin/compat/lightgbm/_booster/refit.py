"""LightGBM's refit: new values in a model's leaves, from other rows."""

from dataclasses import replace

import numpy as np

from fastmargin._data.table import Table
from fastmargin._model.exchange.lightgbm.conventions import HEADER
from fastmargin._model.exchange.lightgbm.layout import with_start
from fastmargin._model.model import Model
from fastmargin._training.refit import refit_leaves
from fastmargin.compat._shared.binning import Binning
from fastmargin.compat._shared.fitting import PeerSession
from fastmargin.compat._shared.recipe import Data
from fastmargin.compat.lightgbm._booster import edits
from fastmargin.compat.lightgbm._config.recipe import make_recipe
from fastmargin.compat.lightgbm._log import warn
from fastmargin.compat.lightgbm._metrics import objective_name
from fastmargin.compat.lightgbm._names import OF_OBJECTIVES
from fastmargin.compat.lightgbm._objectives import make_loss
from fastmargin.compat.lightgbm._parameters import given_values, read_settings

# The splits stay, so only these matter.
_OF_LEAVES = (
    *("objective", "num_class", "lambda_l1", "lambda_l2", "max_delta_step", "linear_lambda"),
    *("boost_from_average", "learning_rate", "seed", "objective_seed", "num_threads"),
    *OF_OBJECTIVES,
)


def refitted(
    model: Model, rates: np.ndarray, params: dict, table: Table, data: Data, decay: float
) -> Model:
    """Boosting starts from zero and takes Newton's steps, whatever the objective."""
    given = {"objective": model.parameters.get(HEADER, {}).get("objective")}
    given |= {"num_class": model.n_outputs} | given_values(params)
    settings = read_settings({name: given.get(name) for name in _OF_LEAVES})
    if objective_name(settings) == "custom":
        raise ValueError("A model with a custom objective cannot be refitted.")
    if given.get("path_smooth"):
        warn("path_smooth has no effect in refit: each leaf's step comes from its own rows.")
    settings["linear_tree"] = model.ensemble.trees.has_linear_leaves
    # A session turns the fields into targets and penalties. It needs no column for that.
    data = replace(data, X=np.zeros((len(data.y), 1)), names=None, memory=None)
    loss = make_loss(settings, data)
    session = PeerSession(Binning(make_recipe(settings, loss, "auto"), data), data)
    targets = session.training.targets
    model = edits.start_in_first_round(model)
    if model.averaged:  # every tree steps from the start of the new rows
        trees = with_start(model.ensemble.trees, -session.base_scores, is_forest=True)
        model, rates = edits.with_trees(model, trees, session.base_scores), rates / model.n_rounds
    if model.n_outputs == 1 and loss.unsplit(targets).idle_outputs:
        rates = 0 * rates  # LightGBM takes no step on rows of a single class
    return refit_leaves(
        model,
        table,
        targets,
        session.objective,
        session.settings,
        decay=decay,
        rates=rates.reshape(-1, model.trees_per_round),
        keeps_unreached=False,
        renews=False,
    )
