"""How format 1 spells the names that format 2 spells otherwise. Saved files depend on it.

Its ``where`` is a sum of two products, in `choices`, and its constants are those of `folding`.
"""

from collections.abc import Callable
from typing import Any

from epsformer.formula.expression import Expr, constant, make
from epsformer.formula.library import contraction, products
from epsformer.formula.library.arguments import lift


def _dot(a: Any, b: Any) -> Expr:
    a, b = lift(a), lift(b)
    return products.matmul_by_terms(a, b) if a.ndim and 0 < b.ndim <= 2 else products.dot(a, b)


def _einsum(subscripts: Any, *operands: Any, optimize: Any = False) -> Expr:
    return contraction.by_terms(*contraction.read(subscripts, operands))


NAMES: dict[str, Callable[..., Any]] = {
    "matmul": products.matmul_by_terms,
    "dot": _dot,
    "erfc": lambda x: constant(1.0) - make("erf", [lift(x)]),
    "logaddexp": lambda x1, x2: lift(x2) + make("softplus", [lift(x1) - lift(x2)]),
    "einsum": _einsum,
}
