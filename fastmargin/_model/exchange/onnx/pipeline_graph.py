"""Our nodes, added to the graph that skl2onnx is building."""

from typing import Any

import numpy as np

from fastmargin._model.exchange.common import refusal
from fastmargin._model.exchange.onnx.graph import ML_DOMAIN, Graph

_LOWEST_OPSETS = {"": 13, ML_DOMAIN: 3}
_ML_VERSIONS = {"TreeEnsembleRegressor": 3, "LabelEncoder": 2}


class PipelineGraph(Graph):
    """It keeps to version 3 of ai.onnx.ml, since skl2onnx refuses any later one."""

    def __init__(self, scope: Any, container: Any) -> None:
        super().__init__([])
        self._scope, self._container = scope, container
        self._prefix = scope.get_unique_operator_name("fastmargin")
        if any(container.target_opset_any_domain(d) < v for d, v in _LOWEST_OPSETS.items()):
            raise refusal("ONNX", f"target_opset must be at least {_LOWEST_OPSETS}")

    def positions(self, values: str, keys: np.ndarray) -> str:
        """This version's LabelEncoder has no float64 keys, so those are found by bisection."""
        after = len(keys)
        if keys.dtype == object:
            table = {"keys_strings": keys.tolist(), "values_int64s": list(range(after))}
            return self("LabelEncoder", values, **table, default_int64=after)
        order, n_steps = np.argsort(keys), max(1, (after - 1).bit_length())
        padding = 0, 2**n_steps - after
        rising = self._constant(np.pad(keys[order], padding, constant_values=np.nan))
        place: Any = 0
        for step in reversed(range(n_steps)):
            further = self("Add", place, 2**step)
            is_reached = self("LessOrEqual", self("Gather", rising, further), values)
            place = self("Where", is_reached, further, place)
        is_key = self("Equal", self("Gather", rising, place), values)
        return self("Where", is_key, self("Gather", np.pad(order, padding), place), after)

    def _add_constant(self, name: str, array: np.ndarray) -> None:
        is_text = array.dtype == object  # which skl2onnx does not copy from a tensor
        content = array.tolist() if is_text else self._onnx.numpy_helper.from_array(array)
        self._container.add_initializer(name, self._element_type(array.dtype), array.shape, content)

    def _add_node(
        self, operator: str, inputs: list[str], results: list[str], attributes: dict[str, Any]
    ) -> None:
        version = _ML_VERSIONS.get(operator)
        domain, name = ML_DOMAIN if version else "", self._new_name()
        self._container.add_node(operator, inputs, results, domain, version, name, **attributes)

    def _new_name(self) -> str:
        self._n_names += 1
        return self._scope.get_unique_variable_name(f"{self._prefix}_{self._n_names}")
