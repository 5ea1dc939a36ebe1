"""Running a graph over a batch, for any kind of value.

A node's values are held as (*node.shape, *extra), with the batch last. So NumPy's broadcasting
and axis numbers apply as they stand, and its inner loops are long.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import EpsformerError
from epsformer.formula.graph import Graph, Node

CHUNK_ENTRIES = 2**15  # of the largest array in one pass: a few of them stay in the cache

Value = TypeVar("Value")


def walk(graph: Graph, x: Value, step: Callable[[int, list[Value]], Value]) -> Value:
    """The last node's value, from ``step(index, operands)``. Values are freed after last use."""
    last_use = {arg: index for index, node in enumerate(graph.nodes) for arg in node.args}
    values = {0: x}
    for index, node in enumerate(graph.nodes[1:], 1):
        values[index] = step(index, [values[arg] for arg in node.args])
        for arg in set(node.args):
            if last_use[arg] == index:
                del values[arg]
    return values[len(graph.nodes) - 1]


def chunks(graph: Graph, shape: tuple[int, ...], copies: int = 1) -> Iterator[slice]:
    """Slices of a batch of this shape, given that each entry is held ``copies`` times."""
    if len(shape) != 3 or shape[1:] != graph.nodes[0].shape:
        raise EpsformerError(
            f"expected inputs of shape (batch, {graph.tokens}, {graph.features}), not {shape}"
        )
    largest = max(math.prod(node.shape) for node in graph.nodes)
    size = max(1, CHUNK_ENTRIES // (largest * copies))
    return (slice(start, start + size) for start in range(0, shape[0], size))


def batch_last(array: NDArray[Any]) -> NDArray[Any]:
    """(batch, n, d) -> (n, d, batch)."""
    return np.ascontiguousarray(array.transpose(1, 2, 0))


def matrix_product(a: NDArray[Any], b: NDArray[Any], extra: int = 1) -> NDArray[Any]:
    """``matmul``, on arrays with ``extra`` further axes at the end."""
    axes = (-2 - extra, -1 - extra)
    left, right = (np.ascontiguousarray(np.moveaxis(m, axes, (-2, -1))) for m in (a, b))
    return np.moveaxis(left @ right, (-2, -1), axes)


def rearrange(node: Node, arrays: Sequence[NDArray[Any]], extra: int = 1) -> NDArray[Any]:
    """A STRUCTURE operation, on arrays with ``extra`` further axes at the end."""
    first = arrays[0]
    tail = first.shape[-extra:]
    if node.op == "reshape":
        return first.reshape(node.shape + tail)
    if node.op == "broadcast":
        return np.broadcast_to(first, node.shape + tail)
    if node.op == "transpose":
        return first.transpose(*node.indices, *range(len(node.indices), first.ndim))
    if node.op == "take":
        return first.take(node.indices, node.axis)
    tail = np.broadcast_shapes(*{array.shape[-extra:] for array in arrays})
    return np.concatenate([np.broadcast_to(a, a.shape[:-extra] + tail) for a in arrays], node.axis)
