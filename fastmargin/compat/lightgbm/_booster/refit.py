"""LightGBM's refit: new values in a model's leaves, from other rows."""

import numpy as np

from fastmargin._data.table import Table
from fastmargin._model.exchange.lightgbm.conventions import HEADER
from fastmargin._model.model import Model
from fastmargin._training.refit import refit_leaves
from fastmargin.compat._shared.binning import Binning
from fastmargin.compat._shared.fitting import PeerSession
from fastmargin.compat._shared.options import refuse
from fastmargin.compat._shared.recipe import Data
from fastmargin.compat.lightgbm._booster import edits
from fastmargin.compat.lightgbm._metrics import objective_name
from fastmargin.compat.lightgbm._objectives import make_loss
from fastmargin.compat.lightgbm._parameters import given_values, make_recipe, read_settings

# The splits stay, so only these matter. The last four are here to be refused.
_OF_LEAVES = [
    "objective",
    "num_class",
    "lambda_l1",
    "lambda_l2",
    "max_delta_step",
    "is_unbalance",
    "scale_pos_weight",
    "alpha",
    "fair_c",
    "poisson_max_delta_step",
    "tweedie_variance_power",
    "num_threads",
    "sigmoid",
    "reg_sqrt",
    "path_smooth",
    "linear_tree",
]


def refitted(
    model: Model, rates: np.ndarray, params: dict, table: Table, data: Data, decay: float
) -> Model:
    """It starts from zero and takes Newton's steps, whatever the objective."""
    given = {"objective": model.parameters.get(HEADER, {}).get("objective")}
    given |= {"num_class": model.n_outputs} | given_values(params)
    settings = read_settings({name: given.get(name) for name in _OF_LEAVES})
    if objective_name(settings) == "custom":
        raise ValueError("A model with a custom objective cannot be refitted.")
    if model.averaged:
        refuse("refitting a random forest")
    # A session turns the fields into targets and penalties. It needs no column for that.
    data = Data(np.zeros((len(data.y), 1)), data.y, data.weight, data.offset)
    loss = make_loss(settings, data)
    session = PeerSession(Binning(make_recipe(settings, loss, "auto"), data), data)
    targets = session.training.targets
    if model.n_outputs == 1 and loss.unsplit(targets).idle_outputs:
        rates = 0 * rates  # LightGBM takes no step on rows of a single class
    return refit_leaves(
        edits.start_in_first_round(model),
        table,
        targets,
        session.objective,
        session.settings,
        decay=decay,
        rates=rates.reshape(-1, model.trees_per_round),
        keeps_unreached=False,
        renews=False,
    )
