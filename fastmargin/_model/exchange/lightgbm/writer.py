"""Write a model in LightGBM's text format."""

from typing import Any

import numpy as np

from fastmargin._kernels.text.records import write_records
from fastmargin._model.exchange import common
from fastmargin._model.exchange.common import column_name, refusal
from fastmargin._model.exchange.lightgbm import conventions as lightgbm
from fastmargin._model.exchange.lightgbm.categories import categories_as_json, category_codes
from fastmargin._model.exchange.lightgbm.header import header_fields, importances
from fastmargin._model.exchange.lightgbm.layout import is_linear, tree_fields
from fastmargin._model.exchange.lightgbm.parameters import parameters_block
from fastmargin._model.model import Model
from fastmargin._model.trees import LEAF


def to_lightgbm_text(model: Model, importance_type: str = "split", first_round: int = 0) -> str:
    """`first_round` is the place of the model's first round in the one that it was cut from."""
    common.refuse_encoded_quantities(model, "LightGBM")
    _refuse_misread_inputs(model)
    codes, frame_categories = category_codes(model)
    header, fields = header_fields(model, codes), tree_fields(model, codes, first_round)
    lines = [(key.encode(), *field, key.startswith("cat_")) for key, field in fields.items()]
    blocks, sizes = write_records(lines, len(fields["Tree"].values), b"\n\n")
    totals = importances(model, header["feature_names"], importance_type)
    ranked = dict(sorted(totals.items(), key=lambda pair: -pair[1]))
    # LightGBM's refit and shap look for the objective among the parameters, not in the header.
    parameters = model.parameters.get(lightgbm.PARAMETERS, {"num_class": model.n_outputs})
    if is_linear(model):
        parameters = {**parameters, "linear_tree": True}
    objective = header.get("objective", "custom").split()[0]
    if "objective" not in header and model.n_outputs == 1:  # which treelite would refuse
        header["objective"] = "regression"
    parts = [
        f"tree\n{_lines(header | {'tree_sizes': sizes.tolist()})}\n",
        blocks,
        f"end of trees\n\nfeature_importances:\n{_lines(ranked)}",
        parameters_block({**parameters, "objective": objective}) if parameters else "",
        f"\npandas_categorical:{categories_as_json(model, frame_categories)}\n",
    ]
    return "".join(parts)


def _refuse_misread_inputs(model: Model) -> None:
    trees = model.ensemble.trees
    size = np.abs(trees.threshold)
    for j in trees.column[(trees.column != LEAF) & (size > 0) & (size < lightgbm.ZERO)]:
        raise refusal(
            "LightGBM",
            f"{column_name(model, j)} is split at a value smaller than 1e-35, and LightGBM reads "
            "such values as zero. Rescale the column, or use to_onnx",
        )
    if model.ensemble.absent_is_missing and not common.zero_is_missing(model):
        raise refusal("LightGBM", "it takes absent sparse entries as missing, not as zero")


def _lines(fields: dict[str, Any]) -> str:
    """A switch is a line of its name alone, and an empty list of constraints is left out."""
    lines = []
    for key, value in fields.items():
        if value is True:
            lines.append(f"{key}\n")
        elif value is not False and (value != [] or key == "tree_sizes"):
            words = " ".join(map(str, value)) if isinstance(value, list) else value
            lines.append(f"{key}={words}\n")
    return "".join(lines)
