"""The shape of each operation's result: one rule for new graphs and for loaded ones."""

import functools
import math
from collections.abc import Sequence

from epsformer.errors import EpsformerError
from epsformer.formula.graph import ALONG, ELEMENTWISE, REDUCTIONS, Node
from epsformer.formula.limits import (
    MAX_CONSTANTS,
    MAX_ENTRIES,
    MAX_NODES,
    MAX_PRODUCTS,
    MAX_RANK,
    MAX_TOKENS,
    MAX_WORK,
)
from epsformer.numeric.functions import UNARY

Shape = tuple[int, ...]
WITH_AXIS = (*REDUCTIONS, *ALONG, "take", "concat")
_OPERANDS = {**dict.fromkeys((*ELEMENTWISE, "matmul", "chebyshev"), 2), "where": 3}


def checked(shape: Sequence[int]) -> Shape:
    """``shape``, if an array may have it."""
    if len(shape) > MAX_RANK:
        raise EpsformerError(f"an array has {len(shape)} axes; the limit is {MAX_RANK}")
    if any(length < 1 for length in shape):
        raise EpsformerError(f"an array of shape {tuple(shape)} is empty")
    if math.prod(shape) > MAX_ENTRIES:
        raise EpsformerError(
            f"an array of shape {tuple(shape)} is too large: the limit is {MAX_ENTRIES:,} entries"
        )
    return tuple(shape)


def input_shape(tokens: int, features: int) -> Shape:
    """The shape of x, if it is within the limits."""
    if not 1 <= tokens <= MAX_TOKENS:
        raise EpsformerError(f"tokens must be between 1 and {MAX_TOKENS:,}, not {tokens}")
    return checked((tokens, features))


def broadcast_shape(a: Shape, b: Shape) -> Shape:
    """The shape to which NumPy broadcasts ``a`` and ``b``."""
    rank = max(len(a), len(b))
    pairs = list(zip((1,) * (rank - len(a)) + a, (1,) * (rank - len(b)) + b, strict=True))
    if any(p != q and min(p, q) != 1 for p, q in pairs):
        raise EpsformerError(
            f"shapes {a} and {b} do not broadcast; keepdims=True or [:, None] may be missing"
        )
    return checked([max(pair) for pair in pairs])


def result_shape(
    op: str, operands: Sequence[Shape], axis: int, indices: Shape, target: Shape
) -> Shape:
    """The shape of ``op`` on these operands. ``target`` is that of a reshape or a broadcast."""
    count = max(len(operands), 1) if op == "concat" else _OPERANDS.get(op, 1)
    if len(operands) != count:
        raise EpsformerError(f"{op} takes {count} operand(s), not {len(operands)}")
    first = operands[0]
    if op in (*ELEMENTWISE, "where"):
        return functools.reduce(broadcast_shape, operands)
    if op == "matmul":
        a, b = operands
        if len(a) != len(b) or len(a) < 2 or a[-1] != b[-2]:
            raise EpsformerError(f"cannot multiply matrices of shapes {a} and {b}")
        return checked((*broadcast_shape(a[:-2], b[:-2]), a[-2], b[-1]))
    if op in (*UNARY, "chebyshev"):
        return first
    if op in WITH_AXIS:
        return _along(op, operands, axis, indices)
    if op == "transpose":
        if sorted(indices) != list(range(len(first))):
            raise EpsformerError(f"{indices} is not an order of the axes of shape {first}")
        return tuple(first[i] for i in indices)
    if op == "reshape":
        if math.prod(checked(target)) != math.prod(first):
            raise EpsformerError(f"cannot reshape {first} to {target}")
        return target
    if op == "broadcast":
        if broadcast_shape(first, checked(target)) != target:
            raise EpsformerError(f"cannot broadcast {first} to {target}")
        return target
    raise EpsformerError(f"unknown operation {op[:40]!r}")


def _along(op: str, operands: Sequence[Shape], axis: int, indices: Shape) -> Shape:
    first = operands[0]
    if not 0 <= axis < len(first):
        raise EpsformerError(f"an array of shape {first} has no axis {axis}")
    before, length, after = first[:axis], first[axis], first[axis + 1 :]
    if op in REDUCTIONS:
        length = 1
    elif op == "take":
        if indices and not 0 <= min(indices) <= max(indices) < length:
            raise EpsformerError(f"an index is outside an axis of length {length}")
        length = len(indices)
    elif op == "concat":
        for other in operands:
            if len(other) != len(first) or (other[:axis], other[axis + 1 :]) != (before, after):
                raise EpsformerError(f"cannot join shapes {first} and {other} along axis {axis}")
        length = sum(shape[axis] for shape in operands)
    return checked((*before, length, *after))


def require_small(nodes: Sequence[Node]) -> None:
    """Refuses a graph that is past a limit as a whole."""
    sizes = [math.prod(node.shape) for node in nodes]
    products = sum(
        size * nodes[node.args[0]].shape[-1]
        for node, size in zip(nodes, sizes, strict=True)
        if node.op == "matmul"
    )
    stored = sum(len(n.indices) if n.value is None else n.value.size for n in nodes)
    for what, count, limit in (
        ("operations", len(nodes), MAX_NODES),
        ("array entries in all", sum(sizes), MAX_WORK),
        ("multiplications in matrix products", products, MAX_PRODUCTS),
        ("constants and indices", stored, MAX_CONSTANTS),
    ):
        if count > limit:
            raise EpsformerError(f"the function has {count:,} {what}; the limit is {limit:,}")
