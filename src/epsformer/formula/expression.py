"""Immutable symbolic arrays, from which the parser and the tracer both build their graph."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.formula import whole_numbers
from epsformer.formula.evaluate import compute
from epsformer.formula.graph import REDUCTIONS, SINCE_FORMAT_2, STRUCTURE, Node
from epsformer.formula.ranges import node_range
from epsformer.formula.reading import current, spend
from epsformer.formula.shapes import Shape, checked, input_shape, result_shape
from epsformer.numeric.chebyshev import Chebyshev
from epsformer.numeric.functions import Array
from epsformer.numeric.interval import Interval

FLOAT, BOOL = np.dtype(np.float64), np.dtype(bool)
_KEEP_BOOLEAN = (*STRUCTURE, "mul", "minimum", "maximum", "min", "max", "sort", "where")


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Expr:
    """The operation ``node`` on ``operands``.

    Attributes:
        dtype: the type that NumPy gives it. Truth values are 0 and 1.
        reach: a bound on the entries' sizes if they are surely whole numbers, and else inf.
        beyond: if some entries are infinite or NaN whatever x is, an array that broadcasts to
            this shape, and has those values there and 0 elsewhere. The node gives the others.
    """

    node: Node
    operands: tuple["Expr", ...] = ()
    dtype: np.dtype = FLOAT
    reach: float = math.inf
    beyond: Array | None = None

    @property
    def shape(self) -> Shape:
        return self.node.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def boolean(self) -> bool:
        return self.dtype == BOOL

    @property
    def value(self) -> Array | None:
        """The entries, if it is a constant."""
        if self.node.value is None or self.beyond is None:
            return self.node.value
        return np.asarray(self.node.value + self.beyond)

    def typed(self, boolean: bool) -> "Expr":
        """As truth values, or else as floats."""
        if boolean:
            return self if self.boolean else replace(self, dtype=BOOL, reach=1.0)
        return self if self.dtype == FLOAT else replace(self, dtype=FLOAT)

    def finite(self) -> "Expr":
        """Itself, if it can be part of a graph."""
        if self.beyond is not None:
            bad = self.beyond[self.beyond != 0][0]
            raise EpsformerError(f"a constant is {bad}: it is undefined or overflows float64")
        return self

    def __add__(self, other: "Expr") -> "Expr":
        return make("add", [self, other])

    def __sub__(self, other: "Expr") -> "Expr":
        return make("sub", [self, other])

    def __mul__(self, other: "Expr") -> "Expr":
        return make("mul", [self, other])

    def __truediv__(self, other: "Expr") -> "Expr":
        return make("div", [self, other])


def variable(tokens: int, features: int) -> Expr:
    """The input x."""
    return Expr(Node("input", (), input_shape(tokens, features)))


def constant(value: Any) -> Expr:
    """A copy of a real number or array."""
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        what = f"an array of {array.dtype}" if array.ndim else repr(value)[:40]
        raise EpsformerError(f"expected a real number or array, not {what}")
    shape = checked(array.shape)
    spend(operations=1, scratch=array.size)
    entries, beyond = np.asarray(array, np.float64), None
    if not (finite := np.isfinite(entries)).all():
        entries, beyond = np.where(finite, entries, 0.0), np.where(finite, 0.0, entries)
    key, built = (shape, (entries + 0.0).tobytes()), current().built  # the reals have one zero
    if key not in built:
        spend(constants=array.size)
        node = Node("const", (), shape, value=np.frombuffer(key[1]).reshape(shape))
        built[key] = node, whole_numbers.of_constant(entries)
    node, reach = built[key]
    if array.dtype.kind in "iu" and reach > 2**53 and (entries.astype(object) != array).any():
        reach = math.inf
    return Expr(node, (), array.dtype, reach, beyond)


def make(
    op: str, operands: Sequence[Expr], *, axis: int = 0, indices: Shape = (), shape: Shape = ()
) -> Expr:
    """One of the graph's operations. It is folded if constant, and left out if it does nothing.

    In format 2, equal expressions of one reading have the same node.
    """
    shape = result_shape(op, [a.shape for a in operands], axis, indices, shape)
    spend(operations=1)
    first = operands[0]
    boolean = op in ("less", "less_equal") or (
        op in _KEEP_BOOLEAN and all(a.boolean for a in operands)
    )
    node = Node(op, (), shape, axis, indices)
    if shape == first.shape and _does_nothing(node):
        return first.typed(boolean)
    if all(a.node.op == "const" for a in operands) and (folded := _folded(node, operands)):
        return folded.typed(boolean and folded.beyond is None)
    if any(a.beyond is not None for a in operands):
        from epsformer.formula.infinities import with_infinities  # it is spelled with `make`

        result = with_infinities(node, operands)
        return result.finite().typed(True) if boolean else result.typed(False)
    if op == "reshape" == first.node.op:
        return make(op, first.operands, shape=shape).typed(boolean)
    result, state = Expr(node, tuple(operands), reach=whole_numbers.of(node, operands)), current()
    if state.format > 1:
        key = (op, shape, axis, indices, *(id(a.node) for a in operands))
        result = replace(result, node=state.built.setdefault(key, result).node)
    elif op in SINCE_FORMAT_2:
        raise EpsformerError(f"a model of format 1 cannot have been made with {op}")
    return result.typed(boolean)


def chebyshev(t: Expr, series: Chebyshev) -> Expr:
    """The curve at each entry of ``t``."""
    return make("chebyshev", [t, constant(series.table)])


def _folded(node: Node, operands: Sequence[Expr]) -> Expr | None:
    """The value of an operation on constants, unless it has to be exact and cannot be."""
    values = [np.asarray(a.value)[..., None] for a in operands]
    products = math.prod(node.shape) * operands[0].shape[-1] if node.op == "matmul" else 0
    spend(scratch=sum(value.size for value in values) + products // 16)
    with np.errstate(all="ignore"):
        if current().exact and node.op in ("add", "sub", "mul", "div", "sum", "matmul"):
            numbered = replace(node, args=tuple(range(len(values))))
            found = node_range(numbered, [Interval.point(value) for value in values])
            if (found.lo < found.hi).any():
                return None
        return constant(compute(node, values)[..., 0])


def _does_nothing(node: Node) -> bool:
    """Whether an operation that keeps its first operand's shape is the identity."""
    if node.op in ("take", "transpose"):
        return node.indices == tuple(range(len(node.indices)))
    if node.op in ("sort", "cumsum"):
        return node.shape[node.axis] == 1
    return node.op in ("reshape", "broadcast", "concat", *REDUCTIONS)
