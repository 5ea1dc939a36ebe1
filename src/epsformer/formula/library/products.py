"""Matrix products, as a broadcast product and a sum."""

import functools
import operator
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.formula.expression import Expr, constant
from epsformer.formula.library.arguments import integer, lift
from epsformer.formula.library.reductions import reduce
from epsformer.formula.library.structure import (
    expand_dims,
    pick,
    ravel,
    reshape,
    squeeze,
    transpose,
)
from epsformer.formula.shapes import checked


def matmul(x1: Any, x2: Any) -> Expr:
    a, b = lift(x1), lift(x2)
    if not a.ndim or not b.ndim or a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise EpsformerError(f"cannot multiply matrices of shapes {a.shape} and {b.shape}")
    total = "max" if a.boolean and b.boolean else "sum"
    if b.ndim == 1:
        return reduce(total, a * b, -1)
    if a.ndim == 1:
        return reduce(total, expand_dims(a, -1) * b, -2)
    return reduce(total, expand_dims(a, -1) * expand_dims(b, -3), -2)


def dot(a: Any, b: Any) -> Expr:
    a, b = lift(a), lift(b)
    if b.ndim > 2:
        raise EpsformerError(f"dot takes at most 2 axes on the right, not {b.ndim}; use einsum")
    return matmul(a, b) if a.ndim and b.ndim else a * b


def einsum(subscripts: Any, *operands: Any, optimize: Any = False) -> Expr:
    text = subscripts.replace(" ", "") if isinstance(subscripts, str) else ""
    if not re.fullmatch(r"[a-zA-Z,]+(->[a-zA-Z]*)?", text):
        raise EpsformerError('einsum takes subscripts such as "ij,kj->ik", without "..."')
    inputs, arrow, output = text.partition("->")
    letters = sorted(set(inputs) - {","})
    kept = list(output) if arrow else [c for c in letters if inputs.count(c) == 1]
    terms, arrays = inputs.split(","), [lift(a) for a in operands]
    if [len(set(t)) for t in terms] != [a.ndim for a in arrays] or set(kept) - set(letters):
        raise EpsformerError(
            f"einsum subscripts {text!r} do not name each axis of shapes "
            f"{[a.shape for a in arrays]} once"
        )
    order = kept + [c for c in letters if c not in kept]
    if len(order) != len(letters) or any(len(set(t)) < len(t) for t in terms):
        raise EpsformerError(f"einsum subscripts {text!r} repeat a letter; use diagonal or trace")
    factors = [
        reshape(
            transpose(a, [term.index(c) for c in order if c in term]),
            [a.shape[term.index(c)] if c in term else 1 for c in order],
        )
        for term, a in zip(terms, arrays, strict=True)
    ]
    product = functools.reduce(operator.mul, factors)
    return reduce("max" if product.boolean else "sum", product, tuple(range(len(kept), len(order))))


def cross(a: Any, b: Any) -> Expr:
    a, b = lift(a), lift(b)
    if a.shape[-1:] != (3,) or b.shape[-1:] != (3,):
        raise EpsformerError(f"cross needs last axes of length 3, not {a.shape} and {b.shape}")
    a1, a2, b1, b2 = (pick(v, i, v.ndim - 1) for v in (a, b) for i in ([1, 2, 0], [2, 0, 1]))
    return a1 * b2 - a2 * b1


def _masked(m: Any, mask: Callable[..., Any], k: Any = 0) -> Expr:
    a = lift(m)
    if a.ndim != 2:
        raise EpsformerError(f"expected a matrix, not shape {a.shape}")
    return a * constant(mask(*a.shape, integer(k)).astype(bool))


def diagonal(a: Any) -> Expr:
    """A masked sum, which unlike an index treats all tokens alike."""
    sums = reduce("sum", _masked(a, np.eye), 1, True)
    return squeeze(pick(sums, np.arange(min(lift(a).shape)), 0), 1)


def diag(v: Any) -> Expr:
    a = lift(v)
    if a.ndim != 1:
        return diagonal(a)
    return expand_dims(a, 1) * constant(np.eye(checked((a.size, a.size))[0]))


NAMES: dict[str, Callable[..., Any]] = {
    "matmul": matmul,
    "dot": dot,
    "outer": lambda a, b: expand_dims(ravel(a), 1) * ravel(b),
    "einsum": einsum,
    "cross": cross,
    "diag": diag,
    "diagonal": diagonal,
    "trace": lambda a: reduce("sum", _masked(a, np.eye)),
    "tril": lambda m, k=0: _masked(m, np.tri, k),
    "triu": lambda m, k=0: _masked(m, lambda rows, columns, k: 1 - np.tri(rows, columns, k - 1), k),
}
