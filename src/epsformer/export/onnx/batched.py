"""The graph for runtimes: any batch size, unrolled or as one ``Scan`` over stacked weights."""

from collections.abc import Sequence

import numpy as np

from epsformer.export.onnx.graph import Graph, Operand
from epsformer.export.refusals import require_at_most, require_floats
from epsformer.files import PathLike, atomic
from epsformer.model.data import ModelData
from epsformer.model.weights import HEADS, Weights

UNROLL_UP_TO = 200
"""Deeper models use ``Scan`` by default."""

MAX_UNROLLED_BLOCKS = 2_000
"""The time that onnxruntime takes to load a graph grows faster than the graph."""

MAX_BYTES = 2_000_000_000
"""A protocol buffer holds less than 2 GiB."""


def to_onnx(data: ModelData, path: PathLike, *, unroll: bool | None = None) -> None:
    """Write a graph with one input "x" (batch, n, d) and one output "y" (batch, n, k).

    ``unroll`` chooses between nodes for each block and one ``Scan``; by default the depth does.
    """
    weights, problem = data.weights, data.problem
    require_floats(data, "ONNX")
    size = sum(tensor.nbytes for tensor in weights.tensors().values()) + 8 * weights.depth
    require_at_most(size, MAX_BYTES, "bytes", "one ONNX file", "use to_torch")
    if unroll is None:
        unroll = weights.depth <= UNROLL_UP_TO
    if unroll:
        advice = "let the export use Scan"
        require_at_most(weights.depth, MAX_UNROLLED_BLOCKS, "blocks", "unrolled ONNX", advice)
    graph = Graph(weights.pos.dtype)
    with atomic(path) as draft:
        padded = graph.add("Pad", "x", _ints(0, 0, 0, 0, 0, weights.width - problem.features))
        z = graph.reshape(graph.add("Sum", padded, weights.pos), -1, weights.width)
        z = (_unrolled if unroll or weights.depth == 0 else _scanned)(graph, weights, z)
        z = graph.reshape(z, -1, weights.tokens, weights.width)
        graph.add("Slice", z, _ints(0), _ints(problem.outputs), _ints(2), out="y")
        draft.write_bytes(graph.serialise(data, "batch"))


def _unrolled(graph: Graph, weights: Weights, z: str) -> str:
    layers = {block: layer for layer, block in enumerate(weights.attn_block.tolist())}
    for block in range(weights.depth):
        if block in layers:
            heads = [stacked[layers[block]] for stacked in _attention_weights(weights)]
            z = _attend(graph, z, heads, weights.tokens)
        units = [stacked[block] for stacked in _feed_forward_weights(weights)]
        z = graph.feed_forward(z, units, out=f"after_block_{block}")
    return z


def _scanned(graph: Graph, weights: Weights, z: str) -> str:
    """One body serves every block. It attends if the block's attention layer is not -1."""
    body = Graph(graph.dtype, graph)
    stream: list[int | str] = ["rows", weights.width]
    stacked = list(_feed_forward_weights(weights))
    names = ["w_1", "b_1", "w_2", "b_2"]
    inputs = [body.value("z", stream)]
    inputs += [body.value(name, w.shape[1:]) for name, w in zip(names, stacked, strict=True)]
    attended = "z"
    if len(weights.attn_block):
        layers = np.full(weights.depth, -1, np.int64)
        layers[weights.attn_block] = np.arange(len(weights.attn_block))
        stacked.append(layers)
        inputs.append(body.value("layer", [], layers.dtype))
        attend, skip = Graph(graph.dtype, graph), Graph(graph.dtype, graph)
        heads = [attend.add("Gather", graph.name(w), "layer") for w in _attention_weights(weights)]
        changed, kept = _attend(attend, "z", heads, weights.tokens), skip.add("Identity", "z")
        attended = body.add(
            "If",
            body.add("Greater", "layer", np.array(-1, np.int64)),
            then_branch=attend.finish("attend", [], [attend.value(changed, stream)]),
            else_branch=skip.finish("skip", [], [skip.value(kept, stream)]),
        )
    result = body.feed_forward(attended, names)
    block = body.finish("block", inputs, [body.value(result, stream)])
    return graph.add("Scan", z, *stacked, body=block, num_scan_inputs=len(stacked))


def _attend(graph: Graph, z: str, heads: Sequence[Operand], tokens: int) -> str:
    """The attention sublayer, for z of shape (batch · n, D)."""
    w_q, b_q, w_k, w_v, w_o = heads

    def project(perm: list[int], *weights: Operand) -> str:
        projected = graph.reshape(graph.add("Gemm", z, *weights, transB=1), -1, tokens, HEADS, 1)
        return graph.add("Transpose", projected, perm=perm)

    column, row = [0, 2, 1, 3], [0, 2, 3, 1]  # (batch, head, n, 1) and (batch, head, 1, n)
    scores = graph.add("MatMul", project(column, w_q, b_q), project(row, w_k))
    mixed = graph.add("MatMul", graph.add("Softmax", scores, axis=3), project(column, w_v))
    mixed = graph.reshape(graph.add("Transpose", mixed, perm=column), -1, HEADS)
    return graph.add("Add", z, graph.add("MatMul", mixed, w_o))


def _feed_forward_weights(weights: Weights) -> tuple[np.ndarray, ...]:
    return weights.w_1, weights.b_1, weights.w_2, weights.b_2


def _attention_weights(weights: Weights) -> tuple[np.ndarray, ...]:
    return weights.w_q, weights.b_q, weights.w_k, weights.w_v, weights.w_o


def _ints(*values: int) -> np.ndarray:
    return np.array(values, np.int64)
