"""Products of matrices and vectors, and parts of a matrix."""

from collections.abc import Callable
from string import ascii_lowercase, ascii_uppercase
from typing import Any

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.formula.expression import Expr, constant, make
from epsformer.formula.library.arguments import axes_of, integer, lift
from epsformer.formula.library.choices import where
from epsformer.formula.library.contraction import contract, einsum, read
from epsformer.formula.library.reductions import reduce
from epsformer.formula.library.structure import (
    at_least,
    expand_dims,
    pick,
    ravel,
    squeeze,
)
from epsformer.formula.shapes import checked


def matmul(x1: Any, x2: Any) -> Expr:
    """With a vector it is a product and a sum, which is no larger than the other operand."""
    a, b = lift(x1), lift(x2)
    if min(a.ndim, b.ndim) < 2 or (a.boolean and b.boolean):
        return matmul_by_terms(a, b)
    return make("matmul", [at_least(a, b.ndim), at_least(b, a.ndim)])


def matmul_by_terms(x1: Any, x2: Any) -> Expr:
    a, b = lift(x1), lift(x2)
    if not a.ndim or not b.ndim or a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise EpsformerError(f"cannot multiply matrices of shapes {a.shape} and {b.shape}")
    total = "max" if a.boolean and b.boolean else "sum"
    if b.ndim == 1:
        return reduce(total, a * b, -1)
    if a.ndim == 1:
        return reduce(total, expand_dims(a, -1) * b, -2)
    return reduce(total, expand_dims(a, -1) * expand_dims(b, -3), -2)


def tensordot(a: Any, b: Any, axes: Any = 2) -> Expr:
    a, b = lift(a), lift(b)
    if isinstance(axes, list | tuple) and len(axes) == 2:
        mine, theirs = (axes_of(axes[i], m.ndim) for i, m in enumerate((a, b)))
    elif 0 <= (count := integer(axes)) <= min(a.ndim, b.ndim):
        mine, theirs = tuple(range(a.ndim - count, a.ndim)), tuple(range(count))
    else:
        raise EpsformerError(f"cannot contract {count} axes of shapes {a.shape} and {b.shape}")
    if [a.shape[i] for i in mine] != [b.shape[i] for i in theirs]:
        raise EpsformerError(f"axes {mine} of shape {a.shape} do not match {theirs} of {b.shape}")
    left = ascii_lowercase[: a.ndim]
    right = [
        left[mine[theirs.index(i)]] if i in theirs else ascii_uppercase[i] for i in range(b.ndim)
    ]
    kept = [c for c in (*left, *right) if (c in left) != (c in right)]
    return contract([left, "".join(right)], [a, b], "".join(kept))


def dot(a: Any, b: Any) -> Expr:
    a, b = lift(a), lift(b)
    if not a.ndim or not b.ndim:
        return a * b
    return matmul(a, b) if b.ndim <= 2 else tensordot(a, b, (-1, -2))


def inner(a: Any, b: Any) -> Expr:
    a, b = lift(a), lift(b)
    return tensordot(a, b, (-1, -1)) if a.ndim and b.ndim else a * b


def vecdot(x1: Any, x2: Any) -> Expr:
    return contract(*read("...i,...i", (x1, x2)))


def cross(a: Any, b: Any) -> Expr:
    a, b = lift(a), lift(b)
    if a.shape[-1:] != (3,) or b.shape[-1:] != (3,):
        raise EpsformerError(f"cross needs last axes of length 3, not {a.shape} and {b.shape}")
    a1, a2, b1, b2 = (pick(v, i, v.ndim - 1) for v in (a, b) for i in ([1, 2, 0], [2, 0, 1]))
    return a1 * b2 - a2 * b1


def _masked(m: Any, mask: Callable[..., Any], k: Any = 0) -> Expr:
    a = lift(m)
    if a.ndim < 2:
        raise EpsformerError(f"expected a matrix, not shape {a.shape}")
    kept = constant(mask(*a.shape[-2:], integer(k)).astype(bool))
    return a * kept if a.beyond is None else where(kept, a, 0.0)


def _on_diagonal(a: Any) -> Expr:
    if lift(a).ndim != 2:
        raise EpsformerError(f"expected a matrix, not shape {lift(a).shape}")
    return _masked(a, np.eye)


def diagonal(a: Any) -> Expr:
    """A masked sum, which unlike an index treats all tokens alike."""
    sums = reduce("sum", _on_diagonal(a), 1, True)
    return squeeze(pick(sums, np.arange(min(lift(a).shape)), 0), 1).typed(lift(a).boolean)


def diag(v: Any) -> Expr:
    a = lift(v)
    if a.ndim != 1:
        return diagonal(a)
    return expand_dims(a, 1) * constant(np.eye(checked((a.size, a.size))[0]))


NAMES: dict[str, Callable[..., Any]] = {
    "matmul": matmul,
    "dot": dot,
    "inner": inner,
    "vecdot": vecdot,
    "tensordot": tensordot,
    "outer": lambda a, b: expand_dims(ravel(a), 1) * ravel(b),
    "einsum": einsum,
    "cross": cross,
    "diag": diag,
    "diagonal": diagonal,
    "trace": lambda a: reduce("sum", _on_diagonal(a)),
    "tril": lambda m, k=0: _masked(m, np.tri, k),
    "triu": lambda m, k=0: _masked(m, lambda rows, columns, k: 1 - np.tri(rows, columns, k - 1), k),
}
