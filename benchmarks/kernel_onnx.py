"""The onnxruntime peer: the steps of `kernel_steps` as a graph with tokens innermost."""

from typing import Any

import numpy as np

from benchmarks.kernel_peers import UNROLLED, WIDE, Forward, Variants, is_wide, tile_sizes, tiled
from benchmarks.kernel_steps import Block, Heads, blocks, segments, stacks, trimmings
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


def feed_forward(graph: Graph, z: str, block: Block) -> str:
    w_1, b_1, w_2, b_2, reads, writes = block
    if reads is not None:
        hidden = graph.add("Relu", graph.add("Gemm", w_1, graph.add("Gather", z, reads), b_1))
        change = graph.add("Gemm", w_2, hidden, *([] if b_2 is None else [b_2]))
        change = graph.add("Add", graph.add("Gather", z, writes), change)
        return graph.add("ScatterND", z, writes[:, None], change)
    if len(w_1):
        z = graph.add("Gemm", w_2, graph.add("Relu", graph.add("Gemm", w_1, z, b_1)), z)
    return z if b_2 is None else graph.add("Add", z, b_2)


def attend(graph: Graph, heads: list[Heads], z: str, tokens: int) -> str:
    def project(w: np.ndarray, count: int, *shape: int, bias: Any = None) -> str:
        rows = graph.add("Gemm", w, z, *([] if bias is None else [bias]))
        return graph.add("Reshape", rows, (count, len(w) // count, *shape, -1))

    new = z
    for count, w_q, b_q, w_k, w_v, w_o in heads:
        if w_k is None:
            shares = np.full((tokens, tokens), 1 / tokens)
            mixed = graph.add("MatMul", shares, project(w_v, count, tokens))
        else:
            scores = project(w_k, count, tokens, 1)
            if w_q is not None:
                scores = graph.add("Mul", scores, project(w_q, count, 1, tokens, bias=b_q))
                scores = graph.add("ReduceSum", scores, [1]) if len(w_k) > count else scores
            shares = graph.add("Softmax", scores, axis=2)
            terms = graph.add("Mul", shares, project(w_v, count, tokens, 1))
            mixed = graph.add("Expand", graph.add("ReduceSum", terms, [2], keepdims=0), [tokens, 1])
        new = graph.add("Gemm", w_o, graph.add("Reshape", mixed, [len(w_v), -1]), new)
    return new


def onnxruntime(weights: Weights, outputs: int, x: np.ndarray) -> Variants:
    columns = (512, 2048, 8192) if weights.depth <= UNROLLED else (1 << 14,)
    for trimmed in trimmings(weights):
        run = session_of(weights, trimmed)
        for samples in tile_sizes(len(x), weights.tokens, WIDE if is_wide(weights) else columns):
            yield tiled(run, weights, outputs, samples)


def session_of(weights: Weights, trimmed: bool) -> Forward:
    import onnxruntime as ort
    from onnx import helper

    graph, z = Graph("main"), "z"
    for index, (heads, indices) in enumerate(segments(weights)):
        z = attend(graph, heads, z, weights.tokens)
        if weights.depth <= UNROLLED:
            for block in blocks(weights, indices, trimmed):
                z = feed_forward(graph, z, block)
        else:
            body, names = Graph(f"body{index}"), ["w_1", "b_1", "w_2", "b_2"]
            result = feed_forward(body, "state", Block(*names, None, None))
            step = body.finish(["state", *names], result)
            z = graph.add("Scan", z, *stacks(weights, indices), body=step, num_scan_inputs=4)
    opsets = [helper.make_opsetid("", 18)]
    model = helper.make_model(graph.finish(["z"], z), opset_imports=opsets, ir_version=9)
    options = ort.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = ort.InferenceSession(model.SerializeToString(), options)
    return lambda state: session.run(None, {"z": state})[0]
