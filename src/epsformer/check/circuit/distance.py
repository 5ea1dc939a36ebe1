"""How far a piecewise polynomial is from a curve. Many pieces share each of its Taylor models."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from flint import arb, arb_poly

from epsformer.check.circuit.rounding import OutOfRangeError
from epsformer.numeric.functions import Array
from epsformer.numeric.rational import ZERO, Q, Span, exact
from epsformer.program.curve import Curve
from epsformer.program.curves import dag_of
from epsformer.program.curves.cover import Cell, cover, precise, resolution
from epsformer.program.curves.jets import TERMS

NODES = 20  # for each degree. Then 1/cos(π/(2·NODES)) is below _BETWEEN.
_BETWEEN = 1.0031


class Piece(NamedTuple):
    """A polynomial in s, which runs from -1 to 1 across ``span``."""

    span: Span
    polynomial: arb_poly


def distances(
    curve: Curve, pieces: Sequence[Piece], support: Sequence[Span], goal: float
) -> list[Q]:
    """For each piece, a bound on its distance from the curve, where that is defined in ``support``.

    The pieces ascend, and together they hold the support. ``goal`` only sets the effort.
    """
    ends = [piece.span.hi for piece in pieces]
    owners, differences, errors = [], [], []
    share = min(1.0, 0.1 + len(pieces) / 1000) if type(curve) is Curve else 1.0
    with precise():
        for part in support:
            for cell in cover(dag_of(curve), part, resolution(goal), share=share):
                if cell.values is None:
                    continue
                number = bisect_left(ends, cell.span.lo)
                while number < len(pieces) and pieces[number].span.lo <= cell.span.hi:
                    if (difference := _difference(pieces[number], cell)) is not None:
                        owners.append(number)
                        differences.append(difference)
                        errors.append(float(cell.error))
                    number += 1
    worst = np.zeros(len(pieces))
    np.maximum.at(worst, np.array(owners, int), _rounded_up(sizes(differences) + errors))
    return list(map(exact, worst))


def _difference(piece: Piece, cell: Cell) -> arb_poly | None:
    """On what they share, mapped to [-1, 1]. None at a mere point that another piece also has."""
    shared = Span(max(piece.span.lo, cell.span.lo), min(piece.span.hi, cell.span.hi))
    middle, half = shared.middle, shared.width / 2
    if half == 0 and cell.span.width > 0:
        return None

    def restricted(polynomial: arb_poly, origin: Q, radius: Q) -> arb_poly:
        if radius == half and origin == middle:
            return polynomial
        scale = 1 / radius if radius != 0 else ZERO
        return polynomial(arb_poly([arb((middle - origin) * scale), arb(half * scale)]))

    own = restricted(piece.polynomial, piece.span.middle, piece.span.width / 2)
    return own - restricted(cell.polynomial, cell.origin, cell.radius)


def sizes(polynomials: Sequence[arb_poly]) -> Array:
    """A bound on each |polynomial| over [-1, 1].

    Ehlich and Zeller: at degree n, the largest value is at most 1/cos(πn/2m) times the largest at
    the m zeros of T_m. Floats give those values to within 2^-45 of the coefficients' sum.
    """
    terms, radii, one = np.zeros((len(polynomials), TERMS)), np.zeros(len(polynomials)), arb(1)
    for row, polynomial in enumerate(polynomials):
        coefficients = polynomial.coeffs()
        terms[row, : len(coefficients)] = list(map(float, coefficients))
        radii[row] = float(polynomial(one).rad())  # at least the sum of the coefficients' radii
    with np.errstate(all="ignore"):
        total = np.abs(terms).sum(axis=1)
        sampled = np.abs(terms @ _powers()).max(axis=1, initial=0)
        bounds = np.minimum((sampled + total * 2.0**-45) * _BETWEEN, total) + radii
    return _rounded_up(bounds)


def _rounded_up(bounds: Array) -> Array:
    """Allows for some dozens of roundings to nearest, and as many underflows."""
    with np.errstate(all="ignore"):
        bounds = bounds * (1 + 2.0**-45) + 2.0**-1060
    if not np.isfinite(bounds).all():
        raise OutOfRangeError("a spline's values overflow")
    return bounds


@cache
def _powers() -> Array:
    """(TERMS, m): the powers of the zeros of T_m."""
    count = NODES * (TERMS - 1)
    with precise():
        zeros = [arb.cos_pi_fmpq(Q(2 * j + 1, 2 * count)) for j in range(count)]
        return np.array([[float(zero**k) for zero in zeros] for k in range(TERMS)])
