"""Immutable symbolic arrays, from which the parser and the tracer both build their graph."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.formula.budget import spend
from epsformer.formula.evaluate import compute
from epsformer.formula.graph import REDUCTIONS, STRUCTURE, Node
from epsformer.formula.shapes import Shape, checked, input_shape, result_shape
from epsformer.numeric.chebyshev import Chebyshev
from epsformer.numeric.functions import Array

_KEEP_BOOLEAN = (*STRUCTURE, "mul", "minimum", "maximum", "min", "max", "sort")


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Expr:
    """The operation ``node`` on ``operands``. ``boolean`` is NumPy's bool type: 0 or 1."""

    node: Node
    operands: tuple["Expr", ...] = ()
    boolean: bool = False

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
    def value(self) -> Array | None:
        """The entries, if they do not depend on x."""
        return self.node.value

    def typed(self, boolean: bool) -> "Expr":
        return replace(self, boolean=boolean)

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
    spend(operations=1, constants=array.size)
    entries = np.array(array, np.float64, order="C")
    if not np.isfinite(entries).all():
        bad = entries[~np.isfinite(entries)][0]
        raise EpsformerError(f"a constant is {bad}: it is undefined or overflows float64")
    entries += 0.0  # the reals have one zero
    entries.flags.writeable = False
    return Expr(Node("const", (), shape, value=entries), boolean=array.dtype.kind == "b")


def make(
    op: str, operands: Sequence[Expr], *, axis: int = 0, indices: Shape = (), shape: Shape = ()
) -> Expr:
    """One of the graph's operations. It is folded if constant, and left out if it does nothing."""
    shape = result_shape(op, [a.shape for a in operands], axis, indices, shape)
    spend(operations=1)
    first = operands[0]
    boolean = op in ("less", "less_equal") or (
        op in _KEEP_BOOLEAN and all(a.boolean for a in operands)
    )
    if op == "reshape" == first.node.op:
        first = first.operands[0]
        operands = [first]
    node = Node(op, (), shape, axis, indices)
    if shape == first.shape and _does_nothing(node):
        return first.typed(boolean)
    values = [a.value[..., None] for a in operands if a.value is not None]
    if len(values) == len(operands):
        products = math.prod(shape) * first.shape[-1] if op == "matmul" else 0
        spend(scratch=sum(value.size for value in values) + products // 16)
        with np.errstate(all="ignore"):
            return constant(compute(node, values)[..., 0]).typed(boolean)
    return Expr(node, tuple(operands), boolean)


def chebyshev(t: Expr, series: Chebyshev) -> Expr:
    """The curve at each entry of ``t``."""
    return make("chebyshev", [t, constant(series.table)])


def _does_nothing(node: Node) -> bool:
    """Whether an operation that keeps its first operand's shape is the identity."""
    if node.op in ("take", "transpose"):
        return node.indices == tuple(range(len(node.indices)))
    if node.op in ("sort", "cumsum"):
        return node.shape[node.axis] == 1
    return node.op in ("reshape", "broadcast", "concat", *REDUCTIONS)
