"""How format 1 spells the names that format 2 spells otherwise. Saved files depend on it."""

from collections.abc import Callable
from typing import Any

from epsformer.formula.expression import Expr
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
    "einsum": _einsum,
}
