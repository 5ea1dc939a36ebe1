"""Which expressions surely give whole numbers, and how large those can be.

NumPy rounds or wraps what an integer type cannot hold. Within this bound it does neither.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from epsformer.formula.graph import STRUCTURE, Node
from epsformer.numeric.functions import Array

_NO_LARGER = (
    *STRUCTURE,
    *("neg", "abs", "floor", "ceil", "minimum", "maximum", "min", "max", "sort", "where"),
)


def of_constant(entries: Array) -> float:
    return float(np.abs(entries).max()) if (entries == np.floor(entries)).all() else math.inf


def of(node: Node, operands: Sequence[Any]) -> float:
    """A bound on the sizes of the node's entries, or inf if they may not be whole."""
    op, first = node.op, operands[0]
    if op in ("less", "less_equal", "sign"):
        return 1.0
    if op == "floor" and first.node.op == "div":
        operands = first.operands
    sizes = [max(a.reach, 1.0) for a in operands]
    if op in _NO_LARGER:
        return max(sizes)
    if op in ("add", "sub"):
        return sum(sizes)
    if op in ("mul", "matmul"):
        return math.prod(sizes) * (first.shape[-1] if op == "matmul" else 1)
    if op in ("sum", "cumsum"):
        return sizes[0] * first.shape[node.axis]
    if op == "prod" or (op == "pow" and _never_negative(operands[1])):
        exponent = first.shape[node.axis] if op == "prod" else sizes[1]
        return sizes[0] ** exponent if math.log2(sizes[0]) * exponent < 1000 else math.inf
    return math.inf


def _never_negative(a: Any) -> bool:
    """NumPy has no negative powers of integers, so an exponent of that type is not negative."""
    return a.dtype.kind in "biu" if a.value is None else bool((a.value >= 0).all())
