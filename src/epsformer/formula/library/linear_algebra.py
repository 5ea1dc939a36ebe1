"""Determinants and inverses of small matrices by cofactors, and distances between rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.formula.expression import Expr, constant, make
from epsformer.formula.library.arguments import lift
from epsformer.formula.library.inverse import exact_inverse
from epsformer.formula.library.products import matmul
from epsformer.formula.library.reductions import reduce
from epsformer.formula.library.structure import expand_dims, pick, squeeze, swapaxes
from epsformer.formula.reading import spend

MAX_ORDER = 3  # of a matrix that depends on x


def _square(a: Any) -> Expr:
    m = lift(a).typed(False)
    if m.ndim < 2 or m.shape[-1] != m.shape[-2]:
        raise EpsformerError(f"expected square matrices in the last two axes, not shape {m.shape}")
    if m.shape[-1] > MAX_ORDER and m.value is None:
        raise EpsformerError(
            f"det, inv and solve take matrices of at most {MAX_ORDER} × {MAX_ORDER} with values of "
            f"x, not shape {m.shape}"
        )
    spend(scratch=m.size * m.shape[-1] // 16)
    return m


def _cofactors(m: Expr) -> Expr:
    def moved(rows: Any, columns: Any) -> Expr:
        return pick(pick(m, rows, m.ndim - 2), columns, m.ndim - 1)

    if m.shape[-1] == 1:
        return constant(np.ones(m.shape))
    if m.shape[-1] == 2:
        return moved([1, 0], [1, 0]) * constant([[1.0, -1.0], [-1.0, 1.0]])
    one, two = [1, 2, 0], [2, 0, 1]
    return moved(one, one) * moved(two, two) - moved(one, two) * moved(two, one)


def _determinant(m: Expr) -> Expr:
    """Along the first row, with both axes kept."""
    row = m.ndim - 2
    return reduce("sum", pick(m, 0, row) * pick(_cofactors(m), 0, row), -1, True)


def det(a: Any) -> Expr:
    m = _square(a)
    if m.value is not None:
        return constant(np.linalg.det(m.value))
    return squeeze(_determinant(m), (-2, -1))


def inv(a: Any) -> Expr:
    m = _square(a)
    if m.value is not None:
        return constant(np.linalg.inv(m.value))
    return swapaxes(_cofactors(m), -1, -2) / _determinant(m)


def solve(a: Any, b: Any) -> Expr:
    m, right = _square(a), lift(b).typed(False)
    if m.value is not None and right.value is not None:
        matmul(m, right)  # for its check of the size
        return constant(np.linalg.solve(m.value, right.value))
    columns = expand_dims(right, -1) if right.ndim == 1 else right
    if m.value is not None and m.shape[-1] > MAX_ORDER:
        found = matmul(exact_inverse(m.value), columns)
    else:
        found = matmul(swapaxes(_cofactors(m), -1, -2), columns) / _determinant(m)
    return squeeze(found, -1) if right.ndim == 1 else found


def cdist(XA: Any, XB: Any, metric: Any = "euclidean") -> Expr:
    a, b = lift(XA), lift(XB)
    if a.ndim != 2 or b.ndim != 2 or a.shape[1] != b.shape[1]:
        raise EpsformerError(f"cdist takes rows of one length, not shapes {a.shape} and {b.shape}")
    gaps = expand_dims(a, 1) - expand_dims(b, 0)
    if metric in ("cityblock", "chebyshev"):
        return reduce("sum" if metric == "cityblock" else "max", make("abs", [gaps]), -1)
    if metric not in ("euclidean", "sqeuclidean"):
        raise EpsformerError("cdist has the metrics euclidean, sqeuclidean, cityblock, chebyshev")
    squares = reduce("sum", gaps * gaps, -1)
    return squares if metric == "sqeuclidean" else make("sqrt", [squares])


NAMES: dict[str, Callable[..., Any]] = {"det": det, "inv": inv, "solve": solve, "cdist": cdist}
