"""Put a model of any origin into XGBoost's terms."""

from dataclasses import replace

import numpy as np

from fastmargin._data.schema import Kind
from fastmargin._model.category_codes import in_peer_codes
from fastmargin._model.exchange import common
from fastmargin._model.exchange.common import MOST_OWN_CODE, column_name, refusal, used_columns
from fastmargin._model.exchange.xgboost import objectives
from fastmargin._model.exchange.xgboost.categories import are_integers
from fastmargin._model.exchange.xgboost.rounds import by_output, in_equal_rounds
from fastmargin._model.exchange.xgboost.writer import Written, estimator_attribute, write_xgboost
from fastmargin._model.link import SHARES
from fastmargin._model.model import Model
from fastmargin._model.peer_inputs import PeerInputs


def export(model: Model, binary: bool, missing_as_zero: bool, lists_labels: bool) -> Written:
    """For any version of XGBoost, with the objective that suits its link."""
    common.refuse_linear_leaves(model, "XGBoost")
    objective, rate = objectives.objective_for(model)
    if missing_as_zero:
        model = _with_missing_as_zero(model)
    model = in_equal_rounds(_in_xgboost_codes(model))
    trees, base_scores = model.ensemble.trees, model.ensemble.base_scores
    with np.errstate(over="ignore"):
        trees, base_scores = replace(trees, value=trees.value * rate), base_scores * rate
    size = model.trees_per_round
    if model.averaged:  # XGBoost's forest is one round, and it cannot explain vector leaves
        trees = common.single_output_trees(trees)
        size = len(trees) or model.n_outputs
    ensemble = replace(model.ensemble, trees=trees, base_scores=base_scores)
    model = by_output(replace(model, ensemble=ensemble, trees_per_round=size))
    classes = None if model.link.kind == SHARES else model.classes
    is_classifier = classes is not None or objective.startswith("binary:")
    kind = "ranker" if objective.startswith("rank:") else "regressor"
    attributes = {"scikit_learn": estimator_attribute("classifier" if is_classifier else kind)}
    return write_xgboost(
        model, objective, attributes, classes, binary, single_base=True, lists_labels=lists_labels
    )


def _in_xgboost_codes(model: Model) -> Model:
    """Small whole numbers are their own codes, so that an array and a frame mean the same."""
    if model.peer_inputs is not None:
        if model.peer_inputs.frame_categories and not model.category_labels():
            raise refusal("XGBoost", "it does not say which column has which labels")
        return model
    schema, lists, codes = model.schema, {}, []
    if not schema.labels:
        return model
    trees, used = model.ensemble.trees, set(used_columns(model))
    if (trees.levels >= schema.n_levels[trees.column_of_levels()]).any():
        raise refusal("XGBoost", "a split holds a category that its column does not have")
    for j, labels in schema.labels_by_column.items():
        are_codes = are_integers(labels) and 0 <= min(labels) <= max(labels) < MOST_OWN_CODE
        codes.append(np.array(labels if are_codes else range(len(labels)), np.int32))
        if not are_codes:
            lists[j] = labels
            if j in used:
                _refuse_labels(model, j, labels)
        elif schema.names is not None:
            lists[j] = tuple(range(max(labels) + 1))
    inputs = PeerInputs((), (*lists.values(),), (*lists,), (*schema.labels_by_column,), (*codes,))
    kinds = np.where(schema.is_categorical, Kind.NUMBER, schema.kinds).astype(np.uint8)
    model = in_peer_codes(model, replace(schema, kinds=kinds, labels=()), inputs, True)
    if all((np.diff(each) > 0).all() for each in codes):
        return model
    trees = model.ensemble.trees  # further training lists new labels last, whatever their order
    trees = replace(trees, levels=trees.levels[np.lexsort([trees.levels, trees.node_of_levels()])])
    return replace(model, ensemble=replace(model.ensemble, trees=trees))


def _refuse_labels(model: Model, column: int, labels: tuple) -> None:
    if set(map(type, labels)) == {str}:
        return
    if not are_integers(labels):
        reason = f"the categories of {column_name(model, column)} are neither all strings nor all"
        raise refusal("XGBoost", f"{reason} integers: {labels[:5]}")
    if model.schema.names is None:
        raise common.refusal_of_codes(model, column, "XGBoost")


def _with_missing_as_zero(model: Model) -> Model:
    """Each split sends a missing value where it sends zero."""
    trees, schema = model.ensemble.trees, model.schema
    zero_code = np.full(schema.n_columns, -1 if model.peer_inputs is None else 0)
    for j, labels in schema.labels_by_column.items():
        zero_code[j] = labels.index(0) if 0 in labels else -1
    owners = trees.node_of_levels()
    zero_left = np.where(zero_code[trees.column] < 0, trees.missing_left, False)
    zero_left[owners[trees.levels == zero_code[trees.column[owners]]]] = True
    zero_left = np.where(trees.is_set_split(), zero_left, trees.threshold >= 0)
    ensemble = replace(model.ensemble, trees=replace(trees, missing_left=zero_left))
    return replace(model, ensemble=ensemble)
