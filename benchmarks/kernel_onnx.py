"""The onnxruntime peer: the steps of `kernel_peers` as a graph with tokens innermost."""

from typing import Any

import numpy as np

from benchmarks.kernel_peers import UNROLLED, Head, Variants, segments, tile_sizes, tiled
from epsformer.model.weights import Weights


class Graph:
    """Nodes in order. An operand is a value's name or a constant array."""

    def __init__(self, prefix: str) -> None:
        self.prefix, self.nodes, self.constants = prefix, [], []

    def add(self, operation: str, *operands: Any, **attributes: Any) -> str:
        from onnx import helper, numpy_helper

        names = []
        for operand in operands:
            if not isinstance(operand, str):
                name = f"{self.prefix}_constant_{len(self.constants)}"
                self.constants.append(numpy_helper.from_array(np.asarray(operand), name))
                operand = name
            names.append(operand)
        result = f"{self.prefix}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operation, names, [result], **attributes))
        return result

    def finish(self, inputs: list[str], output: str) -> Any:
        from onnx import TensorProto, helper

        *given, result = (
            helper.make_tensor_value_info(name, TensorProto.DOUBLE, [None, None])
            for name in (*inputs, output)
        )
        return helper.make_graph(self.nodes, self.prefix, given, [result], self.constants)


def feed_forward(graph: Graph, z: str, w_1: Any, b_1: Any, w_2: Any, b_2: Any) -> str:
    z = graph.add("Gemm", w_2, graph.add("Relu", graph.add("Gemm", w_1, z, b_1)), z)
    return graph.add("Add", z, b_2) if isinstance(b_2, str) or b_2.any() else z


def attend(graph: Graph, heads: list[Head], z: str, tokens: int) -> str:
    def project(w: np.ndarray, *shape: int) -> str:
        return graph.add("Reshape", graph.add("MatMul", w, z), shape)

    new = z
    for w_q, b_q, w_k, w_v, w_o in heads:
        if w_k is None:
            shares = np.full((tokens, tokens), 1 / tokens)
            mixed = graph.add("MatMul", shares, project(w_v, tokens, -1))
        else:
            query = b_q if w_q is None else graph.add("Add", project(w_q, 1, tokens, -1), b_q)
            scores = graph.add("Mul", project(w_k, tokens, 1, -1), query)
            terms = graph.add(
                "Mul", graph.add("Softmax", scores, axis=0), project(w_v, tokens, 1, -1)
            )
            mixed = graph.add("ReduceSum", terms, [0], keepdims=0)
            mixed = graph.add("Expand", mixed, [tokens, 1])
        new = graph.add("Gemm", w_o, graph.add("Reshape", mixed, [1, -1]), new)
    return new


def onnxruntime(weights: Weights, outputs: int, x: np.ndarray) -> Variants:
    import onnxruntime as ort
    from onnx import helper

    graph, z = Graph("main"), "z"
    for index, (heads, stacks) in enumerate(segments(weights)):
        z = attend(graph, heads, z, weights.tokens)
        if weights.depth <= UNROLLED:
            for block in zip(*stacks, strict=True):
                z = feed_forward(graph, z, *block)
        else:
            body, names = Graph(f"body{index}"), ["state", "w_1", "b_1", "w_2", "b_2"]
            step = body.finish(names, feed_forward(body, *names))
            z = graph.add("Scan", z, *stacks, body=step, num_scan_inputs=len(stacks))
    opsets = [helper.make_opsetid("", 18)]
    model = helper.make_model(graph.finish(["z"], z), opset_imports=opsets, ir_version=9)
    options = ort.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = ort.InferenceSession(model.SerializeToString(), options)

    def run(state: np.ndarray) -> np.ndarray:
        return session.run(None, {"z": state})[0]

    columns = (512, 2048, 8192) if weights.depth <= UNROLLED else (1 << 14,)
    for samples in tile_sizes(len(x), weights.tokens, columns):
        yield tiled(run, weights, outputs, samples)
