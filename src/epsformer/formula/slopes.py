"""The chain rule on intervals.

A value has shape (*the node's shape, 1, batch), and its slopes (*the node's shape, n·d, batch).
At a kink the slopes are the hull of those on each side, so the mean value theorem still holds.
"""

from collections.abc import Sequence

import numpy as np

from epsformer.formula import ranges
from epsformer.formula.evaluate import curve_of
from epsformer.formula.graph import STRUCTURE, Node
from epsformer.formula.matrices import product_range
from epsformer.numeric.elementary import apply, power
from epsformer.numeric.functions import FUNCTIONS, JUMPS
from epsformer.numeric.interval import Interval, quietly

CONSTANT = Interval.point(0.0)  # the slopes of whatever does not depend on x


@quietly
def node_slopes(
    node: Node, y: Interval, values: Sequence[Interval], slopes: Sequence[Interval]
) -> Interval:
    """The slopes of a node with value ``y``, from the values and slopes of its operands."""
    op, axis = node.op, node.axis
    a, da = values[0], slopes[0]
    if op in STRUCTURE:
        full = [_spread(slope, value) for slope, value in zip(slopes, values, strict=True)]
        return ranges.rearranged(node, full, extra=2)
    if op in (*JUMPS, "less", "less_equal"):  # flat, unless there may be a jump
        return _spread(CONSTANT, y).only(y.lo == y.hi)
    if op == "where":  # as for a jump, there is no slope where the test may change
        return _spread(ranges.chosen(a, slopes[1], slopes[2]), y).only(a.lo == a.hi)
    if len(values) == 2:
        return _spread(_binary(node, y, a, values[1], da, slopes[1]), y)
    if op == "neg":
        return -da
    if op in FUNCTIONS and (derivative := FUNCTIONS[op].slope):
        return _chain(derivative(a, y), da)
    if op in ("sum", "mean", "cumsum"):
        return ranges.linear(op, da, axis)
    if op in ("softmax", "logsumexp"):
        mean = (da * (y if op == "softmax" else ranges.softmax(a, axis))).sum(axis)
        return y * (da - mean) if op == "softmax" else mean
    entries = [(*[slice(None)] * axis, slice(i, i + 1)) for i in range(a.shape[axis])]
    if op == "prod":
        product, slope = a[entries[0]], da[entries[0]]
        for i in entries[1:]:
            product, slope = product * a[i], slope * a[i] + product * da[i]
        return slope
    return _either(y, [(a[i], da[i]) for i in entries])  # min, max and sort


def _binary(
    node: Node, y: Interval, a: Interval, b: Interval, da: Interval, db: Interval
) -> Interval:
    op = node.op
    if op in ("add", "sub"):
        return _plus(da, db if op == "add" or db is CONSTANT else -db)
    if op == "mul":
        if node.args[0] == node.args[1]:
            return _chain(2 * a, da)
        return _plus(_chain(b, da), _chain(a, db))
    if op == "matmul":
        return _plus(
            da if da is CONSTANT else product_range(_spread(da, a), b, extra=2),
            db if db is CONSTANT else product_range(a, _spread(db, b), extra=2),
        )
    if op == "chebyshev":
        return _chain(curve_of(b.lo[..., 0, 0]).slopes(a), da)
    if op == "div":
        return _plus(da, _chain(-y, db)) / b
    if op == "pow":
        return _plus(
            da if da is CONSTANT else _chain(b * power(a, b - 1), da),
            db if db is CONSTANT else _chain(y * apply("log", a), db),
        )
    first, second = (a.hi <= b.lo, b.hi <= a.lo)[:: 1 if op == "minimum" else -1]
    return Interval.where(first, da, Interval.where(second, db, da.hull(db)))


def _plus(da: Interval, db: Interval) -> Interval:
    return db if da is CONSTANT else da if db is CONSTANT else da + db


def _chain(factor: Interval, slope: Interval) -> Interval:
    """Even where ``factor`` is unbounded, a function of what does not move does not move."""
    if slope is CONSTANT:
        return slope
    if factor.defined.all():
        return factor * slope
    return Interval.where(slope.mag == 0, 0.0, factor * slope)


def _either(y: Interval, candidates: list[tuple[Interval, Interval]]) -> Interval:
    """The hull of the slopes of the candidates whose value ``y`` may be."""
    lo, hi = np.array(np.inf), np.array(-np.inf)
    for value, slope in candidates:
        apart = (value.hi < y.lo) | (value.lo > y.hi)
        lo = np.minimum(lo, np.where(apart, np.inf, slope.lo))
        hi = np.maximum(hi, np.where(apart, -np.inf, slope.hi))
    return Interval(lo, hi)


def _spread(slope: Interval, value: Interval) -> Interval:
    """``slope`` with an entry for each of ``value``'s."""
    shape = np.broadcast_shapes(slope.shape, value.shape)
    return slope if shape == slope.shape else slope.map(lambda end: np.broadcast_to(end, shape))
