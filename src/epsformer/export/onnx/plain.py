"""The graph for verifiers: one sample, unrolled, head by head, every value a matrix.

Verifiers read few operators. This graph has ``Reshape``, ``Gemm``, ``MatMul``, ``Add`` and
``Relu``, and ``Softmax`` only for heads whose scores differ. The softmax of equal scores is written
as its value, 1/n rounded once, which is what a runtime computes for it.
"""

import numpy as np

from epsformer.export.onnx.graph import Graph
from epsformer.model.data import ModelData
from epsformer.model.weights import HEADS, Weights


def plain_onnx(data: ModelData) -> bytes:
    """The file of a graph from "x" (1, n, d) to "y" (1, n, k)."""
    weights, problem = data.weights, data.problem
    graph = Graph(weights.pos.dtype)
    layers = {block: layer for layer, block in enumerate(weights.attn_block.tolist())}
    x = graph.reshape("x", problem.tokens, problem.features)
    z = graph.add(
        "Gemm", x, np.eye(problem.features, weights.width, dtype=graph.dtype), weights.pos
    )
    for block in range(weights.depth):
        if block in layers:
            z = _attend(graph, z, weights, layers[block])
        units = [w[block] for w in (weights.w_1, weights.b_1, weights.w_2, weights.b_2)]
        z = graph.feed_forward(z, units, out=f"after_block_{block}")
    y = graph.add("MatMul", z, np.eye(weights.width, problem.outputs, dtype=graph.dtype))
    graph.reshape(y, 1, problem.tokens, problem.outputs, out="y")
    return graph.serialise(data, 1)


def _attend(graph: Graph, z: str, weights: Weights, layer: int) -> str:
    """Both heads read z (n, D). A head that reads or writes nothing is left out."""
    tokens, total = weights.tokens, z
    for head in range(HEADS):
        w_q, b_q, w_k, w_v, w_o = (
            w[layer, head : head + 1]
            for w in (weights.w_q, weights.b_q, weights.w_k, weights.w_v, weights.w_o)
        )
        if not (w_v.any() and w_o.any()):
            continue
        value = graph.add("MatMul", z, w_v.T)
        if w_k.any() and (w_q.any() or b_q.any()):
            query = graph.add("Gemm", z, w_q.T, b_q)
            key = graph.reshape(graph.add("MatMul", z, w_k.T), 1, tokens)
            pattern = graph.add("Softmax", graph.add("MatMul", query, key), axis=1)
            mixed = graph.add("MatMul", pattern, value)
        else:
            uniform = np.ones((tokens, tokens), graph.dtype) / tokens
            mixed = graph.add("MatMul", uniform, value)
        total = graph.add("Add", total, graph.add("MatMul", mixed, w_o))
    return total
