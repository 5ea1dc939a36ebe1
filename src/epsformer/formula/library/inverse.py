"""The inverse of a constant matrix, with no rounding.

A graph holds only floats. The adjugate and the determinant are sums of products of floats, so each
is a finite sum of floats, and the graph keeps those sums and their quotient as they stand.
"""

import functools
import operator
from fractions import Fraction

import numpy as np
from flint import fmpq, fmpq_mat

from epsformer.errors import EpsformerError
from epsformer.formula.expression import Expr, constant
from epsformer.formula.reading import exactly, spend
from epsformer.numeric.functions import Array

MAX_ORDER = 16
_TOP = 500  # the exponent of the largest number in the sums, which leaves the most bits below it
_ADVICE = "write inv(A) @ x, which rounds the inverse to floats"


def exact_inverse(matrix: Array) -> Expr:
    if matrix.ndim != 2 or len(matrix) > MAX_ORDER or not np.isfinite(matrix).all():
        raise EpsformerError(
            f"solve takes one finite constant matrix of at most {MAX_ORDER} × {MAX_ORDER} with "
            f"values of x, not shape {matrix.shape}; {_ADVICE}"
        )
    spend(operations=4 * matrix.size)
    exact = fmpq_mat([[fmpq(*a.as_integer_ratio()) for a in row] for row in matrix.tolist()])
    if not (determinant := exact.det()):
        raise EpsformerError("solve: the matrix is singular")
    adjugate = (exact.inv() * determinant).entries()
    numbers = [Fraction(int(a.p), int(a.q)) for a in (determinant, *adjugate)]
    largest = max(map(abs, numbers))
    scale = Fraction(2) ** (
        _TOP + largest.denominator.bit_length() - largest.numerator.bit_length()
    )
    terms = _terms([number * scale for number in numbers])
    with exactly(True):
        below = functools.reduce(operator.add, [constant(t[0]) for t in terms])
        above = functools.reduce(
            operator.add, [constant(t[1:].reshape(matrix.shape)) for t in terms]
        )
        return above / below


def _terms(rest: list[Fraction]) -> list[Array]:
    """Arrays of floats whose sum is exactly these numbers."""
    terms = []
    while any(rest):
        terms.append(np.array([float(number) for number in rest]))
        if not terms[-1].any():
            raise EpsformerError(f"solve: the matrix's entries differ too much in size; {_ADVICE}")
        rest = [number - Fraction(near) for number, near in zip(rest, terms[-1], strict=True)]
    return terms
