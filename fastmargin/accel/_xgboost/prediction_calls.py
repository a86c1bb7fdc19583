"""A Booster's predictions: on our kernels where that is faster, and otherwise on XGBoost's."""

import functools
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from xgboost import Booster, DMatrix

from fastmargin._data.reading.frames import is_a
from fastmargin._model.link import squeezed
from fastmargin.accel._fallback import on_peer_after
from fastmargin.accel._ledger import record
from fastmargin.accel._patches import Patches
from fastmargin.accel._xgboost.boosters import StandIn, stand_in_of
from fastmargin.accel._xgboost.matrices import matrix_of, unbinned
from fastmargin.accel._xgboost.prediction import Predictor
from fastmargin.accel._xgboost.rows import Rows, as_table, read_rows
from fastmargin.compat._shared.options import refuse

_OF_BOTH = {"iteration_range": (0, 0), "validate_features": True, "strict_shape": False}
_KINDS = ("output_margin", "pred_leaf", "pred_contribs", "pred_interactions")
_OF_MATRICES = _OF_BOTH | dict.fromkeys((*_KINDS, "approx_contribs", "training"), False)
_IN_PLACE = _OF_BOTH | {"predict_type": "value", "missing": np.nan, "base_margin": None}


def patch(patches: Patches) -> None:
    patches.wrap(Booster, "predict", functools.partial(_predict, _OF_MATRICES, _from_matrix))
    patches.wrap(Booster, "inplace_predict", functools.partial(_predict, _IN_PLACE, _from_data))


def _predict(
    defaults: dict[str, Any],
    on_ours: Callable,
    original: Callable,
    owner: Any,
    data: Any,
    *args: Any,
    **given: Any,
) -> Any:
    start, stand_in, options = time.perf_counter(), stand_in_of(owner), defaults | given
    if stand_in.reason and not stand_in.has_our_trees:  # a part of XGBoost's own training
        return original(owner, data, *args, **given)

    def on_peer() -> Any:
        return original(owner, unbinned(data), *args, **given)

    if not args and (margins := _training_margins(stand_in, data, given)) is not None:
        return margins
    if args or len(options) > len(defaults):
        reason = "Its arguments are not the usual ones."
    else:
        reason = stand_in.reason or _why_not(stand_in, data, options)
    if reason:
        result = on_peer()
    else:
        try:
            result = on_ours(stand_in, _predictor(stand_in), data, options)
        except Exception as error:
            result, reason = on_peer_after(error, on_peer), str(error)
    record(f"xgboost.Booster.{original.__name__}", time.perf_counter() - start, reason)
    return result


def _training_margins(stand_in: StandIn, data: Any, given: dict[str, Any]) -> np.ndarray | None:
    """A loop that computes its own gradients asks for what our engine keeps anyway."""
    training = stand_in.training
    if training is None or given.keys() != {"output_margin", "training"} or not all(given.values()):
        return None
    return training.margins(matrix_of(data)) if isinstance(data, DMatrix) else None


def _why_not(stand_in: StandIn, data: Any, options: dict[str, Any]) -> str:
    if options.get("pred_leaf"):
        return "XGBoost numbers the leaves."
    if isinstance(data, DMatrix):
        n_rows, has_both = data.num_row(), not (matrix_of(data).is_hollow or stand_in.is_behind)
    else:
        n_rows, has_both = (getattr(data, "shape", ()) or [0])[0], False
    explains = options.get("pred_contribs") or options.get("pred_interactions")
    return _predictor(stand_in).why_not(n_rows, bool(explains), has_both)


def _from_matrix(stand_in: StandIn, predictor: Predictor, data: Any, options: dict) -> np.ndarray:
    if not isinstance(data, DMatrix) or sum(bool(options[kind]) for kind in _KINDS) > 1:
        refuse("these arguments")
    if options["validate_features"]:
        _require_names(stand_in, data.feature_names)
    matrix, (first, stop) = matrix_of(data), _rounds(predictor, options)
    given = matrix.field("base_margin")
    margins = predictor.start(data.num_row(), given if given.size else None)
    table = matrix.table_for(predictor.forest.labels)
    if options["pred_contribs"] or options["pred_interactions"]:
        if first:
            refuse("SHAP values that leave out the first rounds")
        manner = options["approx_contribs"], options["pred_interactions"]
        values = predictor.explain(table, stop, margins, *manner)
        return values if options["strict_shape"] else squeezed(values)
    if stand_in.training is None or first:
        predictor.add(margins, table, first, stop, once=False)
    else:  # as XGBoost does between rounds, add only the new trees
        version, done, sums = stand_in.sums.get(matrix, (None, 0, None))
        if version == matrix.version and done <= stop:
            first, margins = done, sums.copy()
        predictor.add(margins, table, first, stop, once=True)
        stand_in.sums[matrix] = matrix.version, stop, margins
    return _output(predictor, margins, options["output_margin"], options)


def _from_data(stand_in: StandIn, predictor: Predictor, data: Any, options: dict) -> np.ndarray:
    table, missing, given = as_table(data), options["missing"], options["base_margin"]
    is_usual = isinstance(missing, int | float) and isinstance(given, np.ndarray | None)
    if table is None or getattr(data, "ndim", 2) != 2 or not is_usual:
        refuse("this kind of data under the accelerator")
    if hasattr(table, "columns") and options["validate_features"]:
        names = table.columns if is_a(table, "pandas", "DataFrame") else table.column_names
        _require_names(stand_in, list(map(str, names)))
    if type(table) is np.ndarray and table.dtype == np.float64 and np.isnan(missing):
        rows = Rows(table)  # our thresholds tell how a value would be rounded
    else:
        rows = read_rows(table, missing, copy=False)
    margins, table = (
        predictor.start(table.shape[0], given),
        rows.in_codes_of(predictor.forest.labels),
    )
    predictor.add(margins, table, *_rounds(predictor, options), once=False)
    return _output(predictor, margins, options["predict_type"] == "margin", options)


def _predictor(stand_in: StandIn) -> Predictor:
    with stand_in.lock:
        stand_in.predictor = stand_in.predictor or Predictor(stand_in.bare, stand_in.forest)
        return stand_in.predictor


def _require_names(stand_in: StandIn, names: Any) -> None:
    with stand_in.lock:
        if stand_in.bare.feature_names not in (None, names):
            refuse("other names of columns than the model's")


def _rounds(predictor: Predictor, options: dict) -> tuple[int, int]:
    first, stop = (int(options["iteration_range"][k]) for k in range(2))
    if not 0 <= first <= (stop := stop or predictor.n_rounds) <= predictor.n_rounds:
        refuse("an iteration_range outside the model's rounds")
    return first, stop


def _output(predictor: Predictor, sums: np.ndarray, is_raw: bool, options: dict) -> np.ndarray:
    margins = sums.astype(np.float32)
    values = margins if is_raw else predictor.linked(margins)
    return values if options["strict_shape"] else squeezed(values)
