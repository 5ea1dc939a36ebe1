"""One operation on intervals, held as in `walk`: (*the node's shape, batch)."""

import operator
from collections.abc import Callable, Sequence

import numpy as np

from epsformer.formula.evaluate import curve_of
from epsformer.formula.graph import STRUCTURE, Node
from epsformer.formula.matrices import product_range
from epsformer.formula.walk import rearrange
from epsformer.numeric.elementary import apply, power
from epsformer.numeric.functions import UNARY
from epsformer.numeric.interval import Interval

_ELEMENTWISE: dict[str, Callable[[Interval, Interval], Interval]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "pow": power,
    "minimum": Interval.minimum,
    "maximum": Interval.maximum,
    "less": lambda a, b: Interval(a.hi < b.lo, a.lo < b.hi).only(a.defined & b.defined),
    "less_equal": lambda a, b: Interval(a.hi <= b.lo, a.lo <= b.hi).only(a.defined & b.defined),
}


def node_range(node: Node, operands: Sequence[Interval]) -> Interval:
    """Encloses the node's value, given enclosures of its operands."""
    op, axis = node.op, node.axis
    if node.value is not None:
        return Interval.point(node.value[..., None])
    if op == "mul" and node.args[0] == node.args[1]:
        return operands[0].square()
    if op in _ELEMENTWISE:
        return _ELEMENTWISE[op](operands[0], operands[1])
    if op in STRUCTURE:
        return rearranged(node, operands)
    if op == "matmul":
        return product_range(operands[0], operands[1])
    if op == "chebyshev":
        return curve_of(operands[1].lo[..., 0]).enclose(operands[0])
    if op == "where":
        return chosen(*operands)
    (a,) = operands
    if op in UNARY:
        return apply(op, a)
    if op in ("sum", "mean", "cumsum"):
        return linear(op, a, axis)
    if op in ("min", "max"):
        return a.map(lambda end: getattr(end, op)(axis, keepdims=True))
    if op == "prod":
        return a.fold(operator.mul, axis, 1.0)
    if op == "sort":  # each order statistic rises with every entry
        return a.map(lambda end: np.sort(end, axis)).only(a.defined.all(axis, keepdims=True))
    if op == "logsumexp":
        return Interval(_logsumexp(a.lo, axis).lo, _logsumexp(a.hi, axis).hi)
    return softmax(a, axis)


def chosen(test: Interval, a: Interval, b: Interval) -> Interval:
    """``a`` where the test surely holds, ``b`` where it surely fails, and else either."""
    either = a.hull(b).only(test.defined)
    return Interval.where(test.lo == 1, a, Interval.where(test.hi == 0, b, either))


def rearranged(node: Node, operands: Sequence[Interval], extra: int = 1) -> Interval:
    return Interval(
        rearrange(node, [a.lo for a in operands], extra),
        rearrange(node, [a.hi for a in operands], extra),
    )


def linear(op: str, a: Interval, axis: int) -> Interval:
    """A sum, mean or cumsum."""
    length = a.shape[axis]
    if op != "cumsum":
        return a.sum(axis) if op == "sum" else a.sum(axis) / length
    total = a.map(lambda end: end.swapaxes(axis, 0).copy())
    for shift in (2**i for i in range((length - 1).bit_length())):
        later = total[shift:] + total[:-shift]
        total.lo[shift:], total.hi[shift:] = later.lo, later.hi
    return total.map(lambda end: end.swapaxes(axis, 0))


def softmax(a: Interval, axis: int) -> Interval:
    """w/(w + others) is least with its own weight w least and the other weights greatest."""
    weights = apply("exp", (a - a.hi.max(axis, keepdims=True)))
    least, most = Interval.point(weights.lo), Interval.point(weights.hi)
    lo = (least / (most.sum(axis) - most + least)).lo
    hi = (most / (least.sum(axis) - least + most)).hi
    return Interval(np.fmax(lo, 0.0), np.fmin(hi, 1.0)).only(a.defined.all(axis, keepdims=True))


def _logsumexp(x: np.ndarray, axis: int) -> Interval:
    top = x.max(axis, keepdims=True)
    return apply("log", apply("exp", Interval.point(x) - top).sum(axis)) + top
