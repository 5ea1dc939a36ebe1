"""Building ONNX graphs that no optimiser changes.

onnxruntime deletes an ``Add`` of a tiny constant and a ``Mul`` by nearly 1, judging both in
float32. So constants enter only through ``Gemm``, ``MatMul`` and ``Sum``, which it never deletes.
"""

import json
from collections.abc import Sequence
from importlib.metadata import version
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.export.facts import facts
from epsformer.export.refusals import require_library
from epsformer.model.data import ModelData

OPSET, IR_VERSION = 13, 7  # old enough for every runtime and verifier

Shape = Sequence[int | str]
Operand = str | NDArray[Any]


def integers(*values: int) -> NDArray[np.int64]:
    """A shape or a list of axes, as an operand."""
    return np.array(values, np.int64)


class Graph:
    """Nodes in order, and their constants. An operand is a value's name or a constant array."""

    def __init__(self, dtype: np.dtype, parent: "Graph | None" = None) -> None:
        self.onnx = require_library("onnx", extra="onnx", package="onnx")
        self.dtype = dtype
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.numbers: count[int] = parent.numbers if parent else count()

    def name(self, operand: Operand) -> str:
        """The name of ``operand``, after storing it if it is an array."""
        if isinstance(operand, str):
            return operand
        name = f"constant_{next(self.numbers)}"
        self.constants.append(self.onnx.numpy_helper.from_array(operand, name))
        return name

    def add(self, op: str, *operands: Operand, out: str | None = None, **attributes: Any) -> str:
        """Append a node, and return the name of its result."""
        out = out or f"{op.lower()}_{next(self.numbers)}"
        inputs = [self.name(operand) for operand in operands]
        self.nodes.append(self.onnx.helper.make_node(op, inputs, [out], **attributes))
        return out

    def reshape(self, value: str, *shape: int, out: str | None = None) -> str:
        return self.add("Reshape", value, integers(*shape), out=out)

    def value(self, name: str, shape: Shape, dtype: np.dtype | None = None) -> Any:
        """Declare an input or an output."""
        element = self.onnx.helper.np_dtype_to_tensor_dtype(self.dtype if dtype is None else dtype)
        return self.onnx.helper.make_tensor_value_info(name, element, shape)

    def finish(self, name: str, inputs: list[Any], outputs: list[Any]) -> Any:
        return self.onnx.helper.make_graph(self.nodes, name, inputs, outputs, self.constants)

    def serialise(self, data: ModelData, x: Any, y: Any) -> bytes:
        """The file of this graph, with the declared input x and output y."""
        helper = self.onnx.helper
        model = helper.make_model(
            self.finish("epsformer", [x], [y]),
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
            producer_name="epsformer",
            producer_version=version("epsformer"),
            doc_string="\n".join(facts(data)),
        )
        if (program := data.problem.token_program) is not None:
            tables = {"vocab": program.vocab, "labels": program.labels}
            helper.set_model_props(model, {k: json.dumps(values) for k, values in tables.items()})
        return model.SerializeToString()
