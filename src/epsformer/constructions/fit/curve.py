"""One curve as an expression, in the form that a circuit computes best."""

import itertools

import numpy as np

from epsformer.formula.expression import Expr, chebyshev, constant, make
from epsformer.numeric.chebyshev import Chebyshev

_NARROW = 1e-3  # of the range, for the pieces at a cusp
_STEEP = 2.0**-16  # of the tolerance, for one rounding of a cusp's slope times the range


def spell(t: Expr, curve: Chebyshev, tolerance: float, dtype: str) -> Expr:
    """A straight line costs nothing. A curve with cusps is a sum of its parts between them.

    The units that make a cusp have huge slopes, which cancel only up to rounding. So each part
    reads t clipped to its own range, where those units can face away from the rest.
    """
    table = curve.table
    if table.shape[1] == 2 and not np.ptp(table[:, 1]):
        return constant(np.full(t.shape, table[0, 1]))
    if table.shape == (2, 2):
        width, rise = table[1] - table[0]
        return (t - constant(table[0, 0])) * constant(rise / width) + constant(table[0, 1])
    cusps, last = _cusps(curve, tolerance, dtype), len(table) - 1
    total = constant(-table[cusps, 1].sum())
    for start, stop in itertools.pairwise([0, *cusps, last]):
        clipped = _above(t, table[start, 0]) if start else t
        if stop < last:
            clipped = constant(0) - _above(constant(0) - clipped, -table[stop, 0])
        part = chebyshev(clipped, Chebyshev(table[start : stop + 1]))
        total = total + part if cusps else part
    return total


def _above(t: Expr, least: float) -> Expr:
    """max(t, least), from one unit that is exactly 0 below it."""
    return make("maximum", [t - constant(least), constant(0)]) + constant(least)


def _cusps(curve: Chebyshev, tolerance: float, dtype: str) -> list[int]:
    """The inner knots towards which the pieces grow short and steep."""
    t, v = np.pad(curve.table[:, :2], ((1, 1), (0, 0)), "edge").T
    spans, width = t[2:] - t[:-2], t[-1] - t[0]
    rises = np.abs(np.diff(v)[1:]) + np.abs(np.diff(v)[:-1])
    steep = rises * width * np.finfo(dtype).eps > _STEEP * tolerance * spans
    shortest = (spans[1:-1] < spans[:-2]) & (spans[1:-1] <= spans[2:])
    return (1 + np.flatnonzero(shortest & (steep & (spans < _NARROW * width))[1:-1])).tolist()
