"""The graph for runtimes: any batch size, and every length that the model takes."""

import numpy as np

from epsformer.export.onnx.blocks import Blocks
from epsformer.export.onnx.graph import Graph, Operand, integers
from epsformer.export.refusals import require_at_most, require_floats
from epsformer.files import PathLike, atomic
from epsformer.model.data import ModelData
from epsformer.problem.text import lengths_text

UNROLL_UP_TO = 200
"""Deeper models use ``Scan`` by default."""

MAX_UNROLLED_BLOCKS = 2_000
"""The time that onnxruntime takes to load a graph grows faster than the graph."""

MAX_BYTES = 2_000_000_000
"""A protocol buffer holds less than 2 GiB."""


def to_onnx(data: ModelData, path: PathLike, *, unroll: bool | None = None) -> None:
    """Write a graph with one input "x" (batch, n, d) and one output "y" (batch, n, k).

    For a token model, x is ids (batch, n) without the start token, and y is the logits.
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
    shape = ["batch", "tokens" if problem.shorter else problem.tokens]
    with atomic(path) as draft:
        if problem.token_program is None:
            _of_reals(graph, data, unroll)
            x = graph.value("x", [*shape, problem.features])
        else:
            _of_tokens(graph, data, unroll)
            x = graph.value("x", shape, np.dtype(np.int64))
        draft.write_bytes(graph.serialise(data, x, graph.value("y", [*shape, problem.outputs])))


def _of_reals(graph: Graph, data: ModelData, unroll: bool) -> None:
    weights, problem = data.weights, data.problem
    places = _places(graph, problem.lengths, 0)
    padded = graph.add("Pad", "x", integers(0, 0, 0, 0, 0, weights.width - problem.features))
    z = graph.add("Sum", padded, graph.add("Gather", weights.pos, places))
    z = Blocks(graph, weights, places).run(z, unroll)
    graph.add("Slice", z, integers(0), integers(problem.outputs), integers(2), out="y")


def _of_tokens(graph: Graph, data: ModelData, unroll: bool) -> None:
    """The start token enters with position 0, so that its id is an error in x."""
    weights = data.weights
    assert weights.embed is not None and weights.unembed is not None
    places = _places(graph, data.problem.lengths, 1)
    words = graph.add("Gather", weights.embed[:-1], "x", name="look up the token ids")
    pos = np.r_[weights.pos[:1] + weights.embed[-1], weights.pos[1:]]
    padded = graph.add("Pad", words, integers(0, 1, 0, 0, 0, 0))
    z = graph.add("Sum", padded, graph.add("Gather", pos, places))
    z = Blocks(graph, weights, places).run(z, unroll)
    z = graph.add("Slice", z, integers(1), integers(weights.tokens), integers(1))
    graph.add("MatMul", z, weights.unembed.T, out="y")


def _places(graph: Graph, lengths: range, more: int) -> Operand:
    """The positions of x's tokens and ``more``. A length outside ``lengths`` fails, by name."""
    if len(lengths) == 1:
        return np.arange(lengths[0] + more, dtype=np.int64)
    length = graph.add("Gather", graph.add("Shape", "x"), np.array(1, np.int64))
    beyond = np.array(lengths[-1] + 1, np.int64)
    indices = np.full(beyond + 1, len(lengths), np.int64)  # out of bounds, but for:
    indices[lengths] = np.arange(len(lengths))
    index = graph.add("Gather", indices, graph.add("Min", length, beyond))
    name = f"the model takes {lengths_text(lengths)} tokens"
    length = graph.add("Gather", integers(*lengths) + more, index, name=name)
    return graph.add("Range", np.array(0, np.int64), length, np.array(1, np.int64))
