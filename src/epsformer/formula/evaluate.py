"""A graph's values in float64."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from epsformer.formula.graph import STRUCTURE, Graph, Node
from epsformer.formula.walk import batch_last, chunks, matrix_product, rearrange, walk
from epsformer.numeric.chebyshev import Chebyshev
from epsformer.numeric.functions import FUNCTIONS, Array

_ELEMENTWISE: dict[str, Callable[[Array, Array], Array]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "pow": np.power,
    "minimum": np.minimum,
    "maximum": np.maximum,
    "less": lambda a, b: np.where(np.isnan(a) | np.isnan(b), np.nan, a < b),
    "less_equal": lambda a, b: np.where(np.isnan(a) | np.isnan(b), np.nan, a <= b),
}


def evaluate(graph: Graph, x: ArrayLike) -> Array:
    """(batch, n, d) -> (batch, *result shape); NaN or infinite where f is undefined.

    >>> from epsformer.formula.parsing.parse import parse
    >>> evaluate(parse("x - mean(x)", 2, 1), [[[1.0], [4.0]]]).tolist()
    [[[-1.5], [1.5]]]
    """
    x = np.asarray(x, np.float64)
    parts = chunks(graph, x.shape)
    result = np.empty((len(x), *graph.nodes[-1].shape))
    with np.errstate(all="ignore"):
        for part in parts:
            value = walk(graph, batch_last(x[part]), lambda i, a: compute(graph.nodes[i], a))
            result[part] = np.moveaxis(value, -1, 0)
    return result


def satisfies(condition: Graph, x: ArrayLike) -> NDArray[np.bool_]:
    """(batch,): whether ``condition`` holds, in float64, at each sample of x (batch, n, d)."""
    holds = evaluate(condition, x) == 1
    return holds.all(tuple(range(1, holds.ndim)))


def curve_of(table: Array) -> Chebyshev:
    """The curve of a ``chebyshev`` node's second operand. Recent ones keep what they worked out."""
    return _curve(table.shape, table.tobytes())


@functools.lru_cache(maxsize=256)
def _curve(shape: tuple[int, ...], entries: bytes) -> Chebyshev:
    return Chebyshev(np.frombuffer(entries).reshape(shape))


def compute(node: Node, operands: Sequence[Array]) -> Array:
    """One operation, on operands of shape (*their shape, batch)."""
    op, axis = node.op, node.axis
    if node.value is not None:
        return node.value[..., None]
    if op in _ELEMENTWISE:
        return _ELEMENTWISE[op](operands[0], operands[1])
    if op in STRUCTURE:
        return rearrange(node, operands)
    if op == "matmul":
        return matrix_product(operands[0], operands[1])
    if op == "chebyshev":
        return curve_of(operands[1][..., 0]).evaluate(operands[0])
    if op == "where":
        test, chosen, other = operands
        return np.where(test == 1, chosen, np.where(test == 0, other, np.nan))
    (a,) = operands
    if op in FUNCTIONS:
        return FUNCTIONS[op].numpy(a)
    if op in ("cumsum", "sort"):
        return getattr(np, op)(a, axis=axis)
    if op in ("softmax", "logsumexp"):
        top = a.max(axis, keepdims=True)
        weights = np.exp(a - top)
        total = weights.sum(axis, keepdims=True)
        return weights / total if op == "softmax" else top + np.log(total)
    return getattr(np, op)(a, axis=axis, keepdims=True)
