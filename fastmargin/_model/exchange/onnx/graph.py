"""A small builder of ONNX graphs."""

from typing import Any

import numpy as np

from fastmargin._extras import require

ML_DOMAIN = "ai.onnx.ml"
_ML_OPERATORS = ("TreeEnsemble", "LabelEncoder")


class Graph:
    """Values are known by their names. Anything else given as an operand becomes a constant."""

    def __init__(self, reserved: list[str]) -> None:
        self._onnx = require("onnx", "onnx")
        self._helper = self._onnx.helper
        self._reserved, self._n_names = set(reserved), 0
        self._ir_version = 10
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []

    def input(self, name: str, dtype: Any, *row_shape: int) -> str:
        self._inputs.append(self._declaration(name, dtype, row_shape))
        return name

    def output(self, name: str, value: str, dtype: Any, *row_shape: int) -> None:
        self._add_node("Identity", [value], [name], {})
        self._outputs.append(self._declaration(name, dtype, row_shape))

    def __call__(self, operator: str, *operands: Any, n_results: int = 1, **attributes: Any) -> str:
        """Add a node, and return its first result."""
        inputs = [each if isinstance(each, str) else self._constant(each) for each in operands]
        results = [self._new_name() for _ in range(n_results)]
        for key, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[key] = self._onnx.numpy_helper.from_array(value)
        self._add_node(operator, inputs, results, attributes)
        return results[0]

    def cast(self, value: str, dtype: Any) -> str:
        return self("Cast", value, to=self._element_type(dtype))

    def positions(self, values: str, keys: np.ndarray) -> str:
        """Each value's place among the keys, or the place after the last."""
        places, after = np.arange(len(keys), dtype=np.int64), np.array([len(keys)], np.int64)
        return self(
            "LabelEncoder", values, keys_tensor=keys, values_tensor=places, default_tensor=after
        )

    def require_set_splits(self) -> None:
        """onnxruntime has sound ones from 1.23, and earlier releases refuse this version."""
        self._ir_version = 11

    def finish(self, metadata: dict[str, str]) -> Any:
        helper = self._helper
        graph = helper.make_graph(
            self._nodes, "fastmargin", self._inputs, self._outputs, self._constants
        )
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(ML_DOMAIN, 5)]
        model = helper.make_model(
            graph, opset_imports=opsets, ir_version=self._ir_version, producer_name="fastmargin"
        )
        helper.set_model_props(model, metadata)
        return model

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.int64) if array.dtype.kind == "i" else array
        name = self._new_name()
        self._add_constant(name, array)
        return name

    def _add_constant(self, name: str, array: np.ndarray) -> None:
        self._constants.append(self._onnx.numpy_helper.from_array(array, name))

    def _add_node(
        self, operator: str, inputs: list[str], results: list[str], attributes: dict[str, Any]
    ) -> None:
        domain = ML_DOMAIN if operator in _ML_OPERATORS else None
        node = self._helper.make_node(operator, inputs, results, domain=domain, **attributes)
        self._nodes.append(node)

    def _new_name(self) -> str:
        self._n_names += 1
        while f"v{self._n_names}" in self._reserved:
            self._n_names += 1
        return f"v{self._n_names}"

    def _element_type(self, dtype: Any) -> int:
        return self._helper.np_dtype_to_tensor_dtype(np.dtype(dtype))

    def _declaration(self, name: str, dtype: Any, row_shape: tuple[int, ...]) -> Any:
        shape = ["rows", *row_shape]
        return self._helper.make_tensor_value_info(name, self._element_type(dtype), shape)
