"""A model's blocks as ONNX nodes: unrolled, or as one ``Scan`` over stacked weights."""

from collections.abc import Sequence

import numpy as np

from epsformer.export.onnx.graph import Graph, Operand, integers
from epsformer.model.weights import Weights


class Blocks:
    """The blocks, on tokens at ``places``. Between them the stream is (batch · n, D)."""

    def __init__(self, graph: Graph, weights: Weights, places: Operand) -> None:
        self.graph, self.weights, self.places = graph, weights, places
        if len(weights.attn_block):
            self.by_head = self._shape(weights.heads, weights.head_size)
            if weights.causal:
                keys = graph.name(places)
                self.is_later = graph.add("Greater", keys, graph.reshape(keys, -1, 1))

    def run(self, z: str, unroll: bool) -> str:
        """(batch, n, D) -> (batch, n, D)."""
        graph, weights = self.graph, self.weights
        z = graph.reshape(z, -1, weights.width)
        z = self._unrolled(z) if unroll or weights.depth == 0 else self._scanned(z)
        return graph.add("Reshape", z, self._shape(weights.width))

    def _shape(self, *last: int) -> str:
        """(-1, n, *last)."""
        graph, places = self.graph, self.places
        if not isinstance(places, str):
            return graph.name(integers(-1, len(places), *last))
        return graph.add(
            "Concat", integers(-1), graph.add("Shape", places), integers(*last), axis=0
        )

    def _unrolled(self, z: str) -> str:
        graph, weights = self.graph, self.weights
        layers = weights.layers()
        for block in range(weights.depth):
            if block in layers:
                heads = [stacked[layers[block]] for stacked in _attention_weights(weights)]
                z = self._attend(graph, z, heads)
            units = [stacked[block] for stacked in _feed_forward_weights(weights)]
            z = _feed_forward(graph, z, units, out=f"after_block_{block}")
        return z

    def _scanned(self, z: str) -> str:
        """One body serves every block. It attends if the block's attention layer is not -1."""
        graph, weights = self.graph, self.weights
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
            heads = [
                attend.add("Gather", graph.name(w), "layer") for w in _attention_weights(weights)
            ]
            changed, kept = self._attend(attend, "z", heads), skip.add("Identity", "z")
            attended = body.add(
                "If",
                body.add("Greater", "layer", np.array(-1, np.int64)),
                then_branch=attend.finish("attend", [], [attend.value(changed, stream)]),
                else_branch=skip.finish("skip", [], [skip.value(kept, stream)]),
            )
        result = _feed_forward(body, attended, names)
        block = body.finish("block", inputs, [body.value(result, stream)])
        return graph.add("Scan", z, *stacked, body=block, num_scan_inputs=len(stacked))

    def _attend(self, graph: Graph, z: str, heads: Sequence[Operand]) -> str:
        """The attention sublayer, as nodes of ``graph``."""
        w_q, b_q, w_k, w_v, w_o = heads

        def project(perm: list[int], *weights: Operand) -> str:
            projected = graph.add("Reshape", graph.add("Gemm", z, *weights, transB=1), self.by_head)
            return graph.add("Transpose", projected, perm=perm)

        rows, columns = [0, 2, 1, 3], [0, 2, 3, 1]  # (batch, head, n, m) and (batch, head, m, n)
        scores = graph.add("MatMul", project(rows, w_q, b_q), project(columns, w_k))
        if self.weights.causal:
            scores = graph.add("Where", self.is_later, np.array(-np.inf, graph.dtype), scores)
        mixed = graph.add("MatMul", graph.add("Softmax", scores, axis=3), project(rows, w_v))
        mixed = graph.reshape(
            graph.add("Transpose", mixed, perm=rows), -1, self.weights.w_o.shape[1]
        )
        return graph.add("Add", z, graph.add("MatMul", mixed, w_o))


def _feed_forward(graph: Graph, z: str, weights: Sequence[Operand], out: str | None = None) -> str:
    """z + w_2 relu(w_1 z + b_1) + b_2."""
    w_1, b_1, w_2, b_2 = weights
    hidden = graph.add("Relu", graph.add("Gemm", z, w_1, b_1, transB=1))
    return graph.add("Add", z, graph.add("Gemm", hidden, w_2, b_2, transB=1), out=out)


def _feed_forward_weights(weights: Weights) -> tuple[np.ndarray, ...]:
    return weights.w_1, weights.b_1, weights.w_2, weights.b_2


def _attention_weights(weights: Weights) -> tuple[np.ndarray, ...]:
    return weights.w_q, weights.b_q, weights.w_k, weights.w_v, weights.w_o
