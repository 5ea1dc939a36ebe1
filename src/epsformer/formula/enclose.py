"""Rigorous enclosures of a graph's values and slopes over boxes."""

import math

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.formula.constraints import Constraints, narrowed
from epsformer.formula.graph import Graph
from epsformer.formula.limits import MAX_ENTRIES
from epsformer.formula.ranges import node_range
from epsformer.formula.slopes import CONSTANT, node_slopes
from epsformer.formula.walk import batch_last, chunks, walk
from epsformer.numeric.interval import Interval

Dual = tuple[Interval, Interval]  # value and slopes


def enclose(graph: Graph, box: Interval, condition: Graph | None = None) -> Interval:
    """(batch, n, d) -> (batch, *result shape), NaN where f may be undefined on the box.

    With a ``condition``, the enclosure holds only at the points of the box that satisfy it.

    >>> from epsformer.formula.parsing.parse import parse
    >>> enclose(parse("sqrt(1 - x*x)", 1, 1), Interval([[[-1.0]]], [[[1.0]]]))
    Interval([[[0.0]]], [[[1.0]]])
    """
    parts = chunks(graph, box.shape)
    constraints = Constraints(graph, condition)
    lo, hi = np.empty((2, box.shape[0], *graph.nodes[-1].shape))
    for part in parts:
        value = _enclose(graph, box[part].map(batch_last), constraints)
        lo[part], hi[part] = np.moveaxis(value.lo, -1, 0), np.moveaxis(value.hi, -1, 0)
    return Interval(lo, hi)


def _enclose(graph: Graph, x: Interval, constraints: Constraints) -> Interval:
    limits = constraints.limits(x)[0]

    def step(index: int, operands: list[Interval]) -> Interval:
        return narrowed(node_range(graph.nodes[index], operands), limits.get(index, []))

    return walk(graph, narrowed(x, limits.get(0, [])), step)


def enclose_gradient(graph: Graph, box: Interval) -> tuple[Interval, Interval]:
    """The value (batch, n, k) and the gradient (batch, n, k, n, d) over each box.

    For x and y in the box, f(y) - f(x) lies in the sum of gradient·(y - x), kinks included.
    An entry of the gradient is NaN where a jump or an unbounded slope is possible.
    """
    shape, result = graph.nodes[0].shape, graph.nodes[-1].shape
    count = math.prod(shape)
    if count * max(math.prod(node.shape) for node in graph.nodes) > MAX_ENTRIES:
        raise EpsformerError(f"the gradient in {count:,} inputs passes {MAX_ENTRIES:,} entries")
    parts = chunks(graph, box.shape, count)
    seed = Interval.point(np.eye(count).reshape(*shape, count, 1))

    def step(index: int, operands: list[Dual]) -> Dual:
        node, values = graph.nodes[index], [value for value, _ in operands]
        y = node_range(node, values)
        if all(slopes is CONSTANT for _, slopes in operands):
            return y, CONSTANT
        return y, node_slopes(node, _wide(y), list(map(_wide, values)), [s for _, s in operands])

    values = np.empty((2, box.shape[0], *result))
    gradients = np.empty((2, box.shape[0], *result, count))
    for part in parts:
        y, slopes = walk(graph, (box[part].map(batch_last), seed), step)
        for whole, found in ((values, y), (gradients, slopes.only(_wide(y).defined))):
            whole[0, part] = np.moveaxis(found.lo, -1, 0)
            whole[1, part] = np.moveaxis(found.hi, -1, 0)
    return Interval(*values), Interval(*gradients.reshape(2, box.shape[0], *result, *shape))


def _wide(value: Interval) -> Interval:
    """With an axis to broadcast against slopes. A point stays one, which multiplies faster."""
    if value.lo is value.hi:
        return Interval.point(value.lo[..., None, :])
    return value[..., None, :]
