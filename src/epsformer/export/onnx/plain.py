"""The graph for verifiers: unrolled, head by head, with few operators.

Verifiers add a batch of their own, so every value keeps the batch as its first axis, and every
constant is a right operand. Between operations a value is flat, (batch, n·channels). A small
network is then only ``Gemm``, ``Add`` and ``Relu``. ``Softmax`` appears only for heads whose scores
differ: the softmax of equal scores is written as its value, 1/n rounded once, which is what a
runtime computes for it.
"""

from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.export.onnx.graph import Graph, integers
from epsformer.model.data import ModelData
from epsformer.model.weights import Weights

Array = NDArray[Any]

MAX_FLAT_ENTRIES = 2**14
"""The largest matrix in which a layer is repeated for every token."""


def plain_onnx(data: ModelData, gain: float = 1.0) -> bytes:
    """The file of a graph from "x" (1, n, d) to "y" (1, n, k), at the model's longest length.

    The stream is ``gain`` times the model's. For a power of two, that changes no output.
    """
    weights, problem = _magnified(data.weights, gain), data.problem
    net, tokens, width = _Network(weights), weights.tokens, weights.width
    graph = net.graph
    layers = weights.layers()
    x = graph.reshape("x", -1, tokens * problem.features)
    z = net.linear(x, np.eye(width, problem.features, dtype=graph.dtype) * gain, weights.pos)
    for block in range(weights.depth):
        if block in layers:
            z = net.attend(z, layers[block])
        hidden = graph.add("Relu", net.linear(z, weights.w_1[block], weights.b_1[block]))
        written = net.linear(hidden, weights.w_2[block], weights.b_2[block])
        z = graph.add("Add", z, written, out=f"after_block_{block}")
    y = net.linear(z, np.eye(problem.outputs, width, dtype=graph.dtype) / gain)
    graph.reshape(y, -1, tokens, problem.outputs, out="y")
    inputs = graph.value("x", [1, tokens, problem.features])
    return graph.serialise(data, inputs, graph.value("y", [1, tokens, problem.outputs]))


def is_relu_network(weights: Weights) -> bool:
    """Whether the graph is only ``Gemm``, ``Add`` and ``Relu``, between two reshapes."""
    heads = (head for layer in range(len(weights.attn_block)) for head in _heads(weights, layer))
    return _is_flat(weights) and all(head.is_uniform for head in heads)


def _magnified(weights: Weights, gain: float) -> Weights:
    """ReLU commutes with a positive factor, so only the biases and the scores need adjusting."""
    return replace(
        weights,
        pos=weights.pos * gain,
        b_1=weights.b_1 * gain,
        b_2=weights.b_2 * gain,
        w_q=weights.w_q / gain,
        w_k=weights.w_k / gain,
    )


def _is_flat(weights: Weights) -> bool:
    side = max(weights.width, weights.units, weights.head_size)
    return weights.tokens == 1 or weights.tokens**2 * weights.width * side <= MAX_FLAT_ENTRIES


class _Head:
    """One head's weights, each with m rows."""

    def __init__(self, weights: Weights, layer: int, head: int) -> None:
        rows = slice(head * weights.head_size, (head + 1) * weights.head_size)
        self.w_q, self.b_q, self.w_k, self.w_v, self.w_o = (
            w[layer, rows]
            for w in (weights.w_q, weights.b_q, weights.w_k, weights.w_v, weights.w_o)
        )
        scores = self.w_k.any() and (self.w_q.any() or self.b_q.any())
        self.is_uniform = weights.tokens == 1 or not scores


def _heads(weights: Weights, layer: int) -> list[_Head]:
    """The heads of ``layer``, but for those that read or write nothing."""
    heads = (_Head(weights, layer, head) for head in range(weights.heads))
    return [head for head in heads if head.w_v.any() and head.w_o.any()]


class _Network:
    """Operations on flat values."""

    def __init__(self, weights: Weights) -> None:
        self.weights, self.tokens, self.flat = weights, weights.tokens, _is_flat(weights)
        self.graph = Graph(weights.pos.dtype)

    def linear(self, value: str, weight: Array, bias: Array | int = 0) -> str:
        """weight·v + bias at every token. ``bias`` broadcasts to (n, rows of ``weight``)."""
        graph, tokens = self.graph, self.tokens
        biases = np.broadcast_to(bias, (tokens, len(weight))).astype(graph.dtype).ravel()
        if self.flat:
            repeated = np.kron(np.eye(tokens, dtype=graph.dtype), weight)
            return graph.add("Gemm", value, repeated, biases, transB=1)
        product = graph.add("MatMul", self._by_token(value, weight.shape[1]), weight.T)
        product = graph.reshape(product, -1, len(biases))
        return graph.add("Add", product, biases) if biases.any() else product

    def attend(self, z: str, layer: int) -> str:
        """z plus the sum of what the heads write."""
        graph, written = self.graph, []
        for head in _heads(self.weights, layer):
            value = self.linear(z, head.w_v)
            if head.is_uniform:
                mixed = self._mean(value, len(head.w_v))
            else:
                value = self._by_token(value, len(head.w_v))
                mixed = graph.add("MatMul", self._pattern(z, head), value)
                mixed = graph.reshape(mixed, -1, self.tokens * len(head.w_v))
            written.append(self.linear(mixed, head.w_o.T))
        return graph.add("Add", z, reduce(partial(graph.add, "Add"), written)) if written else z

    def _mean(self, value: str, size: int) -> str:
        """At each token, the mean over the tokens that it sees."""
        graph, tokens = self.graph, self.tokens
        seen = np.tri(tokens, k=0 if self.weights.causal else tokens, dtype=graph.dtype)
        shares = seen / seen.sum(axis=1, keepdims=True)
        if self.flat:
            repeated = np.kron(shares, np.eye(size, dtype=graph.dtype))
            return graph.add("Gemm", value, repeated, 0 * repeated[0], transB=1)
        columns = graph.add("Transpose", self._by_token(value, size), perm=[0, 2, 1])
        mixed = graph.reshape(graph.add("MatMul", columns, shares.T), -1, size, tokens)
        return graph.reshape(graph.add("Transpose", mixed, perm=[0, 2, 1]), -1, tokens * size)

    def _pattern(self, z: str, head: _Head) -> str:
        """(batch, n, n). Verifiers have no infinity, so a mask is a softmax over fewer scores."""
        graph, tokens, size = self.graph, self.tokens, len(head.w_q)
        query = self._by_token(self.linear(z, head.w_q, head.b_q), size)
        key = graph.add("Transpose", self._by_token(self.linear(z, head.w_k), size), perm=[0, 2, 1])
        scores = graph.add("MatMul", query, key)
        if not self.weights.causal:
            return graph.add("Softmax", self._by_token(scores, tokens), axis=2)
        scores, rows = graph.reshape(scores, -1, tokens**2), []
        for token in range(tokens):
            start = token * tokens
            seen = graph.add("Slice", scores, *map(integers, (start, start + token + 1, 1)))
            shares = graph.add("Softmax", seen, axis=1)
            rows.append(graph.add("Pad", shares, integers(0, 0, 0, tokens - token - 1)))
        return self._by_token(graph.add("Concat", *rows, axis=1), tokens)

    def _by_token(self, value: str, size: int) -> str:
        return self.graph.reshape(value, -1, self.tokens, size)
